package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/signed"
)

// NoteImported makes a bundle's success known as that of a rollout with one run, so that the next review, rollback and
// stop start from it. It leaves alone a project that has moved on, whose state that would wind back.
func (tx *Tx) NoteImported(ctx context.Context, p Proposal, rev *Revision, node db.Node, o signed.Outcome) error {
	if o.State != string(db.RunStateSucceeded) || o.DryRun || !rev.Kind.ChangesDesiredState() || *p.Project.BaseProposalID != p.Proposal.ID {
		return nil
	}
	at := slices.IndexFunc(rev.Chosen.List, func(t revision.Target) bool { return t.ID == node.ID && string(t.Action) == o.Action })
	owed, _, owedErr := Owed(ctx, tx.Queries, p.Proposal)
	effect, effectErr := rev.Effects()
	busy, err := tx.HasUnendedRollout(ctx, p.Project.ID)
	if err := cmp.Or(owedErr, effectErr, err); err != nil || at < 0 || !slices.ContainsFunc(owed, func(r db.Run) bool { return r.NodeID == node.ID }) {
		return err
	} else if busy {
		return fault.New(fault.RolloutInProgress, "a rollout of %s has not ended", p.Project.Name).WithHint("Import the outcome once it has.")
	}
	// The last node that was owed it turns a proposal that failed into one that succeeded.
	cause, completes := policy.CatchUp, len(owed) == 1 && p.Proposal.SucceededAt == nil
	if completes {
		cause = policy.Retry
	}
	rollout, err := tx.StartRollout(ctx, p, cause, 0, rev.Plan.Rollout.For(1))
	if err != nil {
		return err
	}
	target, detail := rev.Chosen.List[at], fmt.Sprintf("succeeded on %s, from a bundle", node.Name)
	err = tx.CreateImportedRun(ctx, db.CreateImportedRunParams{
		ID: o.Run, RolloutID: rollout.ID, NodeID: node.ID, ProposalID: p.Proposal.ID, Action: target.Action, Effect: effect(target), Detail: o.Detail,
	})
	if err == nil {
		err = tx.SetDesiredState(ctx, p.Project.ID, id.Strings([]id.Run{o.Run}))
	}
	if err == nil {
		_, err = tx.EndRollout(ctx, rollout.ID, db.RolloutStateSucceeded, detail)
	}
	tx.RecordRollout(p, rollout, 0, ledger.Receipt{Kind: ledger.RolloutSucceeded, Actor: ledger.NodeActor(node.Name), Summary: detail})
	if err != nil || !completes {
		return err
	}
	return cmp.Or(tx.NoteSuccess(ctx, p.Proposal.ID), tx.Carry(ctx, p.Project.ID, p.Proposal.CarriedVars, p.Proposal.CarriedPlacement))
}
