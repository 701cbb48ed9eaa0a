package bot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// membersInList is how many lines of a member always fit in one section.
const membersInList = 25

// trainTitle is read as markup by Slack, so it contains only names that the server has checked.
func trainTitle(t *deployv1.Train) string {
	var projects []string
	for _, m := range present.SeenMembers(t) {
		projects = append(projects, joinProject(m.GetOrg(), m.GetProject()))
	}
	title := "Train of " + text.List(projects)
	if drain := t.GetDrain(); drain != nil && !drain.GetBack() {
		title = fmt.Sprintf("Drain of %s: %s", drain.GetNode(), text.List(projects))
	}
	if others := len(present.Members(t)) - len(projects); others > 0 {
		return fmt.Sprintf("%s, with %s", title, text.Count(others, "other project"))
	}
	return title
}

func trainNotification(t *deployv1.Train) string {
	return fmt.Sprintf("%s (%s): %s", trainTitle(t), t.GetId(), present.TrainState(t).Text)
}

func trainCard(t *deployv1.Train, to links) layout {
	members := present.SeenMembers(t)
	l := layout{
		head: []slack.Block{slack.NewHeaderBlock(plain(trainTitle(t), maxHeader)), section(trainStanding(t)...)},
		tail: append(signingNote(t.GetId(), members...),
			small(t.GetId()+" · "+t.GetDigest()), slack.NewActionBlock("", trainButtons(t, to)...)),
	}
	l.lists = append([]list{why(t.GetMessage(), t.GetTicket())}, memberLists(t)...)
	if !present.TrainIsOpen(t) {
		l.lists = append(l.lists,
			list{title: "Members to look at", items: ofEach(members, memberNotes), most: 5, least: 1},
			list{title: "Nodes to look at", items: ofEach(members, troubles), most: 5})
		return l
	}
	// Fresh data comes first, whichever member has it.
	fresh := slices.Concat(slices.DeleteFunc(slices.Clone(members), hasNoFreshData), slices.DeleteFunc(slices.Clone(members), hasFreshData))
	l.lists = append(l.lists,
		list{title: "🛑 New dangers", items: ofEach(members, dangers), most: 8, least: 1},
		list{title: "⚠️ Mind", items: ofEach(fresh, cautions), most: 8, least: 2},
		list{title: "⚠️ Policy changes since the last deploy", items: ofEach(members, policyChanges), most: 5, least: 1},
		list{title: "Unchanged warnings", items: ofEach(members, approvedBefore), most: 3})
	l.lists = append(l.lists, joinSummaries(members)...)
	l.tail = slices.Insert(l.tail, 0, small("The commands that will run and the files that are rendered are in the review, and not here."))
	return l
}

func hasFreshData(m *deployv1.Proposal) bool   { return len(m.GetReview().GetFreshData()) > 0 }
func hasNoFreshData(m *deployv1.Proposal) bool { return !hasFreshData(m) }

// ofEach gathers some lines of every member, each behind its project.
func ofEach(members []*deployv1.Proposal, lines func(*deployv1.Proposal) []string) (all []string) {
	for _, m := range members {
		for _, line := range lines(m) {
			all = append(all, m.GetProject()+": "+line)
		}
	}
	return all
}

func memberNotes(m *deployv1.Proposal) []string {
	if note := present.MemberNote(m); note != "" {
		return []string{note}
	}
	return nil
}

func trainStanding(t *deployv1.Train) []string {
	members := present.SeenMembers(t)
	stands := present.Said{Tone: present.TrainState(t).Tone, Text: present.TrainStanding(t)}
	if t.GetDetail() == "" && t.GetStartedAt() == nil && !present.TrainIsOpen(t) {
		// A member's detail, unlike the train's, names no other project.
		stands.Text = text.StateWith(stands.Text, members[0].GetDetail())
	}
	lines := []string{text.Storable(text.Line(marked(stands)), 900), strings.TrimSuffix("Requested by "+t.GetRequester()+", "+present.TrainOrigin(t), ", ")}
	lines = append(lines, drainLines(t)...)
	var approvers []string
	for _, m := range members {
		approvers = append(approvers, m.GetApprovers()...)
	}
	if len(approvers) > 0 {
		lines = append(lines, "Approved by "+text.List(slices.Compact(slices.Sorted(slices.Values(approvers)))))
	}
	switch {
	case present.TrainIsOpen(t):
		at, expires := present.TrainTimes(t)
		if at != nil {
			lines = append(lines, "Scheduled for "+utc(at))
		}
		return append(lines, "Expires "+utc(expires), "Approvals: "+trainApprovals(t))
	case t.GetState() == deployv1.TrainState_TRAIN_STATE_PAUSED || t.GetState() == deployv1.TrainState_TRAIN_STATE_FAILED:
		for _, act := range present.TrainActs(t) {
			verb := act
			if act == present.CloseTrain {
				verb = present.CancelTrain
			}
			lines = append(lines, fmt.Sprintf("To %s: /deploy %s %s", act.Purpose(), verb, t.GetId()))
		}
	}
	return lines
}

