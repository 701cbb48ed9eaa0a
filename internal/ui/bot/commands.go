package bot

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const mostListed = 15

func (b *bot) command(ctx context.Context, in slack.SlashCommand) {
	r := newRequest(in.TeamID, in.UserID, in.TriggerID, in.ResponseURL)
	b.answer(ctx, r, func(ctx context.Context) ([]slack.Block, error) {
		if words, _ := splitCommand(in.Text); len(words) > 0 && words[0] == "logs" {
			return b.logs(ctx, words[1:])
		}
		t, err := parseCommand(in.Text)
		if err != nil {
			return nil, err
		}
		if t.isAboutTrain() {
			return b.trainCommand(ctx, r, t)
		}
		switch t.verb {
		case "prepare", "rollback", "show", "approve", "reject", "withdraw", "cancel", "retry":
			return b.proposalCommand(ctx, r, t)
		case "run", "restart":
			return b.operate(ctx, r, t)
		case "status":
			return b.status(ctx, t)
		case "audit":
			return b.audit(ctx, t)
		case "link":
			me, err := b.api.access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
			return []slack.Block{section("Your Slack account is linked to "+me.GetUser()+".", "To end that, run: deployctl link --remove "+me.GetToken().GetUser())}, err
		}
		return []slack.Block{section(usage)}, nil
	})
}

type withProposal interface{ GetProposal() *deployv1.Proposal }

func (b *bot) proposalCommand(ctx context.Context, r request, t typed) ([]slack.Block, error) {
	res, err := b.callForProposal(ctx, r, t)
	if err != nil {
		return nil, b.withoutVars(ctx, t, err)
	}
	if t.verb == "prepare" || t.verb == "rollback" {
		return b.proposed(res.GetProposal()), nil
	}
	lead := leadOf(t)
	if warning := present.CanceledRollback(res.GetProposal()); t.verb == "cancel" && warning != "" {
		lead = warning
	}
	// A member has no card of its own.
	if train := res.GetProposal().GetTrainId(); train != "" {
		whole, err := b.api.getTrain(ctx, train)
		if err != nil {
			return nil, err
		}
		return b.showTrain(ctx, whole, strings.TrimSpace(lead+" "+t.subject+" is in "+present.InTrain(res.GetProposal())+"."))
	}
	p, err := b.proposalForChat(ctx, t.subject)
	if err != nil {
		return nil, err
	}
	return card(p, b.linksTo("/proposals/"+p.GetId())).under(lead).fit(maxMessage), nil
}

func (b *bot) callForProposal(ctx context.Context, r request, t typed) (withProposal, error) {
	api := b.api.proposals
	switch t.verb {
	case "prepare":
		return api.Prepare(ctx, &deployv1.PrepareRequest{
			Intent: append(t.intents(), nil)[0], Again: t.subject,
			Message: t.why, Ticket: t.ticket, PublicVars: t.public, IdempotencyKey: r.key,
		})
	case "rollback":
		return api.Rollback(ctx, &deployv1.RollbackRequest{Org: t.org, Project: t.project, To: t.to, Message: t.why, Ticket: t.ticket, IdempotencyKey: r.key})
	case "reject":
		return api.Reject(ctx, &deployv1.RejectRequest{Id: t.subject, Message: t.why, IdempotencyKey: r.key})
	case "withdraw":
		return api.Withdraw(ctx, &deployv1.WithdrawRequest{Id: t.subject, Message: t.why, IdempotencyKey: r.key})
	case "cancel":
		return api.Cancel(ctx, &deployv1.CancelRequest{Id: t.subject, Force: t.force, Rollback: t.rollback, IdempotencyKey: r.key})
	case "retry":
		return api.Retry(ctx, &deployv1.RetryRequest{Id: t.subject, Message: t.why, IdempotencyKey: r.key})
	}
	return api.GetProposal(ctx, &deployv1.GetProposalRequest{Id: t.subject, Brief: true})
}

// leadOf is the line above the card that answers a command. A vote must name a digest, so only a button casts one.
func leadOf(t typed) string {
	return map[string]string{
		"approve":  "Nothing is approved yet. To vote, read this and press Approve.",
		"reject":   "You rejected " + t.subject + ".",
		"withdraw": "You withdrew " + t.subject + ".",
		"cancel":   "You canceled " + t.subject + ". Nothing is undone.",
		"retry":    "You asked for another try of " + t.subject + ".",
	}[t.verb]
}

