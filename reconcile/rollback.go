package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/store"
)

// rollBack ends a failed rollout and starts what undoes it, in one transaction, so that nothing can come between them.
func (s *Service) rollBack(
	ctx context.Context, tx *store.Tx, term int64, p store.Proposal, failed rollout.Rollout,
) error {
	if p.Project.InDoubt {
		failed.Detail += "; it is not rolled back, since a restored database cannot tell what the nodes ran before"
		return finish(ctx, tx, term, p, failed)
	}
	if failed.Cause.IsTry() {
		if err := retractTry(ctx, tx, failed); err != nil {
			return err
		}
	}
	back, err := planRollback(ctx, tx, p, failed)
	if err != nil {
		return err
	}
	words := rollout.DescribeRollback(back, failed.Cause.IsTry() && p.Project.BaseSequence == 1)
	failed.Detail += "; " + words
	if failed.Cause.IsTry() {
		before, err := store.LoadBeforeRuns(ctx, tx, p.Proposal.ID)
		if err != nil {
			return err
		}
		failed.Detail += rollout.DescribeNotUndone(before)
	}
	if len(back) == 0 {
		return finish(ctx, tx, term, p, failed)
	}
	// Which nodes stay drained is for the rollback to say.
	if err := recordEnd(ctx, tx, term, p, failed); err != nil {
		return err
	}
	return s.start(ctx, tx, term, p, policy.Rollback, failed.RollbackPace(), back, words)
}

// retractTry takes back the desired state of the nodes that a failed try did not change,
// and the vars and placement that it would have handed on.
func retractTry(ctx context.Context, tx *store.Tx, failed rollout.Rollout) error {
	if err := tx.RestoreUntouched(ctx, failed.ID); err != nil {
		return err
	}
	good, err := tx.LastSucceeded(ctx, failed.ProjectID)
	if store.IsMissing(err) {
		good.CarriedVars, err = db.StringMap{}, nil
	}
	if err != nil {
		return err
	}
	return tx.Carry(ctx, failed.ProjectID, good.CarriedVars, good.CarriedPlacement)
}

// planRollback returns what undoes a failed rollout. Until a proposal has succeeded, that covers all of its tries.
func planRollback(
	ctx context.Context, q db.Reader, p store.Proposal, failed rollout.Rollout,
) ([]rollout.Assignment, error) {
	since := failed.Generation
	if failed.Cause.IsTry() && p.Proposal.SucceededAt == nil {
		tries, err := store.LoadTries(ctx, q, p.Proposal.ID)
		if err != nil {
			return nil, err
		}
		since = tries[0].Generation
	}
	touched, ranBefore, err := store.LoadUndo(ctx, q, p.Project.ID, since)
	if err != nil {
		return nil, err
	}
	return rollout.Undo(failed.Cause, touched, ranBefore), nil
}

// planFinish gives a rollback the runs that the one before it has left.
func planFinish(ctx context.Context, tx *store.Tx, r rollout.Rollout) (planned bool, err error) {
	tries, err := store.LoadTries(ctx, tx, r.ProposalID)
	if err != nil {
		return false, err
	}
	earlier := slices.DeleteFunc(tries, func(other rollout.Rollout) bool { return other.ID >= r.ID })
	way, err := store.LoadWayBack(ctx, tx, earlier[len(earlier)-1])
	if err != nil || len(way.Owed()) == 0 {
		return false, err
	}
	return true, tx.AddRuns(ctx, r, way.Plan())
}
