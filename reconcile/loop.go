package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/store"
)

const (
	pruneInterval                     = time.Hour
	upkeepInterval, maxUpkeepInterval = 2 * time.Second, 10 * time.Second
	// A rollout in which nothing stands out is still read in full now and then,
	// for its deadlines and its nodes' states.
	rereadInterval, rereadIntervalPerRun = 500 * time.Millisecond, 500 * time.Microsecond
)

// Lead advances rollouts, starts catch-ups and repairs, and prunes what nothing needs, until ctx ends. It is
// a duty of the leader. It decides from the tables alone, so a new leader carries on wherever the last one stopped.
func (s *Service) Lead(ctx context.Context) {
	var duties sync.WaitGroup
	defer duties.Wait()
	duties.Go(func() {
		wake.Every(ctx, upkeepInterval, s.runUpkeep, func(err error) {
			s.log.Warn("cannot start catch-ups and repairs", "error", err)
		})
	})
	duties.Go(func() {
		wake.Every(ctx, pruneInterval, s.prune, func(err error) {
			s.log.Warn("cannot prune the database", "error", err)
		})
	})
	duties.Go(func() {
		wake.Every(ctx, upkeepInterval, s.endProposalsWithOldPeers, func(err error) {
			s.log.Warn("cannot check the peers of open proposals", "error", err)
		})
	})
	l := loop{Service: s}
	wake.Loop(ctx, s.store.Changed, time.Second, l.pass, func(err error) {
		s.log.Warn("cannot advance rollouts", "error", err)
	})
}

// runUpkeep rests afterwards, to bound the share of time that goes to looking over large fleets.
func (s *Service) runUpkeep(ctx context.Context) error {
	began := time.Now()
	err := s.startDueUpkeep(ctx)
	wake.Wait(ctx, nil, min(20*time.Since(began), maxUpkeepInterval)-upkeepInterval)
	return err
}

// prune does not lock the term. Any server may do it, and a long one must not keep a new leader waiting.
func (s *Service) prune(ctx context.Context) error {
	err := s.store.Write(ctx, func(tx *store.Tx) error { return tx.Prune(ctx, int64(s.keepReleases)) })
	for deleted := int64(1); deleted > 0 && err == nil; {
		deleted, err = s.store.Autocommit().PruneOutput(ctx, s.keepOutput.Seconds())
	}
	return errors.Join(err, s.store.PruneRows(ctx))
}

// loop is woken by every commit, and a large wave has hundreds.
// So it reads a rollout's runs only when their outline changes.
type loop struct {
	*Service
	seen map[int64]lastSeen
}

// lastSeen is a rollout's outline when it was last read in full,
// and when that is next done even if that stays the same.
type lastSeen struct {
	outline db.UnendedRolloutsRow
	again   time.Time
}

func (l *loop) pass(ctx context.Context) error {
	outlines, err := l.store.Read().UnendedRollouts(ctx)
	if err != nil || len(outlines) == 0 {
		return err
	}
	// Rows that lack the lost history would have a run skipped, or rolled back, that a node has carried out.
	if err := admission.RefuseIfDiverged(ctx, l.store.Read()); err != nil {
		return err
	}
	leader, err := l.fleet.Leader(ctx)
	if err != nil {
		return err
	}
	// Slots that have come free go first to those that have waited longest.
	view, err := panics.CatchValue(func() (fleet.View, error) { return l.allocateIfNeeded(ctx) })
	failures, before := []error{err}, l.seen
	l.seen = make(map[int64]lastSeen, len(outlines))
	for _, outline := range outlines {
		last := before[outline.Rollout.ID]
		if last.outline != outline || time.Now().After(last.again) {
			// Between two waves there is always something to decide.
			sure := last.outline != outline && !outline.Busy
			runs, err := panics.CatchValue(func() (int, error) {
				return l.advanceIfNeeded(ctx, store.RolloutOf(outline.Rollout), leader.Term, view, sure)
			})
			last = lastSeen{outline, time.Now().Add(rereadInterval + time.Duration(runs)*rereadIntervalPerRun)}
			if err != nil {
				failures, last = append(failures, err), lastSeen{}
			}
		}
		l.seen[outline.Rollout.ID] = last
	}
	return errors.Join(failures...)
}

// advanceIfNeeded advances a rollout. Unless that is sure to be needed, it first looks without locks,
// and returns how many runs that read.
func (s *Service) advanceIfNeeded(
	ctx context.Context, r rollout.Rollout, term int64, view fleet.View, sure bool,
) (runs int, err error) {
	if r.IsUnplanned() {
		view = s.fleet.View(ctx)
	} else if !sure {
		p, err := s.progress(ctx, s.store.Read(), r, term)
		if runs = len(p.Runs); err != nil || p.IsIdle() {
			return runs, err
		}
	}
	return runs, s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error {
		return s.advance(ctx, tx, term, r, view)
	})
}
