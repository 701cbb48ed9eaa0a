package source

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzDelta checks that a delta from a git server makes exactly the size that it has announced, and never more on the way.
func FuzzDelta(f *testing.F) {
	const base = "abcdef"
	f.Add([]byte("\x06\x04\x91\x04\x02\x02xy"))
	f.Add([]byte("\x06\xff\xff\xff\xff\xff\xff\xff\xff\x7f\x80"))
	f.Fuzz(func(t *testing.T, delta []byte) {
		instructions := bufio.NewReader(bytes.NewReader(delta))
		size, err := readSizes(instructions, int64(len(base)))
		if err != nil {
			return
		}
		var out bytes.Buffer
		err = applyDelta(struct{ io.Writer }{&out}, size, strings.NewReader(base), instructions)
		testkit.Equal(t, "it keeps to its size", int64(out.Len()) == size || (err != nil && int64(out.Len()) < size), true)
	})
}
