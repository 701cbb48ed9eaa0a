package console

import (
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type proposalsPage struct {
	*deployv1.ListProposalsResponse
	GateStates, RolloutStates []string
}

func (c *console) proposals(v *visit) error {
	c.follow(v, "", "proposal,rollout")
	page := proposalsPage{GateStates: wire.Words[deployv1.ProposalState](), RolloutStates: wire.Words[deployv1.RolloutState]()}
	req := &deployv1.ListProposalsRequest{
		Org: v.Org, Project: v.Param("project"), Scheduled: v.Param("scheduled") != "", PageToken: v.Param("page"),
	}
	if state := v.Param("state"); state != "" {
		if err := wire.SelectStates(req, state); err != nil {
			v.Problem, v.Live = fault.From(err), nil
			return v.render("proposals", "Proposals", page)
		}
	}
	var err error
	if page.ListProposalsResponse, err = c.api.Proposals.ListProposals(v.ctx, req); err != nil {
		return err
	}
	return v.render("proposals", "Proposals", page)
}
