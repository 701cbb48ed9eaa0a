package reconcile

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wake"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// keptReleases is how many of a project's successful releases keep their content.
	keptReleases  = 10
	pruneInterval = time.Hour
)

// Lead advances rollouts and prunes old releases until ctx ends. It is a duty of the leader. It keeps
// nothing in memory, so a new leader carries on wherever the last one stopped.
func (s *Service) Lead(ctx context.Context) {
	var pruning sync.WaitGroup
	defer pruning.Wait()
	pruning.Go(func() {
		wake.Every(ctx, pruneInterval, s.prune, func(err error) { s.log.Warn("cannot prune old releases", "error", err) })
	})
	wake.Loop(ctx, s.store.Changed, time.Second, s.advanceAll,
		func(err error) { s.log.Warn("cannot advance rollouts", "error", err) })
}

// prune does not hold the term. Any server may do it, and a long one must not keep a new leader waiting.
func (s *Service) prune(ctx context.Context) error {
	return s.store.Write(ctx, func(tx *store.Tx) error { return tx.Prune(ctx, keptReleases) })
}

func (s *Service) advanceAll(ctx context.Context) error {
	active, err := s.store.Read().ActiveRollouts(ctx)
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
		if err == nil && !p.next().empty() {
			err = s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error { return s.advance(ctx, tx, term, rollout.ID, view) })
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

// advance decides a rollout's next steps under lock, and records them.
func (s *Service) advance(ctx context.Context, tx *store.Tx, term, rolloutID int64, view fleet.View) error {
	if err := tx.LockAllocation(ctx); err != nil {
		return err
	}
	rollout, err := tx.LockRollout(ctx, rolloutID)
	if err != nil || rollout.EndedAt != nil {
		return err
	}
	if err := tx.LockActiveRuns(ctx, rolloutID); err != nil {
		return err
	}
	p, err := s.progress(ctx, tx.Queries, rollout, term)
	if err != nil {
		return err
	}
	proposal, err := store.FindProposal(ctx, tx.Queries, rollout.ProposalID)
	if err != nil {
		return err
	}
	subject := proposal.Subject()
	subject.Fence = ledger.Fence{Term: term, Generation: rollout.Generation}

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
	if len(next.wave) > 0 {
		if err := openWave(ctx, tx, p, next.wave, subject); err != nil {
			return err
		}
		return allocateRuns(ctx, tx, term, view)
	}
	if next.verdict == "" {
		return nil
	}
	tx.Record(ledger.Receipt{Kind: rolloutEndings[next.verdict], Actor: ledger.Reconciler, Subject: subject, Summary: next.detail})
	return tx.EndRollout(ctx, rolloutID, next.verdict, next.detail)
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
func openWave(ctx context.Context, tx *store.Tx, p progress, wave []db.ListRunsRow, subject ledger.Subject) error {
	var runs, nodes []string
	for _, r := range wave {
		runs, nodes = append(runs, string(r.Run.ID)), append(nodes, nodeOf(r))
	}
	first, last := wave[0].Run, p.runs[len(p.runs)-1].Run
	tx.Record(ledger.Receipt{Kind: ledger.RolloutWave, Actor: ledger.Reconciler, Subject: subject, Nodes: nodes,
		Summary: fmt.Sprintf("wave %d of %d: %s on %s", first.Wave, last.Wave, first.Action, text.List(nodes))})
	if err := tx.SetDesiredState(ctx, p.rollout.ProjectID, runs); err != nil {
		return err
	}
	return tx.MakeRunsDue(ctx, runs)
}
