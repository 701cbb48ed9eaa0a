package console

import (
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type restartPage struct {
	operationsPage
	Node, Service picker
	Offer         operationOffer
}

func (c *console) askToRestart(v *visit) error {
	shared, err := c.loadOperations(v)
	if err != nil {
		return err
	}
	installed := shared.Installed
	return v.render("restart", "Restart "+shared.Head.GetProject().GetName(), restartPage{
		shared, nodePicker(v.Param("node"), installed.GetNodes(), "All nodes"), servicePicker(v, installed.GetServices()),
		offerOf(installed.GetRestart()),
	})
}

func (c *console) restart(v *visit) (withProposal, error) {
	return c.api.Proposals.Restart(v.ctx, &deployv1.RestartRequest{
		Org: v.Org, Project: text.Storable(v.r.PathValue("name"), 100), Service: v.Param("service"), Nodes: namedNodes(v),
		Message: v.Param("message"), PlanDigest: v.Param("plan"), IdempotencyKey: v.Param("key"),
	})
}