// drainLines only name the apps that a drain leaves, since the cause may quote a var. Each member has its own warning.
func drainLines(t *deployv1.Train) []string {
	var left []string
	for _, app := range t.GetDrain().GetApps() {
		if app.GetFate() == deployv1.DrainFate_DRAIN_FATE_LEFT {
			left = append(left, text.Storable(text.Line(app.GetProject()), 64))
		}
	}
	lines := []string{present.DrainCordon(t), present.DrainRemaining(t)}
	if left != nil {
		lines = append(lines, "⚠️ Left on the node for a person: "+text.List(left))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// trainApprovals is of the members that the card shows, and is kept to a size that leaves room for their list.
func trainApprovals(t *deployv1.Train) string {
	shown := &deployv1.Train{Stages: []*deployv1.TrainStage{{Members: present.SeenMembers(t)}}}
	return text.Storable(strings.Join(present.TrainApprovals(shown, time.Now()), ". "), 900)
}

// memberLists have a line for each member, with its state first, since a long name may be cut.
func memberLists(t *deployv1.Train) (lists []list) {
	var lines []string
	for _, m := range present.Members(t) {
		line := fmt.Sprintf("Stage %d · a project that is not shown here", m.GetStage())
		if !present.IsHidden(m) {
			line = fmt.Sprintf("Stage %d · %s · %s: %s %s on %s", m.GetStage(), marked(present.MemberState(m)),
				m.GetProject(), wire.Word(m.GetKind()), present.Versioned(m), present.Reach(m))
		}
		if runs := present.Runs(present.Current(m)); !present.Ended(m) && len(runs) > 0 {
			line += " (" + present.Join(present.Tally(runs)) + ")"
		}
		lines = append(lines, line)
	}
	for some := range slices.Chunk(lines, membersInList) {
		lists = append(lists, list{title: "More members", items: some, most: len(some), least: 1})
	}
	lists[0].title = "Members"
	return lists
}

// joinSummaries puts the members' summaries together. A line that several have, such as a commit, is given once.
func joinSummaries(members []*deployv1.Proposal) []list {
	lists := summary(nil)
	for i := range lists {
		var lines []string
		projects := map[string][]string{}
		for _, m := range members {
			for _, line := range summary(m.GetReview())[i].items {
				if projects[line] == nil {
					lines = append(lines, line)
				}
				projects[line] = append(projects[line], m.GetProject())
			}
		}
		for _, line := range lines {
			lists[i].items = append(lists[i].items, text.List(projects[line])+": "+line)
		}
	}
	return lists
}

// trainButtons carry the digest that the message shows, and a click sends that one.
func trainButtons(t *deployv1.Train, to links) (all []slack.BlockElement) {
	if !present.TrainIsOpen(t) {
		return []slack.BlockElement{linkButton("See the train", to.page)}
	}
	members := present.SeenMembers(t)
	isPending := func(m *deployv1.Proposal) bool { return m.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING }
	if needsSignatures(members...) {
		all = signButton(to, members...)
	} else if slices.ContainsFunc(members, isPending) {
		question := fmt.Sprintf("The digest %s, for %s.", digest.Digest(t.GetDigest()).Short(), present.TrainShape(t))
		if fresh := slices.DeleteFunc(members, hasNoFreshData); len(fresh) > 0 {
			services := ofEach(fresh, func(m *deployv1.Proposal) []string { return m.GetReview().GetFreshData() })
			question = "FRESH DATA for " + text.List(services) + ". " + question
		}
		all = append(all, approveButton(ballotOf(t).String(), question))
	}
	return append(all, rejectButton(t.GetId()+" "+t.GetDigest()), linkButton("Read the review", to.page))
}
