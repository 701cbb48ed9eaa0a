package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// RolloutOf converts a row.
func RolloutOf(r db.Rollout) rollout.Rollout {
	return rollout.Rollout{
		ID: r.ID, ProposalID: r.ProposalID, ProjectID: r.ProjectID, Cause: r.Cause,
		Term: r.Term, Generation: r.Generation, Pace: r.Pace,
		State: r.State, Detail: r.Detail, Kill: r.Kill,
		CanaryPassed: r.CanaryPassed, AcceptedBroken: r.AcceptedBroken, AcceptedBehind: r.AcceptedBehind,
		StartedAt: r.StartedAt, EndedAt: r.EndedAt,
	}
}

func convert[Row, T any](rows []Row, one func(Row) T) []T {
	all := make([]T, len(rows))
	for i, row := range rows {
		all[i] = one(row)
	}
	return all
}

// LoadTries returns a proposal's tries and rollbacks, oldest first.
func LoadTries(ctx context.Context, q db.Reader, proposal id.Proposal) ([]rollout.Rollout, error) {
	rows, err := q.ProposalRollouts(ctx, []string{string(proposal)}, 0)
	return convert(rows, RolloutOf), err
}

// LoadUnended returns a proposal's rollouts that have not ended, oldest first.
func LoadUnended(ctx context.Context, q db.Reader, proposal id.Proposal) ([]rollout.Rollout, error) {
	rows, err := q.ProposalUnendedRollouts(ctx, proposal)
	return convert(rows, RolloutOf), err
}

// LockUnended locks a proposal's rollouts that have not ended, and returns them oldest first.
func (tx *Tx) LockUnended(ctx context.Context, proposal id.Proposal) ([]rollout.Rollout, error) {
	rows, err := tx.LockUnendedRollouts(ctx, proposal)
	return convert(rows, RolloutOf), err
}

// LoadHistory returns what has come of a dispatched proposal so far.
func LoadHistory(ctx context.Context, q db.Reader, p db.Proposal) (rollout.History, error) {
	runs, err := q.ProposalRuns(ctx, p.ID)
	if err != nil {
		return rollout.History{}, err
	}
	instances, err := q.ListInstances(ctx, []int64{p.ProjectID}, "")
	desired := convert(instances, func(i db.ListInstancesRow) rollout.Desired {
		return rollout.Desired{
			NodeID: i.NodeID, ProposalID: i.ProposalID, Action: i.Action, Succeeded: i.Succeeded, Reverted: i.Reverted,
		}
	})
	return rollout.History{
		Proposal: p.ID, Kind: p.Kind, Succeeded: p.SucceededAt != nil, Runs: convert(runs, RunOf), Desired: desired,
	}, err
}

// LoadUndo returns a project's desired runs from a generation on, and what each node last ran well before that.
func LoadUndo(ctx context.Context, q db.Reader, project, since int64) (touched, ranBefore []rollout.Run, err error) {
	later, err := q.RunsToUndo(ctx, project, since)
	if err != nil {
		return nil, nil, err
	}
	earlier, err := q.RanBefore(ctx, project, since)
	return convert(later, RunOf), convert(earlier, RunOf), err
}

// LoadWayBack returns what has come of a rollback that has ended.
func LoadWayBack(ctx context.Context, q db.Reader, rollback rollout.Rollout) (rollout.WayBack, error) {
	runs, err := LoadRuns(ctx, q, rollback.ID)
	if err != nil {
		return rollout.WayBack{}, err
	}
	since, err := q.RanSince(ctx, rollback.ProjectID, rollback.Generation)
	return rollout.WayBack{Failed: rollback.ProposalID, Runs: runs, Since: convert(since, RunOf)}, err
}

// IsRolledBack reports whether a project's latest change has failed, and every node is back on the deploy before it.
func IsRolledBack(ctx context.Context, q db.Reader, project db.Project) (bool, error) {
	successes, err := LoadLastSuccesses(ctx, q, project.ID)
	good := successes[project.ID]
	if err != nil || good.IsBase || !good.Stands() || project.InDoubt || project.BaseProposalID == nil {
		return false, err
	}
	succeeded, err := q.GetProposal(ctx, good.Proposal)
	if err != nil || succeeded.Proposal.Kind != revision.Apply {
		return false, err
	}
	tries, err := LoadTries(ctx, q, *project.BaseProposalID)
	if err != nil || len(tries) == 0 {
		return false, err
	}
	last := tries[len(tries)-1]
	if last.Cause != policy.Rollback || !last.State.IsFinal() {
		return false, nil
	}
	way, err := LoadWayBack(ctx, q, last)
	return err == nil && len(way.Owed()) == 0, err
}

// LoadBeforeRuns returns the runs of a proposal's before tasks that may have changed something.
func LoadBeforeRuns(ctx context.Context, q db.Reader, proposal id.Proposal) ([]rollout.BeforeRun, error) {
	rows, err := q.BeforeRuns(ctx, proposal)
	return convert(rows, func(row db.BeforeRunsRow) rollout.BeforeRun { return rollout.BeforeRun(row) }), err
}

// StartRollout makes a rollout with no runs, under the project's next generation. by names who or what starts it.
func (tx *Tx) StartRollout(
	ctx context.Context, by string, p Proposal, cause policy.Cause, term int64, pace plan.Pace,
) (rollout.Rollout, error) {
	generation, err := tx.NextGeneration(ctx, p.Project.ID)
	if err != nil {
		return rollout.Rollout{}, err
	}
	row, err := tx.CreateRollout(ctx, db.CreateRolloutParams{
		ProposalID: p.Proposal.ID, ProjectID: p.Project.ID, Cause: cause, Term: term, Generation: generation, Pace: pace,
		IsOperation: p.Proposal.Kind.IsOperation(), Scheduled: p.Proposal.Scheduled, StartedBy: by,
	})
	if err == nil && row.IsOperation {
		err = tx.renewPausedFence(ctx, p.Project.ID)
	}
	return RolloutOf(row), err
}

// UpdateRollout saves what can change in a rollout that has not ended.
func (tx *Tx) UpdateRollout(ctx context.Context, r rollout.Rollout) error {
	if tx.notice.Moved.Add(r.ID); r.State == rollout.Canceling {
		tx.notice.Called.Add(r.ID)
	}
	return tx.SaveRollout(ctx, db.SaveRolloutParams{
		ID: r.ID, State: r.State, Detail: r.Detail, Kill: r.Kill, Term: r.Term,
		CanaryPassed: r.CanaryPassed, AcceptedBroken: r.AcceptedBroken, AcceptedBehind: r.AcceptedBehind,
	})
}

// RecordRollout appends a receipt about a rollout. The term is that of the leader who writes it, or zero for a person.
func (tx *Tx) RecordRollout(p Proposal, r rollout.Rollout, term int64, receipt ledger.Receipt) {
	receipt.Subject, receipt.Cause = p.Subject(), receiptCause(r.Cause)
	receipt.Fence = ledger.Fence{Term: term, Generation: r.Generation}
	tx.Record(receipt)
	tx.notice.Moved.Add(r.ID)
}

// receiptCause leaves the dispatch unsaid, as it is the rule.
func receiptCause(cause policy.Cause) policy.Cause {
	if cause == policy.Dispatch {
		return ""
	}
	return cause
}
