package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/store"
)

func (s *Service) progress(ctx context.Context, q db.Reader, r rollout.Rollout, term int64) (rollout.Progress, error) {
	runs, err := store.LoadRuns(ctx, q, r.ID)
	if err != nil {
		return rollout.Progress{}, err
	}
	p := rollout.Progress{Rollout: r, Runs: runs, Term: term, NodeTimeout: s.fleet.NodeTimeout()}
	if p.HoldsTrain, err = holdsTrain(ctx, q, r); err != nil {
		return p, err
	}
	if slices.ContainsFunc(runs, rollout.Run.IsWaiting) {
		turnstiles, err := store.LoadTurnstiles(ctx, q, r.ID)
		if err != nil {
			return p, err
		}
		p.Turnstile = turnstiles[r.ID]
	}
	p.Now, err = q.Now(ctx)
	return p, err
}

// lockRollout locks a rollout with all that is above it, and its runs. It returns the rollout as it then is.
func lockRollout(
	ctx context.Context, tx *store.Tx, r rollout.Rollout,
) (p store.Proposal, _ rollout.Rollout, err error) {
	if p.Project, err = tx.LockProject(ctx, r.ProjectID); err != nil {
		return p, r, err
	}
	if p.Proposal, err = tx.LockProposal(ctx, r.ProposalID); err != nil {
		return p, r, err
	}
	if err := tx.LockAllocation(ctx); err != nil {
		return p, r, err
	}
	row, err := tx.LockRollout(ctx, r.ID)
	if err != nil {
		return p, r, err
	}
	return p, store.RolloutOf(row), tx.LockActiveRuns(ctx, r.ID)
}

// advance decides a rollout's next steps under lock, and records them.
func (s *Service) advance(ctx context.Context, tx *store.Tx, term int64, r rollout.Rollout, view fleet.View) error {
	proposal, r, err := lockRollout(ctx, tx, r)
	if err != nil || r.EndedAt != nil {
		return err
	}
	if r.State == rollout.Paused && !proposal.Proposal.Kind.IsOperation() {
		// It can fail while it is paused, and its rollback must wait for an operation that has begun meanwhile.
		if line, err := store.LoadOccupants(ctx, tx, r.ProjectID); err != nil || line.HoldsResume() != nil {
			return err
		}
	}
	if r.IsUnplanned() {
		r.Term = term
		planned, err := s.planAsked(ctx, tx, proposal, r, view)
		if err != nil {
			return err
		}
		if err := tx.UpdateRollout(ctx, r); err != nil {
			return err
		}
		if !planned {
			r.State, r.Detail = rollout.Succeeded, "nothing to do: every node has since reported success"
			return finish(ctx, tx, term, proposal, r)
		}
	}
	p, err := s.progress(ctx, tx, r, term)
	if err != nil {
		return err
	}
	if err := tx.PlanFor(ctx, len(p.Runs)); err != nil {
		return err
	}
	return s.takeSteps(ctx, tx, proposal, p, view)
}

func (s *Service) takeSteps(
	ctx context.Context, tx *store.Tx, proposal store.Proposal, p rollout.Progress, view fleet.View,
) error {
	next := p.Next()
	if err := tx.FinishRuns(ctx, ledger.Reconciler, next.End...); err != nil {
		return err
	}
	if err := tx.Offer(ctx, p.Term, next.Reoffer); err != nil {
		return err
	}
	if len(next.DeferredStops) > 0 {
		if err := tx.SetDesiredState(ctx, p.Rollout.ProjectID, id.Strings(next.DeferredStops)); err != nil {
			return err
		}
	}
	switch r := next.Rollout; {
	case r.NeedsRollback():
		return s.rollBack(ctx, tx, p.Term, proposal, r)
	case r.State.IsFinal():
		return finish(ctx, tx, p.Term, proposal, r)
	case r != p.Rollout:
		if r.State == rollout.Paused {
			receipt := ledger.Receipt{
				Kind: ledger.RolloutPaused, Actor: ledger.Reconciler, Summary: "paused: " + r.Detail,
			}
			tx.RecordRollout(proposal, r, p.Term, receipt)
		}
		if err := tx.UpdateRollout(ctx, r); err != nil {
			return err
		}
	}
	if len(next.Wave) == 0 {
		return nil
	}
	return openWave(ctx, tx, proposal, p, next.Wave, view, tx.OpenWave)
}

// finish ends a rollout that no rollback follows, and names the nodes that are left out of service.
func finish(ctx context.Context, tx *store.Tx, term int64, p store.Proposal, r rollout.Rollout) error {
	drained, err := tx.DrainedNodes(ctx, r.ProjectID)
	if err != nil {
		return err
	}
	if len(drained) > 0 && (p.Proposal.Kind.ChangesDesiredState() || p.Proposal.Kind == revision.Restart) {
		r.Detail += "; STILL DRAINED: " + text.List(drained)
	}
	return recordEnd(ctx, tx, term, p, r)
}

// recordEnd ends a rollout in the state, and with the detail, that it has been given.
func recordEnd(ctx context.Context, tx *store.Tx, term int64, p store.Proposal, r rollout.Rollout) error {
	tx.RecordRollout(p, r, term, ledger.Receipt{
		Kind: r.State.ReceiptKind(), Actor: ledger.Reconciler, Summary: r.Detail,
	})
	return endRollout(ctx, tx, r, r.State, r.Detail)
}

func endRollout(ctx context.Context, tx *store.Tx, r rollout.Rollout, state rollout.State, detail string) error {
	switch ended, err := tx.EndRollout(ctx, r.ID, state, detail); {
	case err != nil:
		return err
	case r.Cause == policy.Repair:
		return tx.RestoreUntouched(ctx, r.ID) // those have drifted still
	case r.Cause == policy.Rollback:
		return tx.RestoreOwed(ctx, r.ID)
	case state == rollout.Succeeded && r.Cause.IsTry() && !ended.DryRun:
		return tx.NoteSuccess(ctx, r.ProposalID)
	}
	return nil
}

// openWave commits the wave's desired state and its receipt together with the runs that nodes will hear of.
func openWave(
	ctx context.Context, tx *store.Tx, proposal store.Proposal, p rollout.Progress, wave []rollout.Run, view fleet.View,
	save func(ctx context.Context, p rollout.Progress, wave []rollout.Run, hasSlot map[id.Run]bool) error,
) error {
	first, last, nodes := wave[0], p.Runs[len(p.Runs)-1], rollout.NodeNames(wave)
	summary := fmt.Sprintf("wave %d of %d: %s on %s", first.Wave, last.Wave, first.Call(), text.List(nodes))
	if first.Action == revision.ActionBefore {
		summary = "the before tasks, on " + nodes[0]
	}
	receipt := ledger.Receipt{Kind: ledger.RolloutWave, Actor: ledger.Reconciler, Nodes: nodes, Summary: summary}
	tx.RecordRollout(proposal, p.Rollout, p.Term, receipt)

	allocated, err := allocateRuns(ctx, tx, p.Term, view, p.Rollout.Claims(wave, proposal.Train() != "")...)
	if err != nil {
		return err
	}
	if err := save(ctx, p, wave, allocated); err != nil {
		return err
	}
	for _, r := range wave {
		delete(allocated, r.ID)
	}
	return tx.Offer(ctx, p.Term, text.Keys(allocated))
}
