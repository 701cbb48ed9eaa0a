package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// mostListed bounds a list that is read whole.
	mostListed = 1000
	mostRecent = 8
)

type inboxPage struct {
	// ForMe wait for the visitor's vote or signature, and ToReview went past the gate by an exception.
	ForMe, ToReview, Mine, Underway, Recent []inboxRow
	Blocked                                 string
}

// inboxRow is a proposal or a train.
type inboxRow struct {
	Proposal *deployv1.Proposal
	Train    *deployv1.Train
}

func (r inboxRow) createdAt() time.Time {
	return cmp.Or(r.Proposal.GetCreatedAt(), r.Train.GetCreatedAt()).AsTime()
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
	slices.SortStableFunc(page.Recent, func(a, b inboxRow) int { return b.createdAt().Compare(a.createdAt()) })
	page.Recent = page.Recent[:min(len(page.Recent), mostRecent)]
	status, _ := c.api.Fleet.GetStatus(v.ctx, new(deployv1.GetStatusRequest))
	page.Blocked = status.GetBlocked()
	return v.render("inbox", "Inbox", page)
}

func (c *console) fillInbox(v *visit, org string, page *inboxPage) error {
	forMe, err := c.allProposals(v, &deployv1.ListProposalsRequest{Org: org, ForCaller: true})
	if err != nil {
		return err
	}
	open, err := c.allProposals(v, &deployv1.ListProposalsRequest{
		Org: org, States: []deployv1.ProposalState{deployv1.ProposalState_PROPOSAL_STATE_PENDING, deployv1.ProposalState_PROPOSAL_STATE_APPROVED},
	})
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
		case p.GetSignaturesRequired() > 0 && slices.Contains(p.GetApprovers(), v.Me.GetUser()):
			if whole, err := c.getProposal(v, p.GetId(), true); err == nil && slices.Contains(present.Unsigned(whole, time.Now()), v.Me.GetUser()) {
				page.ForMe = append(page.ForMe, inboxRow{Proposal: p})
			}
		}
	}
	latest, err := c.api.Proposals.ListProposals(v.ctx, &deployv1.ListProposalsRequest{Org: org})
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

func (c *console) fillFromProjects(v *visit, org string, page *inboxPage) error {
	projects, err := c.api.Projects.ListProjects(v.ctx, &deployv1.ListProjectsRequest{Org: org, WithoutNodes: true, PageSize: mostListed})
	for _, project := range projects.GetProjects() {
		for _, p := range []*deployv1.Proposal{project.GetLastDispatched(), project.GetLastOneOff()} {
			if p != nil && !present.Ended(p) {
				page.Underway = append(page.Underway, inboxRow{Proposal: p})
			}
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

func (c *console) allProposals(v *visit, req *deployv1.ListProposalsRequest) (all []*deployv1.Proposal, err error) {
	for req.PageSize = mostListed; ; {
		res, err := c.api.Proposals.ListProposals(v.ctx, req)
		if all, req.PageToken = append(all, res.GetProposals()...), res.GetNextPageToken(); req.GetPageToken() == "" || len(all) >= mostListed {
			return all, err
		}
	}
}

func (c *console) proposals(v *visit) error {
	c.follow(v, "", "proposal,rollout")
	req := &deployv1.ListProposalsRequest{Org: v.Org, Project: v.Param("project"), PageToken: v.Param("page")}
	req.Scheduled = v.Param("scheduled") != ""
	if state := wire.EnumOf[deployv1.ProposalState](v.Param("state")); state != 0 {
		req.States = append(req.States, state)
	}
	res, err := c.api.Proposals.ListProposals(v.ctx, req)
	if err != nil {
		return err
	}
	return v.render("proposals", "Proposals", struct {
		*deployv1.ListProposalsResponse
		States []string
	}{res, []string{"pending", "approved", "dispatched", "rejected", "withdrawn", "expired", "stale"}})
}
