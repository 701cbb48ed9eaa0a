package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/ui/diffview"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type proposalPage struct {
	*deployv1.Proposal
	Placement, PlacementOrigin string
	ShownVersion, VersionNote  string
	Vars                       []varRow
	Diffs                      diffview.Diffs
	Ending                     *ending

	MayApprove, MayReject, MayWithdraw, MayReview bool
	Signing                                       *signingOffer
	// WhyNot says why the visitor has no vote on a pending proposal.
	WhyNot   string
	Approval approvalOffer
	// AgainLink leads to the plan for proposing it anew, if the visitor can.
	AgainLink string
}

type varRow struct {
	*deployv1.VarChange
	Value, From string
}

func (c *console) getProposal(v *visit, id string, brief bool) (*deployv1.Proposal, error) {
	res, err := c.api.Proposals.GetProposal(v.ctx, &deployv1.GetProposalRequest{Id: text.Storable(id, 40), Brief: brief})
	return res.GetProposal(), err
}

// reviewPage has what is the same for every visitor.
func reviewPage(p *deployv1.Proposal) proposalPage {
	page := unfoldedPage(p)
	page.Diffs.Fold()
	return page
}

func unfoldedPage(p *deployv1.Proposal) proposalPage {
	page, texts := proposalPage{Proposal: p}, p.GetReview().GetTaskTexts()
	if p.GetReview().GetNothingToDo() {
		texts = nil
	}
	page.Diffs = diffview.Show(p, p.GetReview().GetFiles(), texts)
	page.Placement, page.PlacementOrigin = present.Placement(p.GetReview())
	page.ShownVersion, page.VersionNote = present.Version(p)
	for _, change := range p.GetReview().GetVars() {
		value, from := present.Var(change)
		page.Vars = append(page.Vars, varRow{change, value, from})
	}
	return page
}

func (c *console) proposal(v *visit) error {
	c.follow(v, v.r.PathValue("id"), "proposal,rollout")
	p, err := c.getProposal(v, v.r.PathValue("id"), false)
	if err != nil {
		return err
	}
	v.Org = p.GetOrg()
	page := unfoldedPage(p)
	if v.Param("unfold") == "" {
		page.Diffs.Fold()
	}
	if page.Ending, err = c.loadEnding(v, p); err != nil {
		return err
	}
	decisions, err := c.loadDecisions(v, p)
	if err != nil {
		return err
	}
	page.MayReview, page.AgainLink = len(decisions.GetReview()) > 0, againLink(v, p)
	// People vote on a member's train, and end that.
	if p.GetTrainId() == "" {
		page.offerVotes(v, decisions)
	} else if !present.IsOpen(p) {
		page.Signing = offerSigning(v, p.GetId(), nil, p)
	}
	return v.render("proposal", p.GetProject()+" "+p.GetId(), page)
}

// loadDecisions asks only while there is something to decide, since the answer for a failed rollout may wait for git.
func (c *console) loadDecisions(v *visit, p *deployv1.Proposal) (*deployv1.Decisions, error) {
	if !present.IsOpen(p) && (p.GetException() == 0 || p.GetReviewedBy() != "") {
		return nil, nil
	}
	res, err := c.api.Proposals.GetSteering(v.ctx, &deployv1.GetSteeringRequest{Id: p.GetId()})
	return res.GetDecisions(), err
}

func (page *proposalPage) offerVotes(v *visit, d *deployv1.Decisions) {
	p := page.Proposal
	me, mayVote := v.Me.GetUser(), len(d.GetApprove()) > 0
	isOwn := me == p.GetRequester()
	// Its requester needs only one way to end it.
	page.MayReject, page.MayWithdraw = d.GetReject() && !isOwn, d.GetWithdraw()
	page.Signing, page.Approval = offerSigning(v, p.GetId(), d.GetApprove(), p), offerApproval(p, v.Now())
	if !mayVote && p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING {
		page.WhyNot = whyNoVote(isOwn, slices.Contains(p.GetApprovers(), me), d.GetApprovalRefusal(), "this project")
	}
	page.MayApprove = mayVote && page.Signing == nil && !p.GetUnsignable()
}

// HasForm reports whether the visitor can decide anything.
func (page proposalPage) HasForm() bool {
	return page.MayApprove || page.MayReject || page.MayWithdraw || page.MayReview || page.Signing.HasButton()
}

func whyNoVote(isOwn, hasVoted bool, refusal *deployv1.Objection, projects string) string {
	switch {
	case isOwn:
		return "You requested this, so someone else must approve it."
	case hasVoted:
		return "You have approved this."
	case fault.Reason(refusal.GetReason()) == fault.PermissionDenied:
		return "You do not have the approver role on " + projects + "."
	case refusal != nil:
		return "Your vote would be refused: " + refusal.GetMessage() + "."
	}
	return "Under the policy, your vote would not help this one."
}
