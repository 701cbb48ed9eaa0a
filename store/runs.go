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

// Offer gives queued runs the slots that they were allotted, and stamps those of an earlier leader again.
func (tx *Tx) Offer(ctx context.Context, term int64, runs []id.Run) error {
	if len(runs) == 0 {
		return nil
	}
	rollouts, err := tx.OfferRuns(ctx, id.Strings(runs), term)
	for _, offering := range rollouts {
		tx.notice.Called.Add(offering)
	}
	return err
}

// OpenWave makes runs due and desired, and offers those that have a slot.
func (tx *Tx) OpenWave(ctx context.Context, p rollout.Progress, wave []rollout.Run, hasSlot map[id.Run]bool) error {
	opening := db.MakeRunsDueParams{ProjectID: p.Rollout.ProjectID, Term: p.Term}
	for _, r := range wave {
		opening.Ids, opening.Offered = append(opening.Ids, string(r.ID)), append(opening.Offered, hasSlot[r.ID])
	}
	tx.notice.Called.Add(p.Rollout.ID)
	return tx.MakeRunsDue(ctx, opening)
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
			tx.notice.Moved.Add(r.Run.RolloutID)
		}
	}
	return tx.EndRuns(ctx, id.Strings(ids), states, details)
}
