package console

import (
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// operationsPage is what the pages for runbooks and for a restart share. Neither is live, so a button keeps its words.
type operationsPage struct {
	Head      projectHead
	Installed *deployv1.GetRunbooksResponse
	IsOnCall  bool
}

// operationOffer is the form that starts a runbook or a restart.
type operationOffer struct {
	*deployv1.OperationPlan
	// Key makes it start once, however often the form is sent.
	Key string
}

func offerOf(plan *deployv1.OperationPlan) operationOffer {
	return operationOffer{plan, id.NewSecret()}
}

// Where names the nodes in few enough words for a button.
func (o operationOffer) Where() string {
	var nodes []string
	for _, source := range o.GetSources() {
		nodes = append(nodes, source.GetNodes()...)
	}
	if len(nodes) > 2 {
		return text.Count(len(nodes), "node")
	}
	return text.List(nodes)
}

func (c *console) loadOperations(v *visit) (page operationsPage, err error) {
	if page.Head, err = c.loadProjectHead(v); err != nil {
		return page, err
	}
	project := page.Head.GetProject()
	page.IsOnCall = v.hasRole(policy.OnCallRole, project.GetOrg(), project.GetName())
	page.Installed, err = c.api.Proposals.GetRunbooks(v.ctx, &deployv1.GetRunbooksRequest{
		Org: v.Org, Project: project.GetName(), WithPlans: true,
		Nodes: namedNodes(v), Service: v.Param("service"), Runbook: v.Param("runbook"),
	})
	return page, err
}

// operating starts what a form asks for, and leads to its page. If that is refused, it shows the form as things now are.
func operating(start func(*visit) (withProposal, error), page func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		// The pickers are in the same form, so that a choice which was not sent yet cannot be passed over.
		if v.Param("action") == "show" {
			return page(v)
		}
		if v.Param("plan") == "" {
			v.Problem = fault.New(fault.InvalidArgument, "the form does not say what it showed, so nothing was started")
			return page(v)
		}
		res, err := start(v)
		if err != nil {
			v.Problem = fault.From(err)
			return page(v)
		}
		p := res.GetProposal()
		if !present.IsPreapproved(p) {
			return v.redirect("/proposals/" + p.GetId())
		}
		return v.redirect("/proposals/" + p.GetId() + "/rollout")
	}
}
