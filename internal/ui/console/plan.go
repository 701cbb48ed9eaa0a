package console

import (
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// shownPlan is a plan as a review, with the buttons that propose it.
type shownPlan struct {
	proposalPage
	Standing string
	// MovedFrom is the commit that a link was made for, if its ref is now at another.
	MovedFrom string
	Offer     proposeOffer
	// Key makes it one proposal, however often the form is sent.
	Key string
}

// plan is the page that pull requests link to. It makes the plan anew for each visit, since none is stored.
func (c *console) plan(v *visit) (err error) {
	page := requestPage{Form: requestForm{
		Kind: askPrepare, Ref: v.Param("ref"), Version: v.Param("version"),
		From: v.Param("from"), Current: v.Param("current") == "true",
	}}
	if page.Form.From != "" {
		page.Form.Kind = askPromote
	}
	if page.Head, err = c.loadProjectHead(v); err != nil {
		return err
	}
	if page.Plan, err = c.planRequest(v, page); err != nil {
		return err
	}
	if linked := v.Param("commit"); linked != page.Plan.GetCommit() {
		page.Plan.MovedFrom = linked
	}
	return v.render("plan", "Plan for "+page.Head.GetProject().GetName(), page)
}

func (c *console) planRequest(v *visit, page requestPage) (*shownPlan, error) {
	project := page.Head.GetProject()
	plan, err := c.askForPlan(v, project, page.Form)
	if err != nil {
		return nil, err
	}
	return &shownPlan{
		proposalPage: reviewPage(present.AsProposal(plan)), Standing: present.Standing(plan),
		Offer: offerToPropose(plan, project, page.Form.To), Key: id.NewSecret(),
	}, nil
}

func (c *console) askForPlan(v *visit, project *deployv1.Project, form requestForm) (*deployv1.Plan, error) {
	if form.Kind == askRollback {
		res, err := c.api.Plans.PlanRollback(v.ctx, &deployv1.PlanRollbackRequest{
			Org: project.GetOrg(), Project: project.GetName(), To: form.To, FreshData: form.freshData(),
		})
		return res.GetPlan(), err
	}
	intent, err := form.intent(project)
	if err != nil {
		return nil, err
	}
	res, err := c.api.Plans.Plan(v.ctx, &deployv1.PlanRequest{Intent: intent, PublicVars: form.Public, Again: form.Again})
	return res.GetPlan(), err
}
