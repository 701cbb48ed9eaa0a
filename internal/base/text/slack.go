package text

import (
	"cmp"
	"strings"
	"unicode/utf16"
)

// CutMark ends the words that ForSlack had to cut.
const CutMark = "… (cut short)"

var slackEntities = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}

// ForSlack returns the words as Slack takes them in plain_text, cut to a limit in Slack's characters.
func ForSlack(words string, limit int) string {
	var out strings.Builder
	size, fits := 0, 0
	for _, r := range Lines(strings.TrimSpace(words)) {
		if size += max(len(slackEntities[r]), utf16.RuneLen(r)); size > limit {
			return out.String()[:fits] + CutMark
		}
		if out.WriteString(cmp.Or(slackEntities[r], string(r))); size <= limit-len(CutMark) {
			fits = out.Len()
		}
	}
	return cmp.Or(out.String(), "-")
}
