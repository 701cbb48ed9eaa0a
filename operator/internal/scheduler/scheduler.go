// Package scheduler is the leader's duty of running runbooks when they are due, and of saying when that goes wrong.
// It decides from the tables alone, so a new leader carries on wherever the last one stopped.
package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/store"
)

// DueRun is a runbook's run that has been prepared.
type DueRun interface {
	// Open puts it before the gate. If that fails, the transaction must be rolled back.
	Open(context.Context, *store.Tx) (store.Proposal, error)
}

// Service runs the schedules.
type Service struct {
	Store *store.Store
	Fleet *fleet.Fleet
	// Prepare resolves a run of a runbook, with the inputs' defaults.
	Prepare func(ctx context.Context, project db.Project, runbook string, due time.Time) (DueRun, error)
	Now     func() time.Time
	Log     *slog.Logger
}

// Lead looks at the clock each second, until ctx ends. While nothing happens, a look is two small reads.
func (s *Service) Lead(ctx context.Context) {
	var seen int64
	since := s.Now()
	wake.Every(ctx, time.Second, func(ctx context.Context) error {
		now := s.Now()
		receipts, err := s.Store.Read().ReceiptCount(ctx)
		if err != nil {
			return err
		}
		// No project's failure keeps another's schedule from its turn.
		var failures []error
		// Whatever deploys an app or ends a run leaves a receipt.
		if receipts != seen {
			failures = append(failures, s.followDeploys(ctx, now), s.followRuns(ctx, now), s.noteRecoveries(ctx))
			if errors.Join(failures...) == nil {
				seen = receipts
			}
		}
		return errors.Join(append(failures, s.startDue(ctx, now, since))...)
	}, func(err error) { s.Log.Warn("cannot run schedules", "error", err) })
}

// each gives every row its turn, whatever comes of the others.
func each[Row any](rows []Row, do func(Row) error) error {
	var failures []error
	for _, row := range rows {
		failures = append(failures, panics.Catch(func() error { return do(row) }))
	}
	return errors.Join(failures...)
}

// change runs a transaction in the leader's term, with the project locked and as it then is.
func (s *Service) change(ctx context.Context, project db.Project, do func(*store.Tx, db.Project) error) error {
	return s.Fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		if _, err := tx.LockSettings(ctx, project.Org); err != nil {
			return err
		}
		locked, err := tx.LockProject(ctx, project.ID)
		if err != nil {
			return err
		}
		return do(tx, locked)
	})
}