func (b *bot) proposed(p *deployv1.Proposal) []slack.Block {
	where := "Its message is on its way to the project's channel."
	if len(b.routes.channelsOf(p.GetOrg(), p.GetProject(), p.GetFormerNames()...)) == 0 {
		where = "This project has no channel, so pass the link on to an approver."
	} else if !mayRead(b.self.Load(), p.GetOrg()+"/"+p.GetProject()) {
		where = "The bot has no role on this project and cannot post it, so pass the link on to an approver."
	}
	return []slack.Block{
		section(fmt.Sprintf("Prepared %s, %s. Approvals: %s.", p.GetId(), title(p), present.Approvals(p, time.Now())), where),
		slack.NewActionBlock("", linkButton("Read the diff", b.page("/proposals/"+p.GetId()))),
	}
}

func (b *bot) status(ctx context.Context, t typed) ([]slack.Block, error) {
	var projects []*deployv1.Project
	if t.project != "" {
		res, err := b.api.projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: t.org, Name: t.project})
		if projects = append(projects, res.GetProject()); err != nil {
			return nil, err
		}
	} else {
		res, err := b.api.projects.ListProjects(ctx, &deployv1.ListProjectsRequest{Org: t.org, PageSize: 1000})
		if projects = res.GetProjects(); err != nil {
			return nil, err
		}
	}
	open, err := b.api.openProposals(ctx, t.org, t.project)
	if err != nil {
		return nil, err
	}
	fleet, err := b.api.fleet.GetStatus(ctx, new(deployv1.GetStatusRequest))
	if err != nil {
		return nil, err
	}
	var states, flags, waiting []string
	if fleet.GetBlocked() != "" {
		flags = append(flags, "Changes are blocked: "+fleet.GetBlocked())
	}
	for _, project := range projects {
		for _, s := range present.FailingSchedules(project) {
			// What follows the colon may quote the vars of any earlier deploy.
			s.Trouble, _, _ = strings.Cut(s.GetTrouble(), ": ")
		}
		if project.GetGitError() != "" {
			mask := new(varmask.Mask)
			if err := b.addProject(ctx, mask, project); err != nil {
				return nil, err
			}
			project.GitError = mask.Hide(project.GetGitError())
		}
		states = append(states, projectLine(project, time.Now()))
		for _, flag := range present.Flags(project) {
			flags = append(flags, project.GetName()+": "+flag)
		}
	}
	trains, err := b.unendedTrains(ctx, t.org, t.project)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.DeleteFunc(open, func(p *deployv1.Proposal) bool { return p.GetTrainId() != "" }) {
		waiting = append(waiting, fmt.Sprintf("%s %s, by %s, is %s", p.GetId(), title(p), p.GetRequester(), present.Stage(p)))
	}
	answer := layout{lists: []list{
		{title: "Projects", items: states, most: mostListed},
		{title: "⚠️ Mind", items: flags, most: mostListed, least: 1},
		{title: "At the gate", items: waiting, most: mostListed},
		{title: "Trains", items: trains, most: mostListed},
	}}
	if len(states)+len(flags)+len(waiting) == 0 {
		answer.head = []slack.Block{section("There are no projects. An admin makes one with: deployctl project set")}
	}
	page := strings.TrimSuffix("/projects/"+t.project, "/") + "?" + url.Values{"org": {t.org}}.Encode()
	answer.tail = []slack.Block{slack.NewActionBlock("", linkButton("Open the console", b.page(page)))}
	return answer.fit(maxMessage), nil
}

func (b *bot) audit(ctx context.Context, t typed) ([]slack.Block, error) {
	res, err := b.api.audit.ListReceipts(ctx, &deployv1.ListReceiptsRequest{Filter: &deployv1.ReceiptFilter{Org: t.org, Project: t.project}, NewestFirst: true, PageSize: 10})
	var lines []string
	for _, r := range res.GetReceipts() {
		summary, err := b.summaryWithoutVars(ctx, r)
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("%d · %s · %s · %s: %s", r.GetNumber(), utc(r.GetTime()), strings.TrimSpace(r.GetProject()+" "+r.GetKind()), present.Actor(r.GetActor(), r.GetVia()), summary))
	}
	answer := layout{lists: []list{{title: "The latest receipts", items: lines, most: 10}}}
	if len(lines) == 0 {
		answer.head = []slack.Block{section("No receipt that you may read matches.")}
	}
	page := "/audit?" + url.Values{"org": {t.org}, "project": {t.project}}.Encode()
	answer.tail = []slack.Block{slack.NewActionBlock("", linkButton("Filter and export", b.page(page)))}
	return answer.fit(maxMessage), err
}

// projectLine says what nodes report. The last dispatch may have failed, or have been canceled.
func projectLine(project *deployv1.Project, now time.Time) string {
	line := project.GetName() + " " + marked(present.Project(project))
	if len(project.GetRunning()) > 0 {
		line += ", " + present.RunsOn(project)
	}
	if last := project.GetLastDispatched(); last != nil {
		line += ", " + present.Distance(last.GetRollout().GetStartedAt(), now)
	}
	return line
}
