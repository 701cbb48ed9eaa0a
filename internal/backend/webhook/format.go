package webhook

import (
	"encoding/json"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
)

// Format is the body that a receiver expects.
type Format string

// The formats.
const (
	JSON       Format = "json"
	Teams      Format = "teams"
	Mattermost Format = "mattermost"
	Discord    Format = "discord"
)

// maxText leaves room for the link, within Discord's 2000 characters.
const maxText = 1500

// UsualKinds returns what is posted where no kinds are named. None means all.
func (f Format) UsualKinds() []string {
	if f == JSON {
		return []string{}
	}
	return id.Strings([]ledger.Kind{
		ledger.ProposalPrepared, ledger.ProposalRejected, ledger.ProposalWithdrawn, ledger.ProposalStale, ledger.ProposalExpired, ledger.ProposalBreakGlass, ledger.ProposalOnCall,
		ledger.RolloutPaused, ledger.RolloutSucceeded, ledger.RolloutNoop, ledger.RolloutFailed, ledger.RolloutCanceled,
		ledger.HealthSummary, ledger.TrainPaused, ledger.TrainFailed, ledger.TrainCanceled,
	})
}

type object = map[string]any

// pageOf returns the path in the console that has more on a receipt.
func pageOf(r ledger.Receipt) string {
	switch {
	case r.Proposal != "":
		return "/proposals/" + string(r.Proposal)
	case r.Train != "":
		return "/trains/" + string(r.Train)
	case r.Kind.IsHealth():
		return "/projects/" + r.Project + "?org=" + r.Org
	}
	return "/audit"
}

// Body words a stored receipt. In a chat, its text goes where no markup is read, so that it can neither mention nor link.
// A chat gets no var's value.
func (f Format) Body(stored []byte, consoleURL string, maskOf func(ledger.Receipt) (*varmask.Mask, error)) ([]byte, error) {
	if f == JSON {
		return stored, nil
	}
	r, err := ledger.Decode(stored)
	if err != nil {
		return nil, err
	}
	mask, err := maskOf(r)
	if err != nil {
		return nil, err
	}
	var fields []string
	for _, change := range r.Changes {
		fields = append(fields, change.Field)
	}
	r.Summary = mask.Summary(r.Kind, r.Summary, fields)
	where := strings.Trim(id.InOrg(r.Org, r.Project), "/")
	title := strings.Join(strings.Fields(where+" "+r.Version+" "+string(r.Proposal)+" "+string(r.Train)+" "+string(r.Kind)), " ")
	said := text.Storable(text.Line(strings.TrimSuffix(r.Name+" via "+string(r.Via), " via ")+": "+r.Summary), maxText)
	link := consoleURL + pageOf(r)
	fenced := "```\n" + title + "\n" + strings.ReplaceAll(said, "`", "'") + "\n```\n"
	switch f {
	case Discord:
		return json.Marshal(object{"content": fenced + "<" + link + ">", "allowed_mentions": object{"parse": []string{}}})
	case Mattermost:
		// It turns Slack's <!channel> and <URL|text> into its own markup before it looks for fences.
		return json.Marshal(object{"text": strings.ReplaceAll(fenced, "<", "‹") + link})
	default:
		run := func(words, weight string) object {
			return object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": words, "weight": weight}}}
		}
		return json.Marshal(object{"type": "message", "attachments": []object{{
			"contentType": "application/vnd.microsoft.card.adaptive",
			"content": object{
				"type": "AdaptiveCard", "version": "1.4", "body": []object{run(title, "Bolder"), run(said, "Default")},
				"actions": []object{{"type": "Action.OpenUrl", "title": "Open in Countersign", "url": link}},
			},
		}}})
	}
}
