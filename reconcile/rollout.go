package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wake"
	"github.com/countersign-deploy/countersign/store"
)

const (
	pruneInterval  = time.Hour
	upkeepInterval = 2 * time.Second
)

// Lead advances rollouts, starts catch-ups and repairs, and prunes old releases and output, until ctx ends. It is
// a duty of the leader. It keeps nothing in memory, so a new leader carries on wherever the last one stopped.
func (s *Service) Lead(ctx context.Context) {
	var chores sync.WaitGroup
	defer chores.Wait()
	chores.Go(func() {
		wake.Every(ctx, upkeepInterval, s.keepUp, func(err error) { s.log.Warn("cannot start catch-ups and repairs", "error", err) })
	})
	chores.Go(func() {
		wake.Every(ctx, pruneInterval, s.prune, func(err error) { s.log.Warn("cannot prune old releases and output", "error", err) })
	})
	wake.Loop(ctx, s.store.Changed, time.Second, s.advanceAll,
		func(err error) { s.log.Warn("cannot advance rollouts", "error", err) })
}

// prune does not hold the term. Any server may do it, and a long one must not keep a new leader waiting.
func (s *Service) prune(ctx context.Context) error {
	err := s.store.Write(ctx, func(tx *store.Tx) error { return tx.Prune(ctx, int64(s.keepReleases)) })
	for deleted := int64(1); deleted > 0 && err == nil; {
		deleted, err = s.store.Read().PruneOutput(ctx, s.keepOutput.Seconds())
	}
	return err
}

