package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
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
	page.MayReview, page.AgainLink = mayReview(v, p), againLink(v, p)
	// People vote on a member's train, and end that.
	if p.GetTrainId() == "" {
		page.offerVotes(v)
	} else if !present.IsOpen(p) {
		page.Signing = offerSigning(v, p.GetId(), p)
	}
	return v.render("proposal", p.GetProject()+" "+p.GetId(), page)
}

func (page *proposalPage) offerVotes(v *visit) {
	p := page.Proposal
	me, open := v.Me.GetUser(), present.IsOpen(p)
	isApprover, isOwn := v.hasRole(policy.Approver, p.GetOrg(), p.GetProject()), me == p.GetRequester()
	page.MayApprove, page.MayReject = slices.Contains(p.GetEligibleApprovers(), me), open && isApprover && !isOwn
	page.MayWithdraw = open && (isOwn || v.hasRole(policy.Admin, p.GetOrg(), p.GetProject()))
	page.Signing, page.Approval = offerSigning(v, p.GetId(), p), offerApproval(p, v.Now())
	if !page.MayApprove && p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING {
		page.WhyNot = whyNoVote(isOwn, slices.Contains(p.GetApprovers(), me), isApprover, "this project")
	}
	page.MayApprove = page.MayApprove && page.Signing == nil && !p.GetUnsignable()
}

// HasForm reports whether the visitor can decide anything.
func (page proposalPage) HasForm() bool {
	return page.MayApprove || page.MayReject || page.MayWithdraw || page.MayReview || page.Signing.HasButton()
}

func whyNoVote(isOwn, hasVoted, isApprover bool, projects string) string {
	switch {
	case isOwn:
		return "You requested this, so someone else must approve it."
	case hasVoted:
		return "You have approved this."
	case !isApprover:
		return "You do not have the approver role on " + projects + "."
	}
	return "Under the policy, your vote would not help this one."
}
