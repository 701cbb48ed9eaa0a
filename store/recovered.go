package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

const byReport = "its outcome was lost with the end of the log, and the node reports that it has this"

// SucceedByReport ends runs of one project whose outcomes were lost, and makes them their nodes' desired state.
func (tx *Tx) SucceedByReport(ctx context.Context, by ledger.Actor, runs []*Run) error {
	if len(runs) == 0 {
		return nil
	}
	var all, notYetDue []string
	var outcomes []Report
	for _, r := range runs {
		if all = append(all, string(r.Run.ID)); r.Run.DueAt == nil {
			notYetDue = append(notYetDue, string(r.Run.ID))
		}
		r.Run.Reported = new(rollout.RunSucceeded)
		tx.Record(r.Receipt(by, rollout.RunSucceeded, byReport))
		outcomes = append(outcomes, Report{Locked: r, Detail: byReport, Output: []byte{}})
	}
	if err := tx.StartUnrecorded(ctx, all); err != nil {
		return err
	}
	if err := tx.SaveReports(ctx, outcomes); err != nil {
		return err
	}
	return tx.SetDesiredState(ctx, runs[0].ProjectID, notYetDue)
}

// AdoptByReport records that nodes have applied a proposal's revision, as a catch-up that has succeeded. That changes
// their own desired state and history. The proposal passes no gate by it, and the project's base does not move.
func (tx *Tx) AdoptByReport(
	ctx context.Context, by ledger.Actor, p Proposal, rev *Revision, targets []revision.Target,
) error {
	effect, err := rev.Effects()
	if err != nil {
		return err
	}
	catchUp, err := tx.StartRollout(ctx, by.Name, p, policy.CatchUp, 0, rev.Plan.Rollout.For(len(targets)))
	if err != nil {
		return err
	}
	runs, names := make([]id.Run, len(targets)), make([]string, len(targets))
	for i, target := range targets {
		runs[i], names[i] = id.NewRun(), target.Name
		if err := tx.CreateImportedRun(ctx, db.CreateImportedRunParams{
			ID: runs[i], RolloutID: catchUp.ID, NodeID: target.ID, ProposalID: p.Proposal.ID, Action: target.Action,
			Effect: effect(target), Detail: byReport, State: rollout.RunSucceeded,
		}); err != nil {
			return err
		}
	}
	locked, err := tx.LockRuns(ctx, runs...)
	if err != nil {
		return err
	}
	for _, run := range runs {
		tx.Record(locked[run].Receipt(by, rollout.RunSucceeded, byReport))
	}
	if err := tx.SetDesiredState(ctx, p.Project.ID, id.Strings(runs)); err != nil {
		return err
	}
	detail := "applied on " + text.List(names) + ", by their reports, in a rollout that was lost"
	tx.RecordRollout(p, catchUp, 0, ledger.Receipt{
		Kind: ledger.RolloutSucceeded, Actor: by, Nodes: names, Summary: detail,
	})
	if _, err := tx.EndRollout(ctx, catchUp.ID, rollout.Succeeded, detail); err != nil {
		return err
	}
	return tx.DoubtProposal(ctx, p.Proposal.ID)
}
