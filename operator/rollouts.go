package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a api) GetRollout(ctx context.Context, req *deployv1.GetRolloutRequest) (*deployv1.GetRolloutResponse, error) {
	res := new(deployv1.GetRolloutResponse)
	err := a.store.Snapshot(ctx, func(q db.Reader) error {
		p, err := call.CallerOf(ctx).FindProposal(ctx, q, req.GetId())
		if err != nil {
			return err
		}
		row, err := lookup.Rollout(ctx, q, p.Proposal.ID, req.GetRolloutId())
		if err != nil {
			return err
		}
		res.Rollout, err = reply.WholeRollout(ctx, q, p.Train(), row)
		return err
	})
	return res, err
}
