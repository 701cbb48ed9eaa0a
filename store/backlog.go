package store

import (
	"context"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// LoadBacklogs returns the unsettled nodes of one project or, given zero, of each project that has any.
func LoadBacklogs(ctx context.Context, q db.Reader, project int64) ([]rollout.Backlog, error) {
	rows, err := q.UnsettledRuns(ctx, project)
	if err != nil {
		return nil, err
	}
	nodes, err := loadUnsettled(ctx, q, rows)
	if err != nil {
		return nil, err
	}
	var backlogs []rollout.Backlog
	for i, row := range rows {
		if i == 0 || row.ProjectID != rows[i-1].ProjectID {
			backlogs = append(backlogs, rollout.Backlog{
				Project: row.ProjectID, Now: row.Now, InDoubt: row.InDoubt, RepairsDrift: row.Drift == db.DriftRepair,
			})
		}
		last := &backlogs[len(backlogs)-1]
		last.Nodes = append(last.Nodes, nodes[i])
	}
	var needOthers []int64
	for _, b := range backlogs {
		if b.NeedsOthers() {
			needOthers = append(needOthers, b.Project)
		}
	}
	others, err := loadOthers(ctx, q, needOthers)
	if err != nil {
		return nil, err
	}
	for i, b := range backlogs {
		backlogs[i].Others = others[b.Project]
	}
	return backlogs, nil
}

// loadUnsettled returns a node for each row.
func loadUnsettled(ctx context.Context, q db.Reader, rows []db.UnsettledRunsRow) ([]rollout.Unsettled, error) {
	nodes := convert(rows, unsettledOf)
	if err := addUpkeepFailures(ctx, q, rows, nodes); err != nil {
		return nil, err
	}
	var instances []rollout.Instance
	var places []int
	for at, u := range nodes {
		if !u.NeedsPast() {
			continue
		}
		places = append(places, at)
		instances = append(instances, rollout.Instance{
			Project: rows[at].ProjectID, Run: u.Run.ID, Action: u.Run.Action, Cause: u.Rollout.Cause,
			OwnProposal: u.Rollout.Proposal == u.Run.ProposalID, Carried: u.Carried, Drifted: len(rows[at].Run.Drift) > 0,
		})
	}
	pasts, err := LoadPasts(ctx, q, instances)
	if err != nil {
		return nil, err
	}
	for n, i := range instances {
		u := &nodes[places[n]]
		u.Outdated, u.RepairLimitHit = i.IsOutdated(pasts[i.Run]), i.HitRepairLimit(pasts[i.Run])
	}
	return nodes, nil
}

func addUpkeepFailures(ctx context.Context, q db.Reader, rows []db.UnsettledRunsRow, nodes []rollout.Unsettled) error {
	if len(rows) == 0 {
		return nil
	}
	failures, err := q.UpkeepFailures(ctx, convert(nodes, func(u rollout.Unsettled) string { return string(u.Run.NodeID) }))
	failedAt := make(map[instanceKey]time.Time, len(failures))
	for _, f := range failures {
		failedAt[instanceKey{f.FailedProjectID, f.NodeID}] = f.FailedEndedAt
	}
	for i, row := range rows {
		nodes[i].UpkeepFailedAt = failedAt[instanceKey{row.ProjectID, row.Run.NodeID}]
	}
	return err
}

func unsettledOf(row db.UnsettledRunsRow) rollout.Unsettled {
	u := rollout.Unsettled{
		Run:     RunOf(row.Run),
		Rollout: rollout.Origin{Proposal: row.RolloutProposalID, Cause: row.RolloutCause, State: row.RolloutState},
		Carried: carriedOf(row.CarriedState, row.CarriedClosedAt, row.CarriedSucceededAt != nil, row.CarriedPartial),
		Report: rollout.Report{
			Phase: status.Phase(row.ReportPhase), InstalledAt: row.ReportInstalledAt, DispatchedAt: row.ReportDispatchedAt,
			UnknownDigest: row.UnknownDigest, UnknownGeneration: row.UnknownGeneration,
		},
		Suspended: row.Hold != "",
		Train:     rollout.TrainPlace{Stage: row.Stage, GoesBack: !row.OwnSucceeded, StagesOwed: row.StagesOwed},
	}
	u.Run.Node = rollout.Node{LinkedAt: row.LinkedAt, Cordoned: row.Cordoned, OtherPool: row.OtherPool}
	return u
}
