package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/store"
)

// launch gives a rollout that this transaction has made its runs, and takes its first steps. Mostly that only opens
// a wave, whose runs are then saved as due at once: writing each of a fleet's rows again would cost as much again.
func (s *Service) launch(
	ctx context.Context, tx *store.Tx, proposal store.Proposal, r rollout.Rollout, planned rollout.Plan, view fleet.View,
) error {
	if err := tx.LockAllocation(ctx); err != nil {
		return err
	}
	runs, err := tx.DraftRuns(ctx, r, planned)
	if err != nil {
		return err
	}
	p := rollout.Progress{Rollout: r, Runs: runs, Term: r.Term, Now: r.StartedAt, NodeTimeout: s.fleet.NodeTimeout()}
	next := p.Next()
	if !next.OnlyOpensWave() {
		if err := tx.SaveQueued(ctx, r, runs); err != nil {
			return err
		}
		return s.advance(ctx, tx, r.Term, r, view)
	}
	if next.Rollout != r {
		if err := tx.UpdateRollout(ctx, next.Rollout); err != nil {
			return err
		}
	}
	if err := tx.SaveQueued(ctx, r, runs[len(next.Wave):]); err != nil {
		return err
	}
	return openWave(ctx, tx, proposal, p, next.Wave, view, tx.SaveFirstWave)
}
