package scheduler

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/schedule"
	"github.com/countersign-deploy/countersign/store"
)

// followRuns notes what has come of the proposals that were opened for due times.
func (s *Service) followRuns(ctx context.Context, now time.Time) error {
	ended, err := s.Store.Read().EndedScheduledRuns(ctx)
	if err != nil {
		return err
	}
	return each(ended, func(row db.EndedScheduledRunsRow) error {
		return s.change(ctx, row.Project, func(tx *store.Tx, _ db.Project) error { return noteEnd(ctx, tx, row, now) })
	})
}

func noteEnd(ctx context.Context, tx *store.Tx, row db.EndedScheduledRunsRow, now time.Time) error {
	run, p := row.ScheduledRun, store.Proposal{Proposal: row.Proposal, Project: row.Project}
	state := schedule.Ending{
		Rollout: rollout.State(row.RolloutState), Reason: fault.Reason(p.Proposal.Reason), Overtaken: int(row.Overtaken),
	}.State()
	if ended, err := tx.EndScheduledRun(ctx, run.ProposalID, state); err != nil || ended == 0 || state == schedule.Succeeded {
		return err
	}
	current, err := tx.LockSchedule(ctx, run.ProjectID, run.Runbook)
	if store.IsMissing(err) {
		return nil // the schedule has ended since its run was opened
	}
	if err != nil {
		return err
	}
	times, err := timesOf(current)
	if err != nil {
		return err
	}
	// The due time is then prepared anew, for what the nodes have by now.
	if state == schedule.Overtaken && times.Next(run.DueAt).After(now) {
		_, err := setTimer(ctx, tx, current, schedule.Timer{Awaited: run.DueAt, Excused: run.OpenedAt}, p.Proposal.Detail, now)
		return err
	}
	due := times.Local(run.DueAt)
	found := missed(schedule.Missed{First: due, Count: 1},
		fmt.Sprintf("%s is %s", run.ProposalID, text.StateWith(string(p.Proposal.State), p.Proposal.Detail)))
	if state == schedule.Failed {
		why := strings.TrimSuffix(row.RolloutDetail+". Cause: "+row.FirstFailure, ". Cause: ")
		found = trouble{words: fmt.Sprintf("the run due at %s did not succeed: %s", schedule.Words(due), why)}
	}
	found.runbook, found.about, found.generation = run.Runbook, p.Subject(), row.Generation
	return found.report(ctx, tx, p.Project, now)
}
