package store

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/task"
)

// PolicyOf returns the policy that applies to a project: its own, raised to its pool's.
func PolicyOf(ctx context.Context, q *db.Queries, project db.Project) (policy.Policy, error) {
	pool, err := q.GetPool(ctx, project.Org, project.Pool)
	if IsMissing(err) {
		err = nil // only an archived project outlives its pool
	}
	return project.Policy.AtLeast(pool.Policy), err
}

// Admit says why a rollout of the proposal may not start now. Only under the project's lock is a yes final.
func Admit(ctx context.Context, q *db.Queries, p Proposal, cause policy.Cause) (err error) {
	changes := p.Proposal.Kind.ChangesDesiredState()
	superseded := changes && cause == policy.Retry && *p.Project.BaseProposalID != p.Proposal.ID
	if superseded {
		// What was rolled back has superseded nothing.
		stands, err := q.IsStanding(ctx, p.Project.ID, p.Proposal.ID)
		if superseded = !stands; err != nil {
			return err
		}
	}
	start := policy.Start{
		Cause: cause, NotBefore: p.Proposal.NotBefore, ExpiresAt: p.Proposal.ExpiresAt, Exempt: p.Proposal.Exception != "",
		Superseded: superseded, Once: !changes,
	}
	if start.Policy, err = PolicyOf(ctx, q, p.Project); err != nil {
		return err
	}
	if start.Now, err = q.Now(ctx); err != nil {
		return err
	}
	if err := policy.Admit(start); fault.Is(err, fault.Superseded) {
		return fault.From(err).WithHint("To go back to this one, run: deployctl rollback %s --to %s", p.Project.Name, p.Proposal.ID)
	} else if err != nil {
		return err
	}
	if err := RefuseIfDiverged(ctx, q); err != nil {
		return err
	}
	// Before its success a catch-up only undoes, and nodes have accepted what they go back to.
	if cause == policy.CatchUp && p.Proposal.SucceededAt != nil {
		if err := NeedSignatures(ctx, q, p.Proposal, p.Proposal.Requirement.Signatures); err != nil {
			return err
		}
	}
	active, err := q.ActiveRollout(ctx, p.Project.ID)
	switch {
	case IsMissing(err):
		return nil
	case err != nil:
		return err
	case active.State == db.RolloutStatePaused:
		return fault.New(fault.RolloutInProgress, "the rollout of %[1]s is paused; deployctl cancel %[1]s frees the project", active.ProposalID)
	}
	return fault.New(fault.RolloutInProgress, "the rollout of %s has not ended", active.ProposalID)
}

// NeedSignatures refuses unless a dispatched proposal has this many signatures that a node would still accept, or that of its exception.
func NeedSignatures(ctx context.Context, q *db.Queries, p db.Proposal, count int) error {
	if count == 0 {
		return nil
	}
	fresh, err := q.FreshSigners(ctx, p.ID)
	if err != nil || len(fresh) >= count || slices.Contains(fresh, p.Requester) {
		return err
	}
	return fault.New(fault.NeedsSignatures, "a node that has not had %s takes it only with fresh signatures, and it has %d of %d", p.ID, len(fresh), count).
		WithHint("An approver runs: deployctl sign %s --key FILE", p.ID)
}

// StartRollout makes a rollout with no runs, under the project's next generation.
func (tx *Tx) StartRollout(ctx context.Context, p Proposal, cause policy.Cause, term int64, pace task.Pace) (db.Rollout, error) {
	generation, err := tx.NextGeneration(ctx, p.Project.ID)
	if err != nil {
		return db.Rollout{}, err
	}
	return tx.CreateRollout(ctx, db.CreateRolloutParams{ProposalID: p.Proposal.ID, ProjectID: p.Project.ID, Cause: cause, Term: term, Generation: generation, Pace: pace})
}

// UpdateRollout saves what can change in a rollout that has not ended.
func (tx *Tx) UpdateRollout(ctx context.Context, r db.Rollout) error {
	return tx.SaveRollout(ctx, db.SaveRolloutParams{
		ID: r.ID, State: r.State, Detail: r.Detail, Kill: r.Kill, Term: r.Term,
		CanaryPassed: r.CanaryPassed, AcceptedBroken: r.AcceptedBroken, AcceptedBehind: r.AcceptedBehind,
	})
}

// receiptCause leaves the dispatch unsaid, as it is the rule.
func receiptCause(cause policy.Cause) policy.Cause {
	if cause == policy.Dispatch {
		return ""
	}
	return cause
}

// RecordRollout appends a receipt about a rollout. The term is that of the leader who writes it, or zero for a person.
func (tx *Tx) RecordRollout(p Proposal, r db.Rollout, term int64, receipt ledger.Receipt) {
	receipt.Subject, receipt.Cause = p.Subject(), receiptCause(r.Cause)
	receipt.Fence = ledger.Fence{Term: term, Generation: r.Generation}
	tx.Record(receipt)
}

// Owed returns the latest run of each node that is not as the proposal asks, and whether its before tasks have succeeded.
func Owed(ctx context.Context, q *db.Queries, p db.Proposal) (owed []db.Run, beforeDone bool, err error) {
	runs, err := q.ProposalRuns(ctx, p.ID)
	if err != nil {
		return nil, false, err
	}
	instances, err := q.ListInstances(ctx, p.ProjectID)
	type share struct {
		node   id.Node
		action revision.Action
	}
	settled, seen := map[share]bool{}, map[id.Node]bool{}
	for _, i := range instances {
		settled[share{i.NodeID, i.Action}] = i.Reached && i.ProposalID == p.ID
	}
	for _, r := range runs {
		if done := r.Reported != nil && *r.Reported == db.RunStateSucceeded; r.Action == revision.ActionBefore {
			beforeDone = beforeDone || (done && !r.DryRun)
		} else if done && r.Candidates != nil {
			return nil, false, err
		} else if done && !p.Kind.ChangesDesiredState() {
			settled[share{r.NodeID, r.Action}] = true
		}
	}
	// A node's latest share counts: one that followed may since have been replaced. An undo leaves it owed.
	for _, r := range slices.Backward(runs) {
		if r.Action != revision.ActionBefore && !r.Undo && !seen[r.NodeID] {
			if seen[r.NodeID] = true; !settled[share{r.NodeID, r.Action}] {
				owed = append(owed, r)
			}
		}
	}
	return owed, beforeDone, err
}
