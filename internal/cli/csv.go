package cli

import (
	"encoding/csv"
	"strings"
	"unicode"

	"github.com/countersign-deploy/countersign/internal/text"
)

// csv prints one record.
func (p *printer) csv(cells ...string) error {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = inert(cell)
	}
	return csv.NewWriter(p.w).WriteAll([][]string{safe})
}

// inert puts an apostrophe before whatever a spreadsheet could take for a formula. Where semicolons separate
// cells, it splits this one at each, whatever the quotes, so a formula can start there too. Tabs and line breaks become escapes.
func inert(cell string) string {
	parts := strings.Split(text.Line(cell), ";")
	for i, part := range parts {
		start := strings.TrimLeftFunc(part, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
