package bot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	approveAction = "approve"
	rejectAction  = "reject"
)

var marks = map[present.Tone]string{present.Good: "✅", present.Bad: "❌", present.Caution: "⏳", present.Busy: "🔄"}

func marked(s present.Said) string { return cmp.Or(marks[s.Tone], "⚪") + " " + s.Text }

// utc is for a message that is read long after it was written.
func utc(t *timestamppb.Timestamp) string { return t.AsTime().Format("2006-01-02 15:04 UTC") }

func title(p *deployv1.Proposal) string { return titleAs(present.Kind(p), p) }

func titleAs(kind string, p *deployv1.Proposal) string {
	return fmt.Sprintf("%s: %s %s", joinProject(p.GetOrg(), p.GetProject()), kind, present.Versioned(p))
}

// notification is read as markup by Slack, so it contains only names that the server has checked.
// A service is not among them, since the name of a unit may have an @.
func notification(p *deployv1.Proposal) string {
	return fmt.Sprintf("%s (%s): %s", titleAs(wire.Word(p.GetKind()), p), p.GetId(), present.Stage(p))
}

// drawing is a card, with what Slack's notifications say of it.
type drawing struct {
	layout
	id, notification string
}

func drawingOf(p *deployv1.Proposal, to links) drawing {
	return drawing{card(p, to), p.GetId(), notification(p)}
}

// forms are the message, and what to send in its place each time that Slack refuses it.
func (d drawing) forms() [][]slack.Block {
	// This has no button, since it shows nothing to judge by.
	bare := section(d.notification, "Slack refused this message, so its summary and buttons are left out. Read it with: deployctl show "+d.id)
	return [][]slack.Block{d.fit(maxMessage), d.fit(shortMessage), {bare}}
}

func why(message, ticket string) list {
	l := list{title: "Why", most: 2}
	if message != "" {
		l.items = append(l.items, message)
	}
	if ticket != "" {
		l.items = append(l.items, "Ticket: "+ticket)
	}
	return l
}

func card(p *deployv1.Proposal, to links) layout {
	l := layout{head: []slack.Block{
		slack.NewHeaderBlock(plain(title(p)+present.RefNote(p), maxHeader)),
		section(standing(p)...),
	}}
	l.lists = slices.Concat([]list{
		why(p.GetMessage(), p.GetTicket()),
		{title: "Inputs", items: present.Inputs(p.GetOperation()), most: 10},
		{title: "Runs from", items: present.Sources(p.GetOperation()), most: 5},
		{title: "🛑 New dangers", items: dangers(p), most: 8, least: 1},
		{title: "⚠️ Mind", items: cautions(p), most: 8, least: 2}, // fresh data and an exception
		{title: "⚠️ Policy changes since the last deploy", items: policyChanges(p), most: 5, least: 1},
		{title: "Unchanged warnings", items: approvedBefore(p), most: 3},
	}, summary(p.GetReview()), []list{{title: "Nodes to look at", items: troubles(p), most: 5}})
	if r := p.GetReview(); present.IsOpen(p) && len(r.GetTaskTexts()) > 0 && !r.GetNothingToDo() {
		// They contain the values of vars, which no chat is given.
		l.tail = append(l.tail, small("The commands that will run and the files that are rendered are in the diff, and not here."))
	}
	l.tail = append(l.tail, signingNote(p.GetId(), p)...)
	l.tail = append(l.tail, small(p.GetId()+" · "+p.GetDigest()), slack.NewActionBlock("", buttons(p, to)...))
	return l
}

func standing(p *deployv1.Proposal) []string {
	stage := marked(present.State(present.Stage(p)))
	if detail := cmp.Or(present.Outcome(p.GetRollout()), p.GetDetail()); detail != "" {
		stage += text.AfterState(present.Stage(p), text.Storable(text.Line(detail), 600))
	}
	lines := []string{stage}
	if p.GetKind() == deployv1.Kind_KIND_CHECK {
		lines = append(lines, "A dry run: it "+present.DryRunNote+".")
	} else if present.Plans(p) {
		lines = append(lines, "A planning job: it "+present.PlanningNote+".")
	}
	if version, note := present.Version(p); note != "" {
		lines = append(lines, "Version: "+version+", "+note)
	}
	if runs := present.Runs(present.Current(p)); !present.Ended(p) && len(runs) > 0 {
		lines = append(lines, "Runs: "+present.Join(present.Tally(runs)))
	}
	lines = append(lines, fmt.Sprintf("Requested by %s, on %s: %s", p.GetRequester(), present.Reach(p), text.List(p.GetNodes())))
	approvals := "Approvals: " + present.Approvals(p, time.Now())
	if len(p.GetApprovers()) > 0 {
		approvals += ". Approved by " + text.List(p.GetApprovers())
	}
	if lines = append(lines, approvals); !present.IsOpen(p) {
		return lines
	}
	if p.GetAt() != nil {
		lines = append(lines, "Scheduled for "+utc(p.GetAt()))
	}
	return append(lines, "Expires "+utc(p.GetExpiresAt()))
}

