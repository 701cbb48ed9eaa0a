package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const mostRecent = 8

type inboxPage struct {
	// ForMe wait for the visitor's vote or signature, and ToReview went past the gate by an exception.
	ForMe, ToReview []inboxRow
	// Mine and Approved wait for others. The visitor has requested the first, and approved the second.
	Mine, Approved []inboxRow
	// Recent are those that ended last.
	Underway, Recent []inboxRow
	Blocked          string
}

// inboxRow is a proposal or a train.
type inboxRow struct {
	Proposal *deployv1.Proposal
	Train    *deployv1.Train
}

func (r inboxRow) id() string { return cmp.Or(r.Proposal.GetId(), r.Train.GetId()) }

func (r inboxRow) endedAt() time.Time {
	return cmp.Or(r.Train.GetEndedAt(), present.Current(r.Proposal).GetEndedAt(), r.Proposal.GetLeftGateAt()).AsTime()
}

// lastEnded returns the few rows that ended last, each once.
func lastEnded(rows []inboxRow) []inboxRow {
	slices.SortFunc(rows, func(a, b inboxRow) int {
		return cmp.Or(b.endedAt().Compare(a.endedAt()), cmp.Compare(a.id(), b.id()))
	})
	rows = slices.CompactFunc(rows, func(a, b inboxRow) bool { return a.id() == b.id() })
	return rows[:min(len(rows), mostRecent)]
}

func rowsOf(proposals ...*deployv1.Proposal) (rows []inboxRow) {
	for _, p := range proposals {
		rows = append(rows, inboxRow{Proposal: p})
	}
	return rows
}

func (c *console) inbox(v *visit) error {
	c.follow(v, "", "proposal,rollout,train,grant")
	var page inboxPage
	for _, org := range v.Orgs {
		if err := c.fillInbox(v, org, &page); err != nil {
			return err
		}
	}
	page.Recent = lastEnded(page.Recent)
	status, _ := c.api.Fleet.GetStatus(v.ctx, new(deployv1.GetStatusRequest))
	page.Blocked = status.GetBlocked()
	return v.render("inbox", "Inbox", page)
}

func (c *console) fillInbox(v *visit, org string, page *inboxPage) error {
	forMe, err := c.allProposals(v, &deployv1.ListProposalsRequest{Org: org, ForCaller: true})
	if err != nil {
		return err
	}
	open, err := c.allProposals(v, &deployv1.ListProposalsRequest{Org: org, States: statesAtTheGate})
	if err != nil {
		return err
	}
	page.ForMe = append(page.ForMe, rowsOf(forMe...)...)
	for _, p := range open {
		switch isPending := p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING; {
		case !isPending:
			page.Underway = append(page.Underway, inboxRow{Proposal: p})
		case p.GetRequester() == v.Me.GetUser():
			page.Mine = append(page.Mine, inboxRow{Proposal: p})
		case !slices.Contains(p.GetApprovers(), v.Me.GetUser()):
		case c.lacksMySignature(v, p):
			page.ForMe = append(page.ForMe, inboxRow{Proposal: p})
		default:
			page.Approved = append(page.Approved, inboxRow{Proposal: p})
		}
	}
	latest, err := c.api.Proposals.ListProposals(v.ctx, &deployv1.ListProposalsRequest{Org: org, LeftGate: true})
	if err != nil {
		return err
	}
	ended := slices.DeleteFunc(latest.GetProposals(), func(p *deployv1.Proposal) bool { return !present.Ended(p) })
	page.Recent = append(page.Recent, rowsOf(ended...)...)
	if err := c.fillFromProjects(v, org, page); err != nil {
		return err
	}
	return c.foldTrains(v, org, page)
}

// lacksMySignature asks for the proposal, since a list has no signatures.
func (c *console) lacksMySignature(v *visit, listed *deployv1.Proposal) bool {
	// A list has only what the policy asks for. If it has its votes and still waits, its nodes ask for more.
	if listed.GetSignaturesRequired() == 0 && placesOpen(listed) > 0 {
		return false
	}
	p, err := c.getProposal(v, listed.GetId(), true)
	return err == nil && slices.Contains(present.Unsigned(p, time.Now()), v.Me.GetUser())
}

func (c *console) fillFromProjects(v *visit, org string, page *inboxPage) error {
	projects, err := c.projectsWithoutNodes(v, org)
	for _, project := range projects {
		for _, p := range []*deployv1.Proposal{project.GetLastDispatched(), project.GetLastOneOff()} {
			if p != nil && !present.Ended(p) {
				page.Underway = append(page.Underway, inboxRow{Proposal: p})
			}
		}
		// A long rollout, or a retry, ends well after its proposal left the gate.
		if p := project.GetLastDispatched(); p != nil && present.Ended(p) {
			page.Recent = append(page.Recent, inboxRow{Proposal: p})
		}
		for _, unreviewed := range project.GetUnreviewed() {
			if p, err := c.getProposal(v, unreviewed, true); err == nil && mayReview(v, p) {
				page.ToReview = append(page.ToReview, inboxRow{Proposal: p})
			}
		}
	}
	return err
}

func mayReview(v *visit, p *deployv1.Proposal) bool {
	return p.GetException() != 0 && p.GetReviewedBy() == "" && p.GetRollout() != nil && p.GetRequester() != v.Me.GetUser() &&
		(v.hasRole(policy.Approver, p.GetOrg(), p.GetProject()) || v.hasRole(policy.Admin, p.GetOrg(), p.GetProject()))
}
