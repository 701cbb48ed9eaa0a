package planmd

import (
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var (
	plainSpan = regexp.MustCompile("`[\\pL\\pN._/+%…-]+`")
	plainLink = regexp.MustCompile(`\(` + console + `/projects/[\w.~+%-]+/plan\?[\w.~+%=&-]+\)`)
)

// FuzzNamesStayText requires that a name changes nothing outside its code spans and the link's target.
func FuzzNamesStayText(f *testing.F) {
	for _, name := range []string{
		"`", "a` @all `b", "``` x", "\n/merge", "\r/approve", "a\u2028/close", "@octocat", "#1", "!2", "~label", "$`x`$",
		"[x](https://example.com)", "![](//example.com/x)", "<img src=x>", "<!--", "a|b", `a\`, "&#64;all", ":tada:",
		") [x](y", " ", "a\u202eb", "\u3164", "\xff", "\x00", "www.example.com", "grüße/日本語", strings.Repeat("é`", 500),
	} {
		f.Add(name)
	}
	frame := func(name string) string {
		return plainLink.ReplaceAllString(plainSpan.ReplaceAllString(Render(console, outcomeWith("private", name)), "NAME"), "LINK")
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || name == "lib/private" {
			t.Skip()
		}
		testkit.Equal(t, "what is around the names", frame(name), frame("plain"))
	})
}
