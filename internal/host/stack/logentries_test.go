package stack

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/applog"
)

func TestAContainersLogIsReadWithOrWithoutFrames(t *testing.T) {
	const stamp = "2030-01-02T03:04:05.000000006Z "
	long := strings.Repeat("x", applog.MaxLine)
	frame := func(stream byte, entry string) string {
		return string(binary.BigEndian.AppendUint32([]byte{stream, 0, 0, 0}, uint32(len(entry)))) + entry
	}
	read := func(log string, terminal bool) (got string, err error) {
		err = readEntries(iotest.HalfReader(strings.NewReader(log)), terminal, func(e applog.Entry) {
			got += fmt.Sprint(e.Time.Nanosecond(), " ", e.Stream, " ", strings.ReplaceAll(e.Text, long, "LONG"), " ", e.Continues, "|")
		})
		return got, err
	}

	got, err := read(frame(1, stamp+long)+frame(2, stamp+"a b\n")+frame(1, stamp+"end\n")+frame(1, stamp+"last words"), false)
	testkit.Must(t, err)
	testkit.Equal(t, "in frames", got, "6 stdout LONG true|6 stderr a b false|6 stdout end false|6 stdout last words false|")

	got, err = read(stamp+long+stamp+"end\r\n"+stamp+"at "+stamp+"\r\n", true)
	testkit.Must(t, err)
	testkit.Equal(t, "from a terminal", got, "6 stdout LONG true|6 stdout end false|6 stdout at "+stamp+" false|")

	_, err = read(frame(errorStream, "Error grabbing logs\n"), false)
	testkit.Fails(t, err, "Error grabbing logs")
	_, err = read(frame(1, stamp+"torn\n")[:20], false)
	testkit.Fails(t, err, "unexpected EOF")
}
