package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// InstanceOf returns what the rules ask of a desired run, besides its past.
func InstanceOf(row db.ListInstancesRow) rollout.Instance {
	return rollout.Instance{
		Project: row.ProjectID, Run: row.RunID, Action: row.Action, Cause: row.Cause, OwnProposal: row.OwnProposal,
		Drifted: len(row.Drift) > 0,
		Carried: carriedOf(row.CarriedState, row.CarriedClosedAt, row.CarriedSucceeded, row.CarriedPartial),
	}
}

// OutcomeOf returns what has come of a desired run.
func OutcomeOf(row db.ListInstancesRow) rollout.Outcome {
	return rollout.Outcome{
		Cause: row.Cause, Action: row.Action, Started: row.Started, Ended: row.Ended,
		Succeeded: row.Succeeded, Untouched: row.Untouched, DryRun: row.DryRun,
		Unreachable: row.NodeStanding.Unreachable, Cordoned: row.NodeStanding.Cordoned,
	}
}

func carriedOf(state db.ProposalState, closedAt *time.Time, succeeded, partial bool) rollout.Carried {
	return rollout.Carried{
		Dispatched: state == db.ProposalStateDispatched, DispatchedAt: timeOrZero(closedAt),
		Succeeded: succeeded, Partial: partial,
	}
}

func timeOrZero(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}

// Pasts has the past of each desired run. That of a run which needs none is zero.
type Pasts map[id.Run]rollout.Past

// LoadPasts reads as much history as the instances need, in the same few queries however many they are.
func LoadPasts(ctx context.Context, q db.Reader, instances []rollout.Instance) (Pasts, error) {
	if len(instances) == 0 {
		return nil, nil
	}
	pasts := Pasts{}
	for _, part := range []struct {
		isNeeded func(rollout.Instance) bool
		add      func(context.Context, db.Reader, []rollout.Instance) error
	}{
		{rollout.Instance.NeedsRollbacks, pasts.addRollbacks},
		{rollout.Instance.NeedsLastTurn, pasts.addLastTurns},
		{rollout.Instance.NeedsWholeDeploys, pasts.addLastWholeDeploys},
		{rollout.Instance.NeedsWholeDeploys, pasts.addDeployedWhole},
		{func(i rollout.Instance) bool { return i.Drifted }, pasts.addRepairs},
	} {
		var needing []rollout.Instance
		for _, i := range instances {
			if part.isNeeded(i) {
				needing = append(needing, i)
			}
		}
		if err := part.add(ctx, q, needing); err != nil {
			return nil, err
		}
	}
	return pasts, nil
}

func (p Pasts) edit(run id.Run, change func(*rollout.Past)) {
	past := p[run]
	change(&past)
	p[run] = past
}

func runsOf(instances []rollout.Instance) []string {
	return convert(instances, func(i rollout.Instance) string { return string(i.Run) })
}

func (p Pasts) addRollbacks(ctx context.Context, q db.Reader, instances []rollout.Instance) error {
	runs, err := q.RolledBackSince(ctx, runsOf(instances))
	for _, run := range runs {
		p.edit(run, func(past *rollout.Past) { past.RolledBack = true })
	}
	return err
}

func (p Pasts) addLastTurns(ctx context.Context, q db.Reader, instances []rollout.Instance) error {
	rows, err := q.LastTurns(ctx, runsOf(instances))
	for _, row := range rows {
		turn := rollout.Turn{Action: row.Action, DispatchedAt: timeOrZero(row.ClosedAt)}
		p.edit(row.ID, func(past *rollout.Past) { past.LastTurn = &turn })
	}
	return err
}

func (p Pasts) addLastWholeDeploys(ctx context.Context, q db.Reader, instances []rollout.Instance) error {
	rows, err := q.LastWholeDeploys(ctx, runsOf(instances))
	for _, row := range rows {
		whole := rollout.WholeDeploy{Action: row.Action, Succeeded: row.Succeeded, Undone: row.Undone}
		p.edit(row.ID, func(past *rollout.Past) { past.LastWhole = &whole })
	}
	return err
}

func (p Pasts) addDeployedWhole(ctx context.Context, q db.Reader, instances []rollout.Instance) error {
	byProject := map[int64][]id.Run{}
	for _, i := range instances {
		byProject[i.Project] = append(byProject[i.Project], i.Run)
	}
	projects, err := q.DeployedWhole(ctx, slices.Collect(maps.Keys(byProject)))
	for _, project := range projects {
		for _, run := range byProject[project] {
			p.edit(run, func(past *rollout.Past) { past.DeployedWhole = true })
		}
	}
	return err
}

func (p Pasts) addRepairs(ctx context.Context, q db.Reader, instances []rollout.Instance) error {
	rows, err := q.CountRepairs(ctx, rollout.RepairWindow.Seconds(), runsOf(instances))
	for _, row := range rows {
		p.edit(row.ID, func(past *rollout.Past) { past.Repairs = int(row.Repairs) })
	}
	return err
}
