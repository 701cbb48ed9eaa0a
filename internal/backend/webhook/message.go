package webhook

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
)

const (
	// maxText is for all of a message but its link, which then fits within Discord's 2000 characters.
	maxText = 1500
	// maxFact keeps a line of names from crowding out the summary.
	maxFact = 300
)

// Background is what a chat is told beside a receipt, or kept from.
type Background struct {
	Mask *varmask.Mask
	// Version is that of the revision which the receipt names.
	Version string
	// Proposals are the one that the receipt is about, or its train's members.
	Proposals []Proposal
}

// Proposal is who stands behind a change.
type Proposal struct {
	Project, Version, Commit string
	Requester                string
	Approvers                []string
}

// message is a receipt in words. Its title and lines contain users' text, and its notice and link do not.
type message struct {
	title string
	lines []string
	// notice is for where a chat reads markup in any text.
	notice, link string
}

// isRoutine reports whether a receipt is a step of a scheduled run. A chat hears of those only when the schedule
// starts or stops failing, or a runbook that runs every minute would drown all else.
func isRoutine(r ledger.Receipt) bool { return r.Scheduled && !r.Kind.IsSchedule() }

func word(r ledger.Receipt, b Background, consoleURL string) message {
	where := strings.Trim(id.InOrg(r.Org, r.Project), "/")
	version := b.Version
	if r.Commit != "" {
		version = text.Versioned(r.Version, r.Commit)
	}
	m := message{
		title:  fact(where, version, r.Operation, string(r.Proposal), string(r.Train), string(r.Kind)),
		notice: fact(where, string(r.Kind)),
		link:   consoleURL + pageOf(r),
	}
	var facts, fields []string
	if r.Proposal == "" && len(b.Proposals) > 0 {
		facts = append(facts, members(b.Proposals))
	}
	facts = append(facts, people(r.Kind, b.Proposals)...)
	for _, change := range r.Changes {
		fields = append(fields, change.Field)
	}
	said := present.Actor(r.Name, string(r.Via)) + ": " + b.Mask.Summary(r.Kind, r.Summary, fields)
	room := maxText - len(m.title) - len(strings.Join(facts, "\n"))
	m.lines = append([]string{text.Storable(text.Line(said), room)}, facts...)
	return m
}

// fact joins the words that are not empty.
func fact(words ...string) string {
	return text.Storable(text.Line(strings.Join(strings.Fields(strings.Join(words, " ")), " ")), maxFact)
}

func members(proposals []Proposal) string {
	var each []string
	for _, p := range proposals {
		each = append(each, p.Project+" "+text.Versioned(p.Version, p.Commit))
	}
	return fact("With", text.List(each))
}

func people(kind ledger.Kind, proposals []Proposal) (lines []string) {
	var requesters, approvers []string
	for _, p := range proposals {
		requesters, approvers = append(requesters, p.Requester), append(approvers, p.Approvers...)
	}
	add := func(verb string, names []string) {
		if slices.Sort(names); len(names) > 0 {
			lines = append(lines, fact(verb, text.List(slices.Compact(names))))
		}
	}
	add("Requested by", requesters)
	// A post may be late, and a change that has only been proposed must not read as approved.
	if kind != ledger.ProposalPrepared && kind != ledger.TrainPrepared {
		add("Approved by", approvers)
	}
	return lines
}

// pageOf returns the path in the console that has more on a receipt.
func pageOf(r ledger.Receipt) string {
	switch {
	case r.Proposal != "":
		return "/proposals/" + string(r.Proposal)
	case r.Train != "":
		return "/trains/" + string(r.Train)
	case r.Kind.IsHealth() || r.Kind.IsSchedule():
		return "/projects/" + r.Project + "?org=" + r.Org
	}
	return "/audit"
}
