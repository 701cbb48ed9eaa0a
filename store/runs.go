package store

import (
	"cmp"
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// RunOf converts a row.
func RunOf(r db.Run) rollout.Run {
	run := rollout.Run{
		ID: r.ID,
		Work: rollout.Work{
			NodeID: r.NodeID, ProposalID: r.ProposalID, Action: r.Action, Undo: r.Undo, Effect: r.Effect, Follower: r.Follower,
		},
		Candidates: r.Candidates, Wave: r.Wave, Offline: r.Offline, Broken: r.Broken,
		State: r.State, Term: r.Term, DryRun: r.DryRun, Forgotten: r.Forgotten, Reverted: r.Reverted,
		DueAt: r.DueAt, OfferedAt: r.OfferedAt, StartedAt: r.StartedAt, EndedAt: r.EndedAt, AwayUntil: r.AwayUntil,
	}
	if r.Reported != nil {
		run.Reported = *r.Reported
	}
	return run
}

// LoadRuns returns a rollout's runs with their nodes, in the order of their waves.
func LoadRuns(ctx context.Context, q db.Reader, rolloutID int64) ([]rollout.Run, error) {
	rows, err := q.ListRuns(ctx, rolloutID)
	return convert(rows, func(row db.ListRunsRow) rollout.Run {
		run := RunOf(row.Run)
		run.Partial = row.Partial
		run.Node = rollout.Node{
			Name: row.Node, LinkedAt: row.LinkedAt,
			Unreachable: row.Unreachable, Cordoned: row.Cordoned, Removed: row.Removed, OtherPool: row.OtherPool,
		}
		return run
	}), err
}

// AddRuns saves the runs of a rollout's plan, each under a new ID.
func (tx *Tx) AddRuns(ctx context.Context, to rollout.Rollout, planned rollout.Plan) error {
	_, err := tx.CreateRuns(ctx, convert(planned.Runs(to.Pace), func(r rollout.Run) db.CreateRunsParams {
		return db.CreateRunsParams{
			ID: id.NewRun(), RolloutID: to.ID, NodeID: r.NodeID, ProposalID: r.ProposalID, Follower: r.Follower,
			Action: r.Action, Undo: r.Undo, Effect: r.Effect, Candidates: r.Candidates,
			Wave: r.Wave, Offline: r.Offline, Broken: r.Broken,
		}
	}))
	return err
}

// Run is a run's row, with all that its receipts name.
type Run db.SelectRunsForUpdateRow

// Subject returns what the run's receipts are about.
func (r Run) Subject() ledger.Subject {
	return ledger.Subject{
		Org: r.Org, Project: r.Project, Proposal: r.ProposalID, Digest: r.Digest, Commit: r.Commit, Version: r.Version,
		Pool: r.Pool, Node: r.Node, Run: r.Run.ID, Fence: ledger.Fence{Term: r.Run.Term, Generation: r.Generation},
		Train: TrainID(r.TrainID), Operation: r.Operation, Scheduled: r.Scheduled,
	}
}

// LockRuns locks runs until the transaction ends, and returns those that exist.
func (tx *Tx) LockRuns(ctx context.Context, runs ...id.Run) (map[id.Run]*Run, error) {
	if err := tx.PlanFor(ctx, len(runs)); err != nil {
		return nil, err
	}
	rows, err := tx.SelectRunsForUpdate(ctx, id.Strings(runs))
	locked := make(map[id.Run]*Run, len(rows))
	for i := range rows {
		if RunOf(rows[i].Run).HasNoNode() {
			rows[i].Node = ""
		}
		locked[rows[i].Run.ID] = (*Run)(&rows[i])
	}
	return locked, err
}

// ActionOf returns what a node is told to do. An undo is stored as a stop, which is what it means for desired state.
func ActionOf(stored revision.Action, undo bool) revision.Action {
	return rollout.Work{Action: stored, Undo: undo}.Call()
}

var runEndings = map[rollout.RunState]ledger.Kind{
	rollout.RunSucceeded: ledger.RunSucceeded,
	rollout.RunFailed:    ledger.RunFailed,
	rollout.RunCanceled:  ledger.RunCanceled,
	rollout.RunLost:      ledger.RunLost,
	rollout.RunSkipped:   ledger.RunSkipped,
}

// Receipt returns the receipt of the run's outcome.
func (r Run) Receipt(by ledger.Actor, state rollout.RunState, detail string) ledger.Receipt {
	conduct := ledger.Conduct{
		Action: ActionOf(r.Run.Action, r.Run.Undo), State: string(state),
		DryRun: r.Run.DryRun, Untouched: r.Run.Untouched, Forgotten: r.Run.Forgotten,
	}
	receipt := ledger.Receipt{
		Kind: runEndings[state], Actor: by, Subject: r.Subject(), Cause: receiptCause(r.Cause),
		Conduct: conduct, Summary: conduct.Words(cmp.Or(r.Node, "any node")) + ": " + detail,
	}
	if r.Run.StartedAt != nil {
		receipt.Started = r.Run.StartedAt.UTC()
	}
	return receipt
}

// FinishRuns ends runs, each with its receipt. It leaves those that have ended as they are.
func (tx *Tx) FinishRuns(ctx context.Context, by ledger.Actor, endings ...rollout.Ending) error {
	if len(endings) == 0 {
		return nil
	}
	ids, states, details := make([]id.Run, len(endings)), make([]string, len(endings)), make([]string, len(endings))
	for i, e := range endings {
		ids[i], states[i], details[i] = e.Run, string(e.State), e.Detail
	}
	runs, err := tx.LockRuns(ctx, ids...)
	if err != nil {
		return err
	}
	for _, e := range endings {
		if r := runs[e.Run]; r.Run.EndedAt == nil {
			receipt := r.Receipt(by, e.State, e.Detail)
			receipt.Reason = e.Reason
			tx.Record(receipt)
		}
	}
	return tx.EndRuns(ctx, id.Strings(ids), states, details)
}
