package bot

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/text"
)

// Slack's limits, in characters.
const (
	maxHeader  = 150
	maxSection = 3000
	maxConfirm = 300

	cutMark = "… (cut short)"
)

var entities = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}

// plain is the only way that words get into a block. Slack reads no markup in plain_text, so they can neither mention nor link.
func plain(words string, limit int) *slack.TextBlockObject {
	var out strings.Builder
	size, fits := 0, 0
	for _, r := range text.Lines(strings.TrimSpace(words)) {
		if size += max(len(entities[r]), utf16.RuneLen(r)); size > limit {
			return slack.NewTextBlockObject(slack.PlainTextType, out.String()[:fits]+cutMark, false, false)
		}
		if out.WriteString(cmp.Or(entities[r], string(r))); size <= limit-len(cutMark) {
			fits = out.Len()
		}
	}
	return slack.NewTextBlockObject(slack.PlainTextType, cmp.Or(out.String(), "-"), false, false)
}

func section(lines ...string) slack.Block {
	return slack.NewSectionBlock(plain(strings.Join(lines, "\n"), maxSection), nil, nil)
}

func small(words string) slack.Block { return slack.NewContextBlock("", plain(words, maxSection)) }

func button(action, label, value string) *slack.ButtonBlockElement {
	return slack.NewButtonBlockElement(action, value, plain(label, 75))
}

func linkButton(label, url string) *slack.ButtonBlockElement {
	return button("open", label, "").WithURL(url)
}

// list is a section with the first few items, each kept to one line so that none can pass for another. It is nothing if there are none.
func list(title string, items []string, most int) []slack.Block {
	if len(items) == 0 {
		return nil
	}
	lines := []string{title}
	if len(items) > most {
		lines[0] += fmt.Sprintf(" (the first %d of %d)", most, len(items))
	}
	for _, item := range items[:min(len(items), most)] {
		lines = append(lines, "• "+text.Storable(text.Line(item), maxSection/most-20))
	}
	return []slack.Block{section(lines...)}
}
