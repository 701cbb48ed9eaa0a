package webhook

import (
	"encoding/json"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// Format is the body that a receiver expects.
type Format string

// The formats.
const (
	JSON       Format = "json"
	Teams      Format = "teams"
	Mattermost Format = "mattermost"
	Discord    Format = "discord"
	Slack      Format = "slack"
)

// maxSlackSection is Slack's limit on the text of a block.
const maxSlackSection = 3000

// UsualKinds returns what is posted where no kinds are named. None means all.
func (f Format) UsualKinds() []string {
	if f == JSON {
		return []string{}
	}
	return id.Strings([]ledger.Kind{
		ledger.ProposalPrepared, ledger.ProposalRejected, ledger.ProposalWithdrawn, ledger.ProposalStale, ledger.ProposalExpired, ledger.ProposalBreakGlass, ledger.ProposalOnCall,
		ledger.RolloutPaused, ledger.RolloutSucceeded, ledger.RolloutNoop, ledger.RolloutFailed, ledger.RolloutCanceled,
		ledger.HealthSummary, ledger.TrainPaused, ledger.TrainFailed, ledger.TrainCanceled,
		ledger.ScheduleFailing, ledger.ScheduleRecovered,
	})
}

type object = map[string]any

// Body words a stored receipt. In a chat, its text goes where no markup is read, so that it can neither mention nor link.
// A chat gets no var's value. With no body, there is nothing to post.
func (f Format) Body(stored []byte, consoleURL string, find func(ledger.Receipt) (Background, error)) ([]byte, error) {
	if f == JSON {
		return stored, nil
	}
	r, err := ledger.Decode(stored)
	if err != nil || isRoutine(r) {
		return nil, err
	}
	background, err := find(r)
	if err != nil {
		return nil, err
	}
	m := word(r, background, consoleURL)
	switch f {
	case Discord:
		return json.Marshal(object{"content": m.fenced() + "<" + m.link + ">", "allowed_mentions": object{"parse": []string{}}})
	case Mattermost:
		// It turns Slack's <!channel> and <URL|text> into its own markup before it looks for fences.
		return json.Marshal(object{"text": strings.ReplaceAll(m.fenced(), "<", "‹") + m.link})
	case Slack:
		return json.Marshal(m.forSlack())
	default:
		return json.Marshal(m.forTeams())
	}
}

const linkLabel = "Open in Countersign"

func (m message) fenced() string {
	return "```\n" + strings.ReplaceAll(m.title+"\n"+strings.Join(m.lines, "\n"), "`", "'") + "\n```\n"
}

// forSlack has a link and no button, since Slack wants an app to answer each click on a button.
func (m message) forSlack() object {
	section := func(words string) object {
		return object{"type": "section", "text": object{"type": "plain_text", "text": text.ForSlack(words, maxSlackSection), "emoji": false}}
	}
	blocks := []object{section(m.title)}
	for _, line := range m.lines {
		blocks = append(blocks, section(line))
	}
	link := object{"type": "rich_text_section", "elements": []object{{"type": "link", "url": m.link, "text": linkLabel}}}
	blocks = append(blocks, object{"type": "rich_text", "elements": []object{link}})
	return object{"text": m.notice, "blocks": blocks, "unfurl_links": false}
}

func (m message) forTeams() object {
	run := func(words, weight string) object {
		return object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": words, "weight": weight}}}
	}
	body := []object{run(m.title, "Bolder")}
	for _, line := range m.lines {
		body = append(body, run(line, "Default"))
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"content": object{
			"type": "AdaptiveCard", "version": "1.4", "body": body,
			"actions": []object{{"type": "Action.OpenUrl", "title": linkLabel, "url": m.link}},
		},
	}}}
}
