package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/schedule"
	"github.com/countersign-deploy/countersign/store"
)

// followDeploys gives each project the schedules of its last successful deploy, and none once it is stopped or archived.
func (s *Service) followDeploys(ctx context.Context, now time.Time) error {
	outdated, err := s.Store.Read().OutdatedSchedules(ctx)
	if err != nil {
		return err
	}
	return each(outdated, func(row db.OutdatedSchedulesRow) error {
		wanted, err := s.schedulesOf(ctx, digest.Digest(row.Digest), now)
		if err != nil {
			return err
		}
		return s.change(ctx, row.Project, func(tx *store.Tx, project db.Project) error {
			if err := replaceSchedules(ctx, tx, project, wanted); err != nil {
				return err
			}
			return tx.SetScheduleSource(ctx, project.ID, row.ProposalID)
		})
	})
}

// schedulesOf starts each at now, so that a new schedule owes nothing for the past.
func (s *Service) schedulesOf(ctx context.Context, deployed digest.Digest, now time.Time) (all []db.PutScheduleParams, _ error) {
	if deployed == "" {
		return nil, nil
	}
	rev, err := s.Store.Revision(ctx, deployed)
	if err != nil {
		return nil, err
	}
	for name, book := range rev.Plan.Runbooks {
		if book.Schedule == nil {
			continue
		}
		times, err := schedule.Parse(*book.Schedule)
		if err != nil {
			return nil, fmt.Errorf("runbook %s of %s: %w", name, rev.Project, err)
		}
		all = append(all, db.PutScheduleParams{
			Runbook: name, Cron: book.Schedule.Cron, Zone: book.Schedule.Zone, AwaitedAt: times.Next(now), SetAt: now,
		})
	}
	return all, nil
}

func replaceSchedules(ctx context.Context, tx *store.Tx, project db.Project, wanted []db.PutScheduleParams) error {
	kept := []string{}
	for _, one := range wanted {
		one.ProjectID, kept = project.ID, append(kept, one.Runbook)
		if err := tx.PutSchedule(ctx, one); err != nil {
			return err
		}
	}
	ended, err := tx.DeleteOtherSchedules(ctx, project.ID, kept)
	for _, gone := range ended {
		// Whoever was told of its trouble would otherwise wait for ever.
		if gone.Trouble != "" {
			record(tx, ledger.ScheduleRecovered, subjectOf(project), "runbook %s is no longer scheduled", gone.Runbook)
		}
	}
	return err
}
