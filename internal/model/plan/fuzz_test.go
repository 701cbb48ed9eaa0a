package plan

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// FuzzRunbookInput checks that a value which nobody approves matches its whole pattern, and means what it says.
func FuzzRunbookInput(f *testing.F) {
	f.Add(`[0-9]{8}\.sql`, "20270101.sql")
	f.Add(`a|ab`, "ab")
	f.Add(`(?m)^[a-z]+$`, "a\n; rm")
	f.Add(`.*?`, "-0.50")
	f.Fuzz(func(t *testing.T, pattern, written string) {
		if value, err := (RunbookInput{Type: expr.String, Pattern: pattern}).Value(written); err == nil {
			testkit.Equal(t, "the value", value, expr.Value(written))
			// A pattern that ends within \Q takes the anchor for text, and does not compile.
			if whole, err := regexp.Compile(`\A(?:` + pattern + `)\z`); err == nil {
				testkit.Equal(t, "it matches as a whole", whole.MatchString(written), true)
			}
		}
		value, _ := RunbookInput{Type: expr.Number}.Value(written)
		if number, isWhole := value.(int64); isWhole && written != "-0" {
			testkit.Equal(t, "the number", strconv.FormatInt(number, 10), written)
		}
	})
}
