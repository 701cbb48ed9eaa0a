package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/facts"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// dispatch is the one transaction through which a change leaves the gate. The
// caller holds the term. It checks the settings version, the proposal's state
// and expiry, and the base; then marks the proposal and creates its rollout.
func (r *resolution) dispatch(ctx context.Context, tx *store.Tx, term int64, proposal id.Proposal, clearance *deployv1.Clearance) error {
	version, err := tx.HoldSettings(ctx, r.project.Org)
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
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	if err := refuseUnlessApproved(p.Proposal); err != nil {
		return err
	}
	switch {
	case version != clearance.GetSettingsVersion() || !slices.Equal(clearance.GetApprovers(), p.Proposal.Approvers):
		return fault.New(fault.SettingsChanged, "settings, grants or votes changed after the gate checked them")
	case !now.Before(p.Proposal.ExpiresAt):
		return fault.New(fault.Expired, "proposal %s has expired", proposal)
	case p.Project.BaseSequence != r.result.Base.Sequence:
		return fault.New(fault.StaleRevision, "another proposal was dispatched after this one was prepared")
	}
	if err := refuseIfBusy(ctx, tx.Queries, p.Project); err != nil {
		return err
	}

	if _, err := tx.CloseProposal(ctx, db.CloseProposalParams{ID: proposal, State: db.ProposalStateDispatched}); err != nil {
		return err
	}
	generation, err := r.advanceProject(ctx, tx, proposal)
	if err != nil {
		return err
	}
	subject := p.Subject()
	subject.Fence = ledger.Fence{Term: term, Generation: generation}
	summary := "dispatched, approved by " + text.List(p.Proposal.Approvers)
	if len(p.Proposal.Approvers) == 0 {
		summary = "dispatched, and no one approved: no approval was required"
	}
	tx.Record(ledger.Receipt{Kind: ledger.ProposalDispatched, Actor: ledger.Reconciler, Subject: subject, Approvers: p.Proposal.Approvers, Summary: summary})
	if r.result.Kind.ChangesDesiredState() {
		if err := endRivals(ctx, tx, p); err != nil {
			return err
		}
	}
	return r.createRollout(ctx, tx, p, subject)
}

// advanceProject takes the next generation. A dry run or a job moves no base and hands nothing on, so it makes no proposal stale.
func (r *resolution) advanceProject(ctx context.Context, tx *store.Tx, proposal id.Proposal) (int64, error) {
	if !r.result.Kind.ChangesDesiredState() {
		return tx.NextGeneration(ctx, r.project.ID)
	}
	return tx.AdvanceProject(ctx, db.AdvanceProjectParams{
		ID: r.project.ID, BaseProposalID: &proposal, CarriedVars: r.carried.vars, CarriedPlacement: r.carried.placement,
	})
}

func refuseUnlessApproved(p db.Proposal) error {
	if p.State != db.ProposalStateApproved {
		return fault.New(fault.NotApproved, "proposal %s is %s, not approved", p.ID, p.State)
	}
	return nil
}

func refuseIfBusy(ctx context.Context, q *db.Queries, project db.Project) error {
	active, err := q.ActiveRollout(ctx, project.ID)
	if store.IsMissing(err) {
		return nil
	} else if err != nil {
		return err
	}
	return fault.New(fault.RolloutInProgress, "the rollout of %s has not ended", active.ProposalID)
}

// endRivals ends the project's other open proposals, whose base has just moved.
func endRivals(ctx context.Context, tx *store.Tx, winner store.Proposal) error {
	rivals, err := tx.LockOpenProposals(ctx, winner.Project.Org, winner.Project.Name)
	if err != nil {
		return err
	}
	for _, rival := range rivals {
		detail := fmt.Sprintf("%s was dispatched first, so what this was compared with has changed", winner.Proposal.ID)
		if err := tx.EndProposal(ctx, ledger.Reconciler, store.Proposal(rival), fault.StaleRevision, detail); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolution) createRollout(ctx context.Context, tx *store.Tx, p store.Proposal, subject ledger.Subject) error {
	rollout, err := tx.CreateRollout(ctx, db.CreateRolloutParams{
		ProposalID: p.Proposal.ID, ProjectID: p.Project.ID, Term: subject.Fence.Term, Generation: subject.Fence.Generation,
		TimeoutSeconds: int64(time.Duration(r.result.Plan.Rollout.Timeout).Seconds()),
	})
	if err != nil {
		return err
	}
	instances, err := tx.ListInstances(ctx, p.Project.ID)
	if err != nil {
		return err
	}
	if idle, err := nothingToDo(&r.result, instances); err != nil {
		return err
	} else if idle {
		const detail = "nothing to do: every node is already as this revision asks"
		tx.Record(ledger.Receipt{Kind: ledger.RolloutNoop, Actor: ledger.Reconciler, Subject: subject, Summary: detail})
		return tx.EndRollout(ctx, rollout.ID, db.RolloutStateSucceeded, detail)
	}

	effect, err := r.result.Effects()
	if err != nil {
		return err
	}
	var runs []db.CreateRunsParams
	telling := func(t revision.Target) bool {
		c, _ := r.node(t.Name)
		return c.connected && !c.cordoned && !c.facts.Has(facts.DryRun)
	}
	for i, wave := range waves(r.result.Chosen.List, r.result.Plan.Rollout, telling) {
		for _, t := range wave {
			runs = append(runs, db.CreateRunsParams{
				ID: id.NewRun(), RolloutID: rollout.ID, NodeID: t.ID, Action: t.Action, Wave: int32(i + 1), Effect: effect(t),
			})
		}
	}
	if r.result.Placement.Any && r.result.Kind == revision.Job {
		for _, t := range r.result.Chosen.List {
			runs[0].Candidates = append(runs[0].Candidates, string(t.ID))
		}
		runs = runs[:1]
	}
	if _, err := tx.CreateRuns(ctx, runs); err != nil {
		return err
	}
	// The first wave goes out with the dispatch, which saves it a commit.
	return r.advance(ctx, tx, subject.Fence.Term, rollout.ID, r.view)
}

// nothingToDo reports whether every target has already reached what the revision means for it.
func nothingToDo(rev *store.Revision, instances []db.ListInstancesRow) (bool, error) {
	effect, err := rev.Effects()
	reached := map[id.Node]digest.Digest{}
	for _, instance := range instances {
		if instance.Reached {
			reached[instance.NodeID] = instance.Effect
		}
	}
	return !rev.Rerun && !slices.ContainsFunc(rev.Chosen.List, func(t revision.Target) bool {
		return t.Action != revision.ActionApply || reached[t.ID] != effect(t)
	}), err
}