func (s *Service) advanceAll(ctx context.Context) error {
	active, err := s.store.Read().UnendedRollouts(ctx)
	if err != nil || len(active) == 0 {
		return err
	}
	leader, err := s.fleet.Leader(ctx)
	if err != nil {
		return err
	}
	// Slots that have come free go first to those that have waited longest.
	view, err := s.allocateIfNeeded(ctx)
	failures := []error{err}
	for _, rollout := range active {
		// A look without locks, since most passes find nothing to do.
		p, err := s.progress(ctx, s.store.Read(), rollout, leader.Term)
		if len(p.runs) == 0 {
			view = s.fleet.View(ctx)
		}
		if err == nil && (len(p.runs) == 0 || !p.isIdle(p.next())) {
			err = s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error { return s.advance(ctx, tx, term, rollout, view) })
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (s *Service) progress(ctx context.Context, q *db.Queries, rollout db.Rollout, term int64) (progress, error) {
	p := progress{rollout: rollout, term: term, patience: s.fleet.NodeTimeout()}
	var err error
	if p.runs, err = q.ListRuns(ctx, rollout.ID); err == nil {
		p.now, err = q.Now(ctx)
	}
	return p, err
}

// hold locks a rollout with all that is above it, and its runs.
func hold(ctx context.Context, tx *store.Tx, rollout db.Rollout) (p store.Proposal, held db.Rollout, err error) {
	if p.Project, err = tx.LockProject(ctx, rollout.ProjectID); err != nil {
		return p, held, err
	}
	if p.Proposal, err = tx.LockProposal(ctx, rollout.ProposalID); err != nil {
		return p, held, err
	}
	if err := tx.LockAllocation(ctx); err != nil {
		return p, held, err
	}
	if held, err = tx.LockRollout(ctx, rollout.ID); err != nil {
		return p, held, err
	}
	return p, held, tx.LockActiveRuns(ctx, rollout.ID)
}

// advance decides a rollout's next steps under lock, and records them.
func (s *Service) advance(ctx context.Context, tx *store.Tx, term int64, rollout db.Rollout, view fleet.View) error {
	proposal, rollout, err := hold(ctx, tx, rollout)
	if err != nil || rollout.EndedAt != nil {
		return err
	}
	if isUnplanned := rollout.Term == 0; isUnplanned {
		rollout.Term = term
		planned, err := s.planRetry(ctx, tx, proposal, rollout, view)
		if err := cmp.Or(err, tx.UpdateRollout(ctx, rollout)); err != nil {
			return err
		} else if !planned {
			rollout.State, rollout.Detail = db.RolloutStateSucceeded, "nothing to do: every node has since reported success"
			return finish(ctx, tx, term, proposal, rollout)
		}
	}
	p, err := s.progress(ctx, tx.Queries, rollout, term)
	if err != nil {
		return err
	}
	next := p.next()
	if err := endRuns(ctx, tx, next.end); err != nil {
		return err
	}
	if len(next.restamp) > 0 {
		tx.Nudge()
		if err := tx.OfferRuns(ctx, term, id.Strings(next.restamp)); err != nil {
			return err
		}
	}
	switch rollsBack := next.rollout.State == db.RolloutStateFailed && rollout.Pace.OnFailure == task.RollBack; {
	case rollsBack && proposal.Project.InDoubt:
		next.rollout.Detail += "; it is not rolled back, since a restored database cannot tell what the nodes ran before"
		return finish(ctx, tx, term, proposal, next.rollout)
	case rollsBack:
		return s.rollBack(ctx, tx, term, proposal, next.rollout)
	case next.ends():
		if len(next.heldBack) > 0 {
			err = tx.SetDesiredState(ctx, rollout.ProjectID, id.Strings(next.heldBack))
		}
		return cmp.Or(err, finish(ctx, tx, term, proposal, next.rollout))
	case next.rollout.State == db.RolloutStatePaused && next.rollout != rollout:
		tx.RecordRollout(proposal, rollout, term, ledger.Receipt{Kind: ledger.RolloutPaused, Actor: ledger.Reconciler, Summary: "paused: " + next.rollout.Detail})
	}
	if next.rollout != rollout {
		err = tx.UpdateRollout(ctx, next.rollout)
	}
	if err != nil || len(next.wave) == 0 {
		return err
	}
	if err := openWave(ctx, tx, proposal, p, next.wave); err != nil {
		return err
	}
	return allocateRuns(ctx, tx, term, view)
}

// finish ends a rollout in the state, and with the detail, that it has been given.
func finish(ctx context.Context, tx *store.Tx, term int64, p store.Proposal, r db.Rollout) error {
	tx.RecordRollout(p, r, term, ledger.Receipt{Kind: rolloutEndings[r.State], Actor: ledger.Reconciler, Summary: r.Detail})
	return endRollout(ctx, tx, r, r.State, r.Detail)
}

func endRollout(ctx context.Context, tx *store.Tx, r db.Rollout, state db.RolloutState, detail string) error {
	switch ended, err := tx.EndRollout(ctx, r.ID, state, detail); {
	case err != nil:
		return err
	case r.Cause == policy.Repair:
		return tx.RestoreUntouched(ctx, r.ID) // those have drifted still
	case r.Cause == policy.Rollback:
		return tx.RestoreOwed(ctx, r.ID)
	case state == db.RolloutStateSucceeded && r.Cause.IsTry() && !ended.DryRun:
		return tx.NoteSuccess(ctx, r.ProposalID)
	}
	return nil
}

var rolloutEndings = map[db.RolloutState]ledger.Kind{
	db.RolloutStateSucceeded: ledger.RolloutSucceeded,
	db.RolloutStateFailed:    ledger.RolloutFailed,
	db.RolloutStateCanceled:  ledger.RolloutCanceled,
}

func endRuns(ctx context.Context, tx *store.Tx, endings []ending) error {
	if len(endings) == 0 {
		return nil
	}
	ids := make([]id.Run, len(endings))
	for i, e := range endings {
		ids[i] = e.run
	}
	runs, err := tx.HoldRuns(ctx, ids...)
	if err != nil {
		return err
	}
	for _, e := range endings {
		if err := tx.FinishRun(ctx, ledger.Reconciler, runs[e.run], e.state, "", e.detail); err != nil {
			return err
		}
	}
	return nil
}

// openWave commits the wave's desired state and its receipt together with the runs that nodes will hear of.
func openWave(ctx context.Context, tx *store.Tx, proposal store.Proposal, p progress, wave []db.ListRunsRow) error {
	var runs []string
	for _, r := range wave {
		runs = append(runs, string(r.Run.ID))
	}
	first, last, nodes := wave[0].Run, p.runs[len(p.runs)-1].Run, nodesOf(wave)
	summary := fmt.Sprintf("wave %d of %d: %s on %s", first.Wave, last.Wave, first.Action, text.List(nodes))
	if first.Action == revision.ActionBefore {
		summary = "the before tasks, on " + nodes[0]
	}
	tx.RecordRollout(proposal, p.rollout, p.term, ledger.Receipt{Kind: ledger.RolloutWave, Actor: ledger.Reconciler, Nodes: nodes, Summary: summary})
	if err := tx.SetDesiredState(ctx, p.rollout.ProjectID, runs); err != nil {
		return err
	}
	return tx.MakeRunsDue(ctx, runs)
}
