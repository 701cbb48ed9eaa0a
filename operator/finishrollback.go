package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// FinishRollback only records the rollout, as Retry does. The leader gives it its runs, under quorum.
func (a api) FinishRollback(
	ctx context.Context, req *deployv1.FinishRollbackRequest,
) (*deployv1.FinishRollbackResponse, error) {
	if err := call.CheckMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	proposal, err := a.steer(ctx, req, rollout.MoveFinishRollback, func(tx *store.Tx, s steering) error {
		nodes, err := s.checkFinish(ctx)
		if err != nil {
			return err
		}
		by, unfinished := s.caller.Actor(), s.tries[len(s.tries)-1]
		r, err := tx.StartRollout(ctx, by.Name, s.p, policy.Rollback, 0, unfinished.Pace)
		if err != nil {
			return err
		}
		summary := call.WithMessage("asked to finish the rollback on "+text.Count(nodes, "node"), req.GetMessage())
		tx.RecordRollout(s.p, r, 0, ledger.Receipt{Kind: ledger.RolloutStarted, Actor: by, Summary: summary})
		return nil
	})
	return &deployv1.FinishRollbackResponse{Proposal: proposal}, err
}

// checkFinish returns how many nodes have yet to go back.
func (s steering) checkFinish(ctx context.Context) (nodes int, err error) {
	unfinished, err := rollout.RollbackToFinish(s.tries, s.p.Proposal.SucceededAt != nil)
	if err != nil {
		return 0, err
	}
	way, err := store.LoadWayBack(ctx, s.q, unfinished)
	if err != nil {
		return 0, err
	}
	if err := way.Check(); err != nil {
		return 0, err
	}
	if _, err := lookup.ActiveProject(ctx, s.q, s.p.Project.Org, s.p.Project.Name); err != nil {
		return 0, err
	}
	return len(way.Owed()), admission.AdmitFinish(ctx, s.q, s.p)
}
