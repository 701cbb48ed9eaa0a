package planmd

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	maxNameBytes = 100
	maxNames     = 10
)

// name makes a code span of text that a pull request's author has chosen. Forges find no link, tag or mention in a code
// span. Bots read the raw text, so all but the plainest characters are percent-encoded too, and with them all that
// could end the span or start a line.
func name(given string) string {
	var shown strings.Builder
	for _, r := range given {
		if shown.Len() >= maxNameBytes {
			shown.WriteString("…")
			break
		}
		if isPlain(r) {
			shown.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&shown, "%%%02X", b)
		}
	}
	if given == "" {
		return "(no name)"
	}
	return "`" + shown.String() + "`"
}

func isPlain(r rune) bool {
	return strings.ContainsRune("._-/+", r) || ((unicode.IsLetter(r) || unicode.IsDigit(r)) && !text.Hidden(r))
}

// names lists the first few, and counts the rest.
func names(given []string) string {
	var shown []string
	for _, each := range given[:min(len(given), maxNames)] {
		shown = append(shown, name(each))
	}
	list := strings.Join(shown, ", ")
	if more := len(given) - len(shown); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
