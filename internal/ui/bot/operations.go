package bot

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// outcomeWait leaves time to answer within requestTimeout.
const outcomeWait = requestTimeout - time.Minute

// readOperation reads what follows run or restart.
func (t *typed) readOperation(words []string) error {
	if len(words) == 0 {
		return misuse("name the project")
	}
	t.org, t.project = splitProject(words[0])
	if len(words) == 1 {
		return nil
	}
	if t.verb == "restart" {
		if len(words) > 2 || t.service != "" {
			return misuse("restart takes one service at most. Put -m before a reason")
		}
		t.service = words[1]
		return nil
	}
	t.runbook = words[1]
	for _, word := range words[2:] {
		if strings.ContainsAny(word, `"“”'‘’`) {
			return fault.New(fault.InvalidArgument, "here, an input's value can have no quotes or spaces").WithHint("Use deployctl run for that.")
		}
		if !strings.Contains(word, "=") {
			return misuse("%.40q is no input: write NAME=VALUE. Put -m before a reason", word)
		}
		if err := t.inputs.Set(word); err != nil {
			return misuse("%v", err)
		}
	}
	return nil
}

// operate runs a runbook or a restart. It answers when that has been asked for, and returns the answer for its end.
func (b *bot) operate(ctx context.Context, r request, t typed) ([]slack.Block, error) {
	if t.verb == "run" && t.runbook == "" {
		return b.runbooks(ctx, t)
	}
	res, err := b.callForOperation(ctx, r, t)
	if err != nil {
		return nil, b.withoutVars(ctx, t, err)
	}
	p := res.GetProposal()
	if p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING {
		return b.proposed(p), nil
	}
	asked := fmt.Sprintf("🔄 You asked for %s: %s, on %s.", p.GetId(), present.Title(p), present.NodeGroup(p.GetNodes()))
	b.reply(ctx, r, []slack.Block{section(asked), small("The outcome follows here.")})

	lead := "It has not ended yet. Look again with: /deploy show " + p.GetId()
	if b.awaitEnd(ctx, p.GetId()) {
		lead = "The outcome of what you asked for. Read its output with: deployctl logs " + p.GetId()
	}
	if p, err = b.proposalForChat(ctx, p.GetId()); err != nil {
		return nil, err
	}
	return card(p, b.linksTo("/proposals/"+p.GetId())).under(lead).fit(maxMessage), nil
}

func (b *bot) callForOperation(ctx context.Context, r request, t typed) (withProposal, error) {
	if t.verb == "restart" {
		return b.api.proposals.Restart(ctx, &deployv1.RestartRequest{
			Org: t.org, Project: t.project, Service: t.service, Nodes: t.nodes,
			Message: t.why, Ticket: t.ticket, IdempotencyKey: r.key,
		})
	}
	return b.api.proposals.RunRunbook(ctx, &deployv1.RunRunbookRequest{
		Org: t.org, Project: t.project, Runbook: t.runbook, Inputs: t.inputs, Nodes: t.nodes,
		Message: t.why, Ticket: t.ticket, IdempotencyKey: r.key,
	})
}

// awaitEnd reports whether the proposal ended in time. It waits out a server that is down, since the run goes on.
func (b *bot) awaitEnd(ctx context.Context, proposal string) bool {
	ctx, cancel := context.WithTimeout(ctx, outcomeWait)
	defer cancel()
	for pause := time.Second / 4; wake.Wait(ctx, nil, pause); pause = min(2*pause, 3*time.Second) {
		res, err := b.api.proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: proposal, Brief: true})
		if err == nil && present.Ended(res.GetProposal()) {
			return true
		}
		if err != nil && explain(err).Cause.Class() != fault.ClassUnreachable {
			return false
		}
	}
	return false
}

func (b *bot) runbooks(ctx context.Context, t typed) ([]slack.Block, error) {
	res, err := b.api.proposals.GetRunbooks(ctx, &deployv1.GetRunbooksRequest{Org: t.org, Project: t.project})
	if err != nil {
		return nil, err
	}
	project := joinProject(t.org, t.project)
	if len(res.GetRunbooks()) == 0 {
		return []slack.Block{section("No node has a revision of " + project + " with runbooks.")}, nil
	}
	var books []string
	for _, book := range res.GetRunbooks() {
		line := book.GetName()
		for _, in := range book.GetInputs() {
			line += fmt.Sprintf(" %s=(%s)", in.GetName(), in.GetTakes())
		}
		books = append(books, strings.TrimSuffix(line+": "+book.GetDescription(), ": "))
	}
	return layout{
		lists: []list{{title: text.Count(len(books), "runbook"), items: books, most: mostListed}},
		tail:  []slack.Block{small("Nothing was run. Run one with: /deploy run " + project + " RUNBOOK [NAME=VALUE…]")},
	}.fit(maxMessage), nil
}
