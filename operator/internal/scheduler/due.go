package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/operation"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/schedule"
	"github.com/countersign-deploy/countersign/store"
)

// startDue opens a proposal for each due time that can run, and records those that never will.
func (s *Service) startDue(ctx context.Context, now, leadsSince time.Time) error {
	due, err := s.Store.Read().DueSchedules(ctx, now)
	if err != nil {
		return err
	}
	return each(due, func(row db.DueSchedulesRow) error {
		times, err := timesOf(row.Schedule)
		if err != nil {
			return err
		}
		return s.take(ctx, &turn{DueSchedulesRow: row, times: times, now: now, leadsSince: leadsSince})
	})
}

// turn is a look at a schedule whose time has come.
type turn struct {
	db.DueSchedulesRow
	times           schedule.Schedule
	now, leadsSince time.Time

	owed schedule.Owed
	// waitsFor words the obstacle, if there is one, and earlier the runbook's own run, if that is it.
	waitsFor, earlier string
	// run is set if there is a run to start, and refusal if that cannot be done.
	run     DueRun
	refusal error
}

func (t *turn) settle(obstacle schedule.Obstacle, words string) {
	t.owed, t.waitsFor = t.times.Owed(timerOf(t.Schedule), obstacle, t.now, t.Started), words
	// Nodes take a while to link again after an outage.
	if obstacle == schedule.NoNode && t.now.Sub(t.leadsSince) < schedule.NodePatience {
		t.owed.Overdue = false
	}
}

// take commits a turn, unless it only waits as before. A failure of the server's own leaves the due time owed.
func (s *Service) take(ctx context.Context, t *turn) error {
	line, err := store.LoadLine(ctx, s.Store.Read(), t.Project.ID)
	if err != nil {
		return err
	}
	if t.earlier, err = s.earlierRun(ctx, t.DueSchedulesRow); err != nil {
		return err
	}
	switch busy := line.HoldsOperation(operation.Waiter{Scheduled: true}); {
	case t.earlier != "":
		t.settle(schedule.OwnRun, t.earlier)
	case busy != nil:
		t.settle(schedule.OtherRollout, busy.Error())
	default:
		t.settle(schedule.NoObstacle, "")
	}
	commit := func() error {
		return s.change(ctx, t.Project, func(tx *store.Tx, project db.Project) error { return t.commit(ctx, tx, project) })
	}
	if !t.owed.Run.IsZero() {
		if t.run, err = s.Prepare(ctx, t.Project, t.Schedule.Runbook, t.owed.Run); err == nil {
			err = commit()
		}
		switch t.run = nil; {
		case err == nil || fault.Is(err, fault.RolloutInProgress):
			return nil
		case fault.Is(err, fault.NoMatchingNode):
			t.settle(schedule.NoNode, fault.From(err).Message)
		case isRefusal(err):
			t.refusal = err
		default:
			return err
		}
	}
	if t.onlyWaits() {
		return nil
	}
	return commit()
}

// earlierRun words the run that a new one would overlap. It returns "" if there is none.
func (s *Service) earlierRun(ctx context.Context, row db.DueSchedulesRow) (string, error) {
	if row.OwnRun != "" {
		return fmt.Sprintf("an earlier run, %s, has not ended", row.OwnRun), nil
	}
	lost, err := s.Store.Read().UnaccountedRuns(ctx, row.Project.ID, row.Schedule.Runbook)
	for _, run := range lost {
		if limit := time.Duration(run.Pace.Limit); schedule.MayStillRun(run.StartedAt, limit, run.Now) {
			return fmt.Sprintf("an earlier run, %s, may go on for up to %s on %s, which was lost while it ran",
				run.ProposalID, text.Duration(limit), run.Node), nil
		}
	}
	return "", err
}

// isRefusal reports whether an error is about the run, and not about the server.
func isRefusal(err error) bool {
	cause := fault.From(err).Cause
	class := cause.Class()
	return cause == fault.Frozen || (class != fault.ClassFailed && class != fault.ClassUnreachable && class != fault.ClassHeld)
}

func (t *turn) onlyWaits() bool {
	isNews := t.waitsFor != t.Schedule.WaitsFor || (t.owed.Overdue && t.Schedule.Trouble == "")
	return t.owed.Timer.Equal(timerOf(t.Schedule)) && !t.Schedule.SetAt.After(t.now) && !isNews
}

// commit moves the timer together with what follows from that, so whichever leader does it, it is done once.
func (t *turn) commit(ctx context.Context, tx *store.Tx, project db.Project) error {
	if moved, err := setTimer(ctx, tx, t.Schedule, t.owed.Timer, t.waitsFor, t.now); err != nil || !moved {
		return err
	}
	for _, found := range t.troubles() {
		found.runbook, found.about, found.generation = t.Schedule.Runbook, subjectOf(project), project.Generation
		if err := found.report(ctx, tx, project, t.now); err != nil {
			return err
		}
	}
	if t.run == nil {
		return nil
	}
	p, err := t.run.Open(ctx, tx)
	if err != nil {
		return err
	}
	return tx.AddScheduledRun(ctx, db.AddScheduledRunParams{
		ProposalID: p.Proposal.ID, ProjectID: project.ID, Runbook: t.Schedule.Runbook, DueAt: t.owed.Run, OpenedAt: t.now,
	})
}

func (t *turn) troubles() (found []trouble) {
	if t.owed.Missed.Count > 0 {
		found = append(found, missed(t.owed.Missed, t.whyMissed()))
	}
	if t.refusal != nil {
		found = append(found, missed(schedule.Missed{First: t.owed.Run, Count: 1}, fault.From(t.refusal).Message))
	}
	if t.owed.Overdue {
		found = append(found, trouble{
			words: fmt.Sprintf("the run due at %s is still waiting: %s", schedule.Words(t.owed.Timer.Awaited), t.waitsFor),
		})
	}
	return found
}

func (t *turn) whyMissed() string {
	switch {
	case t.Schedule.WaitsFor != "":
		return t.Schedule.WaitsFor
	case t.earlier != "":
		return t.earlier
	}
	return "no server could start it within " + text.Duration(schedule.MaxLate) + ", and before the next was due"
}

func timesOf(s db.Schedule) (schedule.Schedule, error) {
	return schedule.Parse(plan.Schedule{Cron: s.Cron, Zone: s.Zone})
}

func timerOf(s db.Schedule) schedule.Timer {
	t := schedule.Timer{Awaited: s.AwaitedAt}
	if s.ExcusedAt != nil {
		t.Excused = *s.ExcusedAt
	}
	return t
}

// setTimer reports false if the timer has moved since the row was read.
func setTimer(
	ctx context.Context, tx *store.Tx, was db.Schedule, t schedule.Timer, waitsFor string, now time.Time,
) (bool, error) {
	set := db.SetScheduleTimerParams{
		ProjectID: was.ProjectID, Runbook: was.Runbook, WasAwaitedAt: was.AwaitedAt, AwaitedAt: t.Awaited, SetAt: now,
	}
	if !t.Excused.IsZero() {
		set.ExcusedAt = &t.Excused
	}
	if !t.Awaited.After(now) {
		set.WaitsFor = waitsFor
	}
	rows, err := tx.SetScheduleTimer(ctx, set)
	return rows > 0, err
}
