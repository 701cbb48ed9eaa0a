package store

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// ImportReport takes a bundle's outcome as the node's report, unless the node has linked since, and so has sent one.
func (tx *Tx) ImportReport(ctx context.Context, p Proposal, node db.Node, o signed.Outcome) error {
	if node.Process != "" && node.LinkedAt.After(o.Time) {
		return nil
	}
	rows, err := tx.AppReportsOf(ctx, []string{string(node.ID)}, []string{p.Project.OriginalName})
	if err != nil {
		return err
	}
	var before status.App
	if len(rows) > 0 {
		before = AppOf(rows[0].AppReport)
	}
	if before.InstalledAt.After(o.Time) {
		return nil
	}
	news := before
	news.Phase, news.Health, news.DriftChecked, news.Drift = status.Unfinished, "", false, nil
	isApply, succeeded := o.Action == string(revision.ActionApply), o.State == string(rollout.RunSucceeded)
	if isApply {
		news.Digest, news.Commit, news.Version = o.Digest, p.Proposal.Commit, p.Proposal.Version
	}
	if isApply && succeeded {
		// A bundle's outcome says nothing of the drain, but an apply that succeeds ends with its undrain.
		news.Phase, news.Drained = status.Applied, false
	} else if succeeded {
		news.Phase = status.Stopped
	}
	return tx.putApps(ctx, []appRow{{Node: node.ID, Project: p.Project.OriginalName, App: status.After(before, news, o.Time)}})
}

// BundleForgot reports whether a bundle's outcome is that of a stop with no task to run.
// It has no results to tell by, so this goes by the plan.
func BundleForgot(rev *Revision, o signed.Outcome) bool {
	stopped := o.Action == string(revision.ActionStop) && o.State == string(rollout.RunSucceeded) && !o.DryRun
	return stopped && len(rev.Plan.Stop) == 0
}

// ImportRun records a bundle's outcome as a rollout with one run. If that decides the proposal, it counts as a retry.
func (tx *Tx) ImportRun(
	ctx context.Context, p Proposal, rev *Revision, target revision.Target, o signed.Outcome, decides bool,
) error {
	cause, end, runEnd := policy.CatchUp, rollout.Failed, rollout.RunFailed
	if decides {
		cause = policy.Retry
	}
	if o.State == string(rollout.RunSucceeded) {
		end, runEnd = rollout.Succeeded, rollout.RunSucceeded
	}
	effect, err := rev.Effects()
	if err != nil {
		return err
	}
	r, err := tx.StartRollout(ctx, ledger.NodeActor(target.Name).Name, p, cause, 0, rev.Plan.Rollout.For(1))
	if err != nil {
		return err
	}
	if err := tx.CreateImportedRun(ctx, db.CreateImportedRunParams{
		ID: o.Run, RolloutID: r.ID, NodeID: target.ID, ProposalID: p.Proposal.ID, Action: target.Action,
		Effect: effect(target), Detail: o.Detail, State: runEnd, Forgotten: BundleForgot(rev, o),
	}); err != nil {
		return err
	}
	if err := tx.SetDesiredState(ctx, p.Project.ID, []string{string(o.Run)}); err != nil {
		return err
	}
	detail := fmt.Sprintf("%s on %s, from a bundle", end, target.Name)
	if _, err := tx.EndRollout(ctx, r.ID, end, detail); err != nil {
		return err
	}
	tx.RecordRollout(p, r, 0, ledger.Receipt{
		Kind: end.ReceiptKind(), Actor: ledger.NodeActor(target.Name), Summary: detail,
	})
	if !decides || end != rollout.Succeeded {
		return nil
	}
	if err := tx.NoteSuccess(ctx, p.Proposal.ID); err != nil {
		return err
	}
	return tx.Carry(ctx, p.Project.ID, p.Proposal.CarriedVars, p.Proposal.CarriedPlacement)
}
