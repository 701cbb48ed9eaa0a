package reconcile

import (
	"context"
	"errors"
	"slices"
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
	pollInterval                      = time.Second
	pruneInterval                     = time.Hour
	upkeepInterval, maxUpkeepInterval = 2 * time.Second, 10 * time.Second
	// A rollout in which nothing stands out is still read in full now and then,
	// for its deadlines and its nodes' states.
	rereadInterval, rereadIntervalPerRun = 500 * time.Millisecond, 2 * time.Millisecond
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
	l := loop{Service: s, news: s.store.FollowRollouts(), seen: map[int64]lastSeen{}}
	wake.Loop(ctx, l.news.Next, pollInterval, l.pass, func(err error) {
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

// loop is woken by each commit that moves a rollout, and a large wave has hundreds.
// So it reads a rollout's runs only when their outline changes.
type loop struct {
	*Service
	news   *wake.Follower[int64]
	polled time.Time
	seen   map[int64]lastSeen
}

// lastSeen is a rollout's outline when it was last read in full,
// and when that is next done even if that stays the same.
type lastSeen struct {
	outline db.UnendedRolloutsRow
	again   time.Time
}

func (l *loop) pass(ctx context.Context) error {
	news := l.news.Take()
	if news.IsEmpty() || time.Since(l.polled) >= pollInterval {
		news.All, l.polled = true, time.Now()
	}
	outlines, err := l.store.Read().UnendedRollouts(ctx, news.All, news.Names)
	if err != nil {
		return err
	}
	if news.All {
		if l.forgetEnded(outlines); len(outlines) == 0 {
			return nil
		}
	}
	// Slots that have come free go first to those that have waited longest.
	view, err := panics.CatchValue(func() (fleet.View, error) { return l.allocateIfNeeded(ctx) })
	return errors.Join(err, l.advanceAll(ctx, slices.DeleteFunc(outlines, l.isAsLastSeen), view))
}

func (l *loop) forgetEnded(unended []db.UnendedRolloutsRow) {
	kept := make(map[int64]lastSeen, len(unended))
	for _, outline := range unended {
		kept[outline.Rollout.ID] = l.seen[outline.Rollout.ID]
	}
	l.seen = kept
}

func (l *loop) isAsLastSeen(outline db.UnendedRolloutsRow) bool {
	last := l.seen[outline.Rollout.ID]
	return last.outline == outline && time.Now().Before(last.again)
}

func (l *loop) advanceAll(ctx context.Context, outlines []db.UnendedRolloutsRow, view fleet.View) error {
	if len(outlines) == 0 {
		return nil
	}
	// Rows that lack the lost history would have a run skipped, or rolled back, that a node has carried out.
	if err := admission.RefuseIfDiverged(ctx, l.store.Read()); err != nil {
		return err
	}
	leader, err := l.fleet.Leader(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, outline := range outlines {
		r := store.RolloutOf(outline.Rollout)
		// Between two waves there is always something to decide.
		sure := l.seen[r.ID].outline != outline && !outline.Busy
		runs, err := panics.CatchValue(func() (int, error) { return l.advanceIfNeeded(ctx, r, leader.Term, view, sure) })
		l.seen[r.ID] = lastSeen{outline, time.Now().Add(rereadInterval + time.Duration(runs)*rereadIntervalPerRun)}
		if err != nil {
			failures = append(failures, err)
			delete(l.seen, r.ID)
		}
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
