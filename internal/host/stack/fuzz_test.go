package stack

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/applog"
)

// FuzzLogEntries checks that a container's log gives the same whole lines, however its bytes arrive.
func FuzzLogEntries(f *testing.F) {
	const entry = "2027-01-01T00:00:00.000000000Z a\r\n"
	f.Add([]byte(entry+entry), true)
	f.Add(append([]byte{2, 0, 0, 0, 0, 0, 0, byte(len(entry))}, entry+"\x03\x00\x00\x00\x00\x00\x00\x01!"...), false)
	f.Fuzz(func(t *testing.T, log []byte, terminal bool) {
		var atOnce, byByte []string
		into := func(lines *[]string) func(applog.Entry) {
			return func(e applog.Entry) {
				testkit.Equal(t, "an entry has a line break", strings.Contains(e.Text, "\n"), false)
				*lines = append(*lines, e.Stream+" "+e.Text)
			}
		}
		first := readEntries(bytes.NewReader(log), terminal, into(&atOnce))
		second := readEntries(iotest.OneByteReader(bytes.NewReader(log)), terminal, into(&byByte))
		if (first == nil) != (second == nil) || !slices.Equal(atOnce, byByte) {
			t.Errorf("at once: %q, %v; byte by byte: %q, %v", atOnce, first, byByte, second)
		}
	})
}
