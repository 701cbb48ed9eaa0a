package bot

import (
	"html"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/base/text"
	_ "github.com/countersign-deploy/countersign/internal/dev/testkit" // seeds rapid
)

func TestTextIsCutAfterEscapingAndNeverInsideAnEntity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words, limit := rapid.StringOfN(rapid.RuneFrom([]rune("a<>&é😀")), 1, 80, -1).Draw(t, "words"), rapid.IntRange(24, 150).Draw(t, "limit")
		sent := plain(words, limit).Text
		kept, wasCut := strings.CutSuffix(sent, text.CutMark)
		if shown := html.UnescapeString(kept); len(utf16.Encode([]rune(sent))) > limit || html.EscapeString(shown) != kept || !strings.HasPrefix(words, shown) || wasCut == (shown == words) {
			t.Fatalf("it sent %q", sent)
		}
	})
}
