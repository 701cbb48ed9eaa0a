package secret

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzMask checks that a secret is hidden whatever escapes surround it, and wherever the output is cut into writes.
func FuzzMask(f *testing.F) {
	f.Add(`{"a": "\u00`, `\n"}`, uint(14))
	f.Add("%5", "$$ '\\''", uint(0))
	const value = "Op3n-sesame/9"
	var mask Mask
	mask.Add(value)
	f.Fuzz(func(t *testing.T, before, after string, at uint) {
		output := before + value + after
		at %= uint(len(output) + 1)
		var shown strings.Builder
		w := mask.Writer(&shown)
		for _, part := range []string{output[:at], output[at:]} {
			_, err := w.Write([]byte(part))
			testkit.Must(t, err)
		}
		testkit.Must(t, w.Flush())
		testkit.Equal(t, "it shows in "+shown.String(), strings.Contains(shown.String()+mask.Hide(output), value), false)
	})
}