func cautions(p *deployv1.Proposal) (all []string) {
	if fresh := p.GetReview().GetFreshData(); len(fresh) > 0 {
		all = append(all, "FRESH DATA: "+present.FreshData(fresh))
	}
	if p.GetException() != 0 {
		all = append(all, "This is an exception: "+present.Exception(p))
	}
	all = append(all, present.TrustCautions(p)...)
	for _, u := range p.GetReview().GetUnsupported() {
		all = append(all, fmt.Sprintf("The run will be refused on %s: %s", present.NodeGroup(u.GetNodes()), strings.Join(u.GetViolations(), "; ")))
	}
	if stopped := present.NodesStopped(p.GetReview()); len(stopped) > 0 {
		all = append(all, "The app is stopped on "+present.NodeGroup(stopped))
	}
	if cut := present.Cut(p.GetReview()); cut != "" {
		all = append(all, "The diff goes on past its first page: "+cut)
	}
	fresh := present.WarningsOf(p.GetReview()).New
	return append(all, fresh[fresh.Dangers():].Lines()...)
}

// dangers have a list of their own, so that no lesser warning takes their room.
func dangers(p *deployv1.Proposal) []string {
	fresh := present.WarningsOf(p.GetReview()).New
	return fresh[:fresh.Dangers()].Lines()
}

func approvedBefore(p *deployv1.Proposal) []string {
	return present.WarningsOf(p.GetReview()).ApprovedBefore.Lines()
}

func policyChanges(p *deployv1.Proposal) (newestFirst []string) {
	for _, change := range slices.Backward(p.GetPolicyChanges()) {
		newestFirst = append(newestFirst, change.GetActor()+": "+change.GetSummary())
	}
	return newestFirst
}

func summary(r *deployv1.Review) []list {
	var commits, files, settings, services []string
	for _, c := range r.GetCommits() {
		commits = append(commits, fmt.Sprintf("%s %s (%s)", text.ShortCommit(c.GetId()), c.GetSubject(), c.GetAuthor()))
	}
	for _, f := range r.GetFiles() {
		files = append(files, wire.Word(f.GetEdit())+" "+f.GetPath())
	}
	add := func(edit deployv1.Edit, what string) {
		if edit != deployv1.Edit_EDIT_UNCHANGED {
			settings = append(settings, wire.Word(edit)+" "+what)
		}
	}
	for _, v := range r.GetVars() {
		add(v.GetEdit(), "var "+v.GetName())
	}
	for _, s := range r.GetSecrets() {
		add(s.GetEdit(), "secret "+s.GetName())
	}
	var imported []string
	for _, c := range r.GetImports() {
		if c.GetEdit() != deployv1.Edit_EDIT_UNCHANGED {
			imported = append(imported, present.ImportChange(c))
		}
	}
	for _, g := range r.GetPeers() {
		add(g.GetEdit(), fmt.Sprintf("peers %s: %s", g.GetName(), text.Count(g.GetCount(), "node")))
	}
	for _, book := range r.GetRunbooks() {
		add(book.GetEdit(), "runbook "+book.GetName()+": "+present.RunbookTerms(book).Text)
	}
	for _, s := range r.GetServices() {
		name := s.GetName()
		if downtime := present.Downtime(s); downtime != "" {
			name += " (" + downtime + ")"
		}
		if s.GetEdit() != deployv1.Edit_EDIT_UNCHANGED {
			services = append(services, strings.TrimSpace(wire.Word(s.GetEdit())+" service "+name+": "+s.GetImage()+" "+present.Pin(s).Text))
		}
	}
	plan := r.GetSavedPlan()
	return []list{
		{title: "Saved plan: " + plan.GetSummary(), items: plan.GetChanges(), most: 10},
		{title: "Commits", items: commits, most: 5},
		{title: "Files", items: files, most: 10},
		{title: "Imported files", items: imported, most: 10},
		{title: "Settings", items: settings, most: 10},
		{title: "Services", items: services, most: 10},
	}
}

func troubles(p *deployv1.Proposal) (all []string) {
	for _, r := range present.ByUrgency(present.Runs(p.GetRollout())) {
		if r.IsTrouble() {
			all = append(all, fmt.Sprintf("%s %s: %s", r.Where(), wire.Word(r.GetState()), r.GetDetail()))
		}
	}
	return all
}

// buttons carry the digest that the message shows, and a click sends that one.
func buttons(p *deployv1.Proposal, to links) (all []slack.BlockElement) {
	value := p.GetId() + " " + p.GetDigest()
	if needsSignatures(p) {
		all = signButton(to, p)
	} else if p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING {
		question := fmt.Sprintf("%s, with the digest %s, on %s.", title(p), digest.Digest(p.GetDigest()).Short(), present.Reach(p))
		if fresh := p.GetReview().GetFreshData(); len(fresh) > 0 {
			question = "FRESH DATA: " + present.FreshData(fresh) + ". " + question
		}
		all = append(all, approveButton(value, question))
	}
	switch {
	case present.IsOpen(p):
		return append(all, rejectButton(value), linkButton("Read the diff", to.page))
	case p.GetRollout() != nil:
		return append(all, linkButton("See the rollout", to.page+"/rollout"))
	}
	return append(all, linkButton("See the proposal", to.page))
}

func approveButton(value, question string) slack.BlockElement {
	return button(approveAction, "Approve", value).WithStyle(slack.StylePrimary).
		WithConfirm(slack.NewConfirmationBlockObject(plain("Approve this?", 100), plain(question, maxConfirm), plain("Approve", 30), plain("Not yet", 30)))
}

func rejectButton(value string) slack.BlockElement {
	return button(rejectAction, "Reject", value).WithStyle(slack.StyleDanger)
}
