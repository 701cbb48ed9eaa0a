package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// dispatch is the one transaction through which a change leaves the gate. The
// caller has locked the term. It checks the settings version, the proposal's state
// and expiry, and the base; then marks the proposal and creates its rollout.
func (r *resolution) dispatch(
	ctx context.Context, tx *store.Tx, term int64, proposal id.Proposal, clearance *deployv1.Clearance,
) error {
	version, err := tx.LockSettings(ctx, r.project.Org)
	if err != nil {
		return err
	}
	var p store.Proposal
	if p.Project, err = tx.LockProject(ctx, r.project.ID); err != nil {
		return err
	}
	if p.Proposal, err = tx.LockProposal(ctx, proposal); err != nil || p.Proposal.State == db.ProposalStateDispatched {
		return err
	}
	if err := refuseUnlessApproved(p.Proposal); err != nil {
		return err
	}
	switch {
	case version != clearance.GetSettingsVersion() || !slices.Equal(clearance.GetApprovers(), p.Proposal.Approvers):
		return fault.New(fault.SettingsChanged, "settings, grants or votes changed after the gate checked them")
	case p.Project.BaseProposalID != nil && p.Project.BaseSequence != r.result.Base.Sequence:
		return fault.New(fault.StaleRevision, "another proposal was dispatched after this one was prepared")
	}
	if !clearance.GetExempt() {
		p.Proposal.Exception = ""
	}
	if err := admission.Admit(ctx, tx.Queries, p, policy.Dispatch); err != nil {
		return err
	}

	if _, err := tx.CloseProposal(ctx, db.CloseProposalParams{
		ID: proposal, State: db.ProposalStateDispatched,
	}); err != nil {
		return err
	}
	if err := r.advanceProject(ctx, tx, p); err != nil {
		return err
	}
	started, err := tx.StartRollout(ctx, string(p.Proposal.Requester), p, policy.Dispatch, term, r.pace())
	if err != nil {
		return err
	}
	subject := p.Subject()
	subject.Fence = ledger.Fence{Term: term, Generation: started.Generation}
	summary := "dispatched, approved by " + text.List(p.Proposal.Approvers)
	if p.Proposal.Exception != "" {
		summary = fmt.Sprintf("dispatched on the word of %s alone, by the exception %s",
			p.Proposal.Requester, p.Proposal.Exception)
	} else if o := p.Proposal.Change.Operation; o.IsPreapproved() {
		summary = "dispatched " + o.Authority(p.Proposal.Requester)
	} else if len(p.Proposal.Approvers) == 0 {
		summary = "dispatched, and no one approved: no approval was required"
	}
	applied, loosened, err := policyApplied(ctx, tx, p)
	if err != nil {
		return err
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.ProposalDispatched, Actor: ledger.Reconciler, Subject: subject, Summary: summary,
		Approvers: p.Proposal.Approvers, Request: propose.RequestOf(p), Policy: applied, Loosened: loosened,
	})
	if r.result.Kind.ChangesDesiredState() {
		why := fmt.Sprintf("%s was dispatched first, so what this was compared with has changed", proposal)
		if err := tx.EndRivals(ctx, ledger.Reconciler, p, why); err != nil {
			return err
		}
	}
	return r.createRuns(ctx, tx, p, started, subject)
}

func (r *resolution) pace() plan.Pace {
	pace := rollout.PaceOf(r.result.Revision, r.result.Chosen, policy.Dispatch)
	if r.isDrainedAway() {
		pace.MaxOffline++
	}
	return pace
}

// policyApplied returns what a dispatch's receipt says of the policy. That is nothing if it asked for no approval.
func policyApplied(ctx context.Context, tx *store.Tx, p store.Proposal) (fields map[string]string, loosened []string, err error) {
	if p.Proposal.Change.Operation.IsPreapproved() {
		return nil, nil, nil
	}
	applied, err := store.PolicyFor(ctx, tx.Queries, p)
	if err != nil {
		return nil, nil, err
	}
	loosened, err = loosenedBefore(ctx, tx, p)
	return applied.Fields(), loosened, err
}

// loosenedBefore returns how the project's gate has been loosened since its previous dispatch.
func loosenedBefore(ctx context.Context, tx *store.Tx, p store.Proposal) (loosened []string, err error) {
	rows, err := tx.PolicyChanges(ctx, db.PolicyChangesParams{
		Kinds: id.Strings([]ledger.Kind{ledger.PolicyChanged, ledger.ProjectChanged}), Org: p.Project.Org,
		Project: p.Project.Name, Since: p.Proposal.Since,
	})
	for _, row := range rows {
		if r, _ := ledger.Decode(row.Body); r.Pool == "" || r.Pool == p.Project.Pool {
			loosened = append(loosened, r.Loosened...)
		}
	}
	return loosened, err
}

// advanceProject moves the base. A dry run or a job moves none and hands nothing on, so it makes no proposal stale.
func (r *resolution) advanceProject(ctx context.Context, tx *store.Tx, p store.Proposal) error {
	err := tx.NoteDispatch(ctx, db.NoteDispatchParams{
		ID: p.Proposal.ID, CarriedVars: r.carried.vars, CarriedPlacement: r.carried.placement,
		Follows: r.result.Kind == revision.Apply && r.result.Placement.Follow, Partial: r.result.Tags.LeaveOut(),
		Exception: p.Proposal.Exception,
	})
	if err != nil || !r.result.Kind.ChangesDesiredState() {
		return err
	}
	if err := tx.MoveBase(ctx, p.Project.ID, &p.Proposal.ID); err != nil {
		return err
	}
	return tx.Carry(ctx, p.Project.ID, r.carried.vars, r.carried.placement)
}

func refuseUnlessApproved(p db.Proposal) error {
	if p.State != db.ProposalStateApproved {
		return fault.New(fault.NotApproved, "proposal %s is %s, not approved", p.ID, p.State)
	}
	return nil
}

func (r *resolution) createRuns(
	ctx context.Context, tx *store.Tx, p store.Proposal, started rollout.Rollout, subject ledger.Subject,
) error {
	idle, err := r.hasNothingToDo(ctx, tx.Queries)
	if err != nil {
		return err
	}
	if idle {
		const detail = "nothing to do: every node is already as this revision asks; to undo a change by hand, use --rerun"
		tx.Record(ledger.Receipt{Kind: ledger.RolloutNoop, Actor: ledger.Reconciler, Subject: subject, Summary: detail})
		return endRollout(ctx, tx, started, rollout.Succeeded, detail)
	}
	planned, err := planTry(ctx, tx, p, started, &r.result, r.nodes, nil)
	if err != nil {
		return err
	}
	// The first wave goes out with the dispatch, which saves it a commit.
	return r.launch(ctx, tx, p, started, planned, r.view)
}

// hasNothingToDo reports whether every target reports that it already has what the revision means for it.
func (r *resolution) hasNothingToDo(ctx context.Context, q db.Reader) (bool, error) {
	if r.result.Kind.IsOperation() {
		return false, nil
	}
	rows, err := q.ReachedEffects(ctx, r.project.ID)
	if err != nil {
		return false, err
	}
	effect, err := r.result.Effects()
	if err != nil {
		return false, err
	}
	reached := make(map[id.Node]digest.Digest, len(rows))
	for _, row := range rows {
		reached[row.NodeID] = row.Effect
	}
	return !r.result.Rerun && !slices.ContainsFunc(r.result.Chosen.List, func(t revision.Target) bool {
		return t.Action != revision.ActionApply || reached[t.ID] != effect(t)
	}), nil
}
