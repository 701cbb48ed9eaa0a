// Package admission answers whether nodes may be made to act. It gathers the facts from the store, and policy.Admit
// decides. The operator, the reconciler and the fleet all ask here.
package admission

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/store"
)

// Admit says why a rollout of the proposal may not start now. Only under the project's lock is a yes final.
func Admit(ctx context.Context, q db.Reader, p store.Proposal, cause policy.Cause) error {
	start, err := StartOf(ctx, q, p, cause)
	if err != nil {
		return err
	}
	return policy.Admit(start)
}

// StartOf gathers what the database knows for policy.Admit. Votes and staleness are for the caller to add.
func StartOf(ctx context.Context, q db.Reader, p store.Proposal, cause policy.Cause) (s policy.Start, err error) {
	row := p.Proposal
	s = policy.Start{
		Cause: cause, NotBefore: row.NotBefore, ExpiresAt: row.ExpiresAt, Again: store.WholeOf(row),
		Exempt: row.Exception != "", Succeeded: row.SucceededAt != nil,
	}
	if row.ClosedBy != "" {
		s.Closed = fault.New(fault.Closed, "%s was closed by %s", row.ID, row.ClosedBy).
			WithHint("Prepare the change again.")
	}
	if s.Policy, err = store.PolicyFor(ctx, q, p); err != nil {
		return s, err
	}
	if s.Now, err = q.Now(ctx); err != nil {
		return s, err
	}
	if err := addLine(ctx, q, p, &s); err != nil {
		return s, err
	}
	s.Diverged = RefuseIfDiverged(ctx, q)
	s.Unsigned = refuseIfUnsigned(ctx, q, p, cause)
	if cause == policy.Retry || cause == policy.Stage {
		s.Canceled, s.Superseded = refuseIfCanceled(ctx, q, row, cause), RefuseIfSuperseded(ctx, q, p)
	}
	s.OutOfTurn = RefuseOutOfTurn(ctx, q, p, false)
	for _, finding := range []error{s.Diverged, s.Unsigned, s.Canceled, s.Superseded, s.OutOfTurn} {
		if fault.Is(finding, fault.Internal) {
			return s, finding
		}
	}
	return s, nil
}

// RefuseIfSuperseded refuses a dispatched proposal that a later one has taken the place of.
func RefuseIfSuperseded(ctx context.Context, q db.Reader, p store.Proposal) error {
	if !p.Proposal.Kind.ChangesDesiredState() || *p.Project.BaseProposalID == p.Proposal.ID {
		return nil
	}
	// What was rolled back has superseded nothing.
	successes, err := store.LoadLastSuccesses(ctx, q, p.Project.ID)
	if err != nil || successes[p.Project.ID].StandsAs(p.Proposal.ID) {
		return err
	}
	return fault.New(fault.Superseded, "a later proposal has been dispatched").
		WithHint("To go back to this one, run: deployctl rollback %s --to %s", p.Project.Name, p.Proposal.ID)
}

func refuseIfCanceled(ctx context.Context, q db.Reader, p db.Proposal, cause policy.Cause) error {
	tries, err := store.LoadTries(ctx, q, p.ID)
	if err != nil || !rollout.WasCanceled(tries) {
		return err
	}
	reason := fault.NothingToRetry
	if cause == policy.Stage {
		reason = fault.NotApproved
	}
	return fault.New(reason, "%s was canceled", p.ID).WithHint("Prepare the change again.")
}

// RefuseIfDiverged holds changes while the database is known to have lost history.
func RefuseIfDiverged(ctx context.Context, q db.Reader) error {
	lost, err := store.LoadLostHistory(ctx, q)
	if err != nil {
		return err
	}
	return lost.Refusal()
}
