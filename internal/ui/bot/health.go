package bot

import (
	"context"
	"fmt"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// notice is a summary of a project's health, or news of a schedule. Unlike a proposal's message it is posted once, and never edited.
type notice struct {
	Org     string `json:"org"`
	Project string `json:"project"`
	// Troubled is how many nodes have gone into trouble.
	Troubled int `json:"troubled"`
	// Schedule is the kind of its receipt, if it is about a schedule.
	Schedule ledger.Kind `json:"schedule,omitempty"`
	// Words have the values of vars hidden.
	Words string `json:"words"`
	// At is shown, since an outage may delay the post.
	At string `json:"at"`
}

// noteHealth makes a summary due in the channels of its project.
func (b *bot) noteHealth(ctx context.Context, r *deployv1.Receipt) error {
	channels := b.routes.channelsOf(r.GetOrg(), r.GetProject(), r.GetFormerNames()...)
	n := notice{Org: r.GetOrg(), Project: r.GetProject(), Troubled: len(r.GetNodes()), At: utc(r.GetTime())}
	if kind := ledger.Kind(r.GetKind()); kind.IsSchedule() {
		n.Schedule = kind
	}
	if len(channels) > 0 {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		var err error
		if n.Words, err = b.summaryWithoutVars(ctx, r); err != nil {
			return err
		}
	}
	b.state.addNotice(r.GetNumber(), n, channels)
	return nil
}

// headline is read as markup by Slack, so it contains only names that the server has checked.
func (n *notice) headline() string {
	project := joinProject(n.Org, n.Project)
	if n.Schedule == ledger.ScheduleFailing {
		return marked(present.Said{Tone: present.Bad, Text: project + ": a schedule is failing"})
	}
	if n.Troubled == 0 {
		return marked(present.Said{Tone: present.Good, Text: project + ": recovery"})
	}
	return marked(present.Said{Tone: present.Bad, Text: fmt.Sprintf("%s: trouble on %s", project, text.Count(n.Troubled, "node"))})
}

// postNotice has two forms, as a card has three.
func (b *bot) postNotice(ctx context.Context, m *message) error {
	n := m.Notice
	blocks := []slack.Block{
		slack.NewHeaderBlock(plain(n.headline(), maxHeader)),
		section(text.Line(n.Words)),
		small(n.At),
		slack.NewActionBlock("", linkButton("See the project", b.page("/projects/"+n.Project+"?org="+n.Org))),
	}
	if m.rejections > 0 {
		blocks = []slack.Block{section(n.headline(), n.At, "Slack refused this message, so its details are left out. Read them with: deployctl status")}
	}
	_, _, err := b.slack.PostMessageContext(ctx, m.Channel, slack.MsgOptionText(n.headline(), true), slack.MsgOptionBlocks(blocks...))
	return err
}
