package diffview

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzHunks checks that a page is given every character of a diff, in its order.
func FuzzHunks(f *testing.F) {
	f.Add("@@ -1,2 +1,2 @@\n a\n-b c\n+b d\n\\ No newline at end of file\n")
	f.Add("\n+\xff\n@@ -x +9999999999999999999999 @@\n-")
	f.Fuzz(func(t *testing.T, hunks string) {
		var shown strings.Builder
		for _, l := range parse(hunks).Lines {
			shown.WriteString(l.Mark + l.Text + "\n")
		}
		testkit.Equal(t, "the lines", strings.TrimRight(shown.String(), "\n"), strings.TrimRight(hunks, "\n"))
	})
}
