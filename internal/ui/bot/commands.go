package bot

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	mostListed = 15
	usage      = `/deploy prepare PROJECT [--version VERSION] [--ref REF] [--pin] [--var KEY=VALUE] [--public] [--ticket TICKET] [-m WHY]
/deploy rollback PROJECT [--to ID] [--ticket TICKET] [-m WHY]
/deploy status [PROJECT]
/deploy audit [PROJECT]
/deploy link
In another org, write ORG/PROJECT.`
)

// typed is a command as someone wrote it.
type typed struct {
	verb, org, project, why  string
	ref, to, ticket, version string
	pin, public              bool
	vars                     program.Pairs
}

var unescape = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")

// splitCommand sets apart what follows -m, in which nothing is a flag.
func splitCommand(line string) (words, message []string) {
	words = strings.Fields(unescape.Replace(line))
	if at := slices.Index(words, "-m"); at >= 0 {
		words, message = words[:at:at], words[at+1:]
	}
	for i, word := range words {
		// Phones make a dash of two hyphens.
		if flag, isDashed := strings.CutPrefix(word, "—"); isDashed && flag != "" {
			words[i] = "--" + flag
		}
	}
	return words, message
}

func parseCommand(line string) (t typed, err error) {
	words, message := splitCommand(line)
	t.verb = append(words, "help")[0]
	flags := pflag.NewFlagSet(t.verb, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	proposes := t.verb == "prepare" || t.verb == "rollback"
	if proposes {
		flags.StringVar(&t.ticket, "ticket", "", "")
	}
	switch t.verb {
	case "prepare":
		flags.StringVar(&t.ref, "ref", "", "")
		flags.StringVar(&t.version, "version", "", "")
		flags.BoolVar(&t.pin, "pin", false, "")
		flags.BoolVar(&t.public, "public", false, "")
		flags.Var(&t.vars, "var", "")
	case "rollback":
		flags.StringVar(&t.to, "to", "", "")
	case "status", "audit", "link", "help":
	default:
		return t, misuse("there is no command %.40q", t.verb)
	}
	if err := flags.Parse(words[min(1, len(words)):]); err != nil {
		return t, misuse("%.200s. Put -m before a reason that has such a word", program.DescribeFlagError(err))
	}
	t.org, t.project = splitProject(flags.Arg(0))
	t.why = strings.Trim(strings.Join(slices.Concat(flags.Args()[min(1, flags.NArg()):], message), " "), `"“”`)
	switch {
	case proposes && t.project == "":
		return t, misuse("name the project")
	case !proposes && t.why != "":
		return t, misuse("%s takes one project at most", t.verb)
	case strings.ContainsAny(strings.Join(slices.Collect(maps.Values(t.vars)), ""), `"“”'‘’`):
		return t, fault.New(fault.InvalidArgument, "here, a var's value can have no quotes or spaces").WithHint("Use deployctl prepare for that.")
	}
	return t, nil
}

func misuse(format string, args ...any) error {
	return fault.New(fault.InvalidArgument, format, args...).WithHint("%s", usage)
}

func (b *bot) command(ctx context.Context, in slack.SlashCommand) {
	r := newRequest(in.TeamID, in.UserID, in.TriggerID, in.ResponseURL)
	b.answer(ctx, r, func(ctx context.Context) ([]slack.Block, error) {
		t, err := parseCommand(in.Text)
		if err != nil {
			return nil, err
		}
		switch t.verb {
		case "prepare":
			res, err := b.api.proposals.Prepare(ctx, &deployv1.PrepareRequest{
				Intent: &deployv1.ReconcileIntent{
					Org: t.org, Project: t.project, Version: t.version, Ref: t.ref, Pin: t.pin, Vars: t.vars,
				},
				Message: t.why, Ticket: t.ticket, PublicVars: t.public, IdempotencyKey: r.key,
			})
			return b.proposed(res.GetProposal()), b.withoutVars(ctx, t, err)
		case "rollback":
			res, err := b.api.proposals.Rollback(ctx, &deployv1.RollbackRequest{Org: t.org, Project: t.project, To: t.to, Message: t.why, Ticket: t.ticket, IdempotencyKey: r.key})
			return b.proposed(res.GetProposal()), b.withoutVars(ctx, t, err)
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

func (b *bot) proposed(p *deployv1.Proposal) []slack.Block {
	where := "Its message is on its way to the project's channel."
	if len(b.routes.channelsOf(p.GetOrg(), p.GetProject())) == 0 {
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
		if project.GetGitError() != "" {
			mask, err := b.projectMask(ctx, project)
			if err != nil {
				return nil, err
			}
			project.GitError = mask.Hide(project.GetGitError())
		}
		line := project.GetName() + " " + marked(present.Project(project))
		if last := project.GetLastDispatched(); last != nil {
			line += fmt.Sprintf(", %s on %s, %s", present.Versioned(last), text.Count(len(last.GetNodes()), "node"), present.Distance(last.GetRollout().GetStartedAt(), time.Now()))
		}
		states = append(states, line)
		for _, flag := range present.Flags(project) {
			flags = append(flags, project.GetName()+": "+flag)
		}
	}
	for _, p := range open {
		waiting = append(waiting, fmt.Sprintf("%s %s, by %s, is %s", p.GetId(), title(p), p.GetRequester(), present.Stage(p)))
	}
	answer := layout{lists: []list{
		{title: "Projects", items: states, most: mostListed},
		{title: "⚠️ Mind", items: flags, most: mostListed, least: 1},
		{title: "At the gate", items: waiting, most: mostListed},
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
