package operator

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/store"
)

// settle moves an open proposal to pending or approved, as its votes and the policy
// now have it. The transaction must have locked the org's settings and the proposal.
func settle(ctx context.Context, tx *store.Tx, p *store.Proposal) (policy.Verdict, error) {
	verdict, err := judgeLocked(ctx, tx, *p)
	if err != nil {
		return verdict, err
	}
	was, now := p.Proposal, &p.Proposal
	if isSettled(was, verdict) {
		return verdict, nil
	}
	now.ApprovalsRequired, now.Approvers = int32(verdict.People()), id.Strings(verdict.Counted)
	now.State, now.Requirement = stateUnder(verdict), verdict.Required
	if now.State != was.State {
		receipt := ledger.Receipt{Actor: ledger.Gate, Subject: p.Subject(), Approvers: now.Approvers}
		receipt.Kind, receipt.Summary = describeVerdict(verdict, *now)
		tx.Record(receipt)
	}
	saved := db.SetVerdictParams{
		ID: now.ID, State: now.State, Requirement: now.Requirement,
		ApprovalsRequired: now.ApprovalsRequired, Approvers: now.Approvers,
	}
	if verdict.Barred != nil {
		saved.Reason, saved.Detail = string(verdict.Barred.Cause), verdict.Barred.Message
	}
	return verdict, tx.SetVerdict(ctx, saved)
}

func stateUnder(v policy.Verdict) db.ProposalState {
	if v.Approved() {
		return db.ProposalStateApproved
	}
	return db.ProposalStatePending
}

// isSettled reports whether the proposal's row already says what the verdict does.
func isSettled(p db.Proposal, v policy.Verdict) bool {
	return p.State == stateUnder(v) && p.ApprovalsRequired == int32(v.People()) &&
		slices.Equal(p.Approvers, id.Strings(v.Counted)) && reflect.DeepEqual(p.Requirement, v.Required)
}

// describeVerdict words the receipt of a verdict that has changed a proposal's state.
func describeVerdict(v policy.Verdict, p db.Proposal) (ledger.Kind, string) {
	const unapproved = "passed the gate with no one approving"
	switch {
	case v.Barred != nil:
		return ledger.ProposalReopened, "pending again: " + v.Barred.Message
	case !v.Approved():
		words := fmt.Sprintf("pending again: it now has %d of %s", len(v.Counted), text.Count(v.People(), "approval"))
		if len(v.Missing) > 0 {
			words += ", and lacks " + text.List(text.Keys(v.Missing))
		} else if v.Unsigned > 0 {
			words += ", and lacks " + text.Count(v.Unsigned, "signature")
		}
		return ledger.ProposalReopened, words
	case v.Exempt:
		return ledger.ProposalApproved, unapproved + ", by the exception " + string(p.Exception)
	case p.Change.Operation.IsPreapproved():
		return ledger.ProposalApproved, "passed the gate " + p.Change.Operation.Authority(p.Requester)
	case v.People() == 0:
		return ledger.ProposalApproved, unapproved + ": the project requires no approval"
	}
	return ledger.ProposalApproved, "passed the gate, approved by " + text.List(id.Strings(v.Counted))
}

// lockProposal locks a proposal, after its org's settings and its project, and returns it as it then is,
// with the settings' version.
func lockProposal(ctx context.Context, tx *store.Tx, p store.Proposal) (store.Proposal, int64, error) {
	version, err := tx.LockSettings(ctx, p.Project.Org)
	if err != nil {
		return p, 0, err
	}
	if p.Project, err = tx.LockProject(ctx, p.Project.ID); err != nil {
		return p, 0, err
	}
	p.Proposal, err = tx.LockProposal(ctx, p.Proposal.ID)
	return p, version, err
}

func settleAll(ctx context.Context, tx *store.Tx, at policy.Scope) error {
	open, err := tx.LockOpenProposals(ctx, at.Org, at.Project)
	for i := 0; i < len(open) && err == nil; i++ {
		_, err = settle(ctx, tx, (*store.Proposal)(&open[i]))
	}
	return err
}

// refuseUnlessOpen says why nobody can vote on a proposal any more, or withdraw it.
func refuseUnlessOpen(ctx context.Context, q db.Reader, p db.Proposal) error {
	again := policy.AgainHint(store.WholeOf(p))
	if p.State == db.ProposalStateRejected || p.State == db.ProposalStateWithdrawn {
		again = "Prepare the change again."
	}
	now, err := q.Now(ctx)
	switch {
	case err != nil:
		return err
	case p.State == db.ProposalStateDispatched:
		return fault.New(fault.Dispatched, "proposal %s has already been dispatched", p.ID).
			WithHint("Follow it with deployctl wait %[1]s, or stop it with: deployctl cancel %[1]s", p.ID)
	case p.ClosedAt != nil:
		return fault.New(fault.Reason(p.Reason), "proposal %s is %s", p.ID, text.StateWith(string(p.State), p.Detail)).
			WithHint("%s", again)
	case !now.Before(p.ExpiresAt):
		return fault.New(fault.Expired, "proposal %s has expired", p.ID).WithHint("%s", again)
	}
	return nil
}
