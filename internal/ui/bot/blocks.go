package bot

import (
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Slack's limits, in characters.
const (
	maxHeader  = 150
	maxSection = 3000
	maxConfirm = 300
)

// plain is how words get into a block. Slack reads no markup in plain_text, so they can neither mention nor link.
func plain(words string, limit int) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text.ForSlack(words, limit), false, false)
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
