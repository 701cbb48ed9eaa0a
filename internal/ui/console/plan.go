package console

import (
	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type planPage struct {
	proposalPage
	Standing string
	// MovedFrom is the commit that the link was made for, if its ref is now at another.
	MovedFrom string
}

// plan makes the plan anew for each visit, since none is stored.
func (c *console) plan(v *visit) error {
	intent := &deployv1.ReconcileIntent{
		Org: v.Org, Project: v.r.PathValue("name"), Ref: v.Param("ref"), Version: v.Param("version"),
		From: v.Param("from"), Current: v.Param("current") == "true",
	}
	res, err := c.api.Plans.Plan(v.ctx, &deployv1.PlanRequest{Intent: intent})
	if err != nil {
		return err
	}
	plan := res.GetPlan()
	page := planPage{proposalPage: reviewPage(present.AsProposal(plan)), Standing: present.Standing(plan)}
	if linked := v.Param("commit"); linked != plan.GetCommit() {
		page.MovedFrom = linked
	}
	return v.render("plan", "Plan for "+intent.GetProject(), page)
}
