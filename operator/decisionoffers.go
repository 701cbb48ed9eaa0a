package operator

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// decisions puts a vote, a rejection, a withdrawal and a review through the checks of their calls.
func (s steering) decisions(ctx context.Context) (*deployv1.Decisions, error) {
	d := new(deployv1.Decisions)
	if err := offerReview(ctx, s.q, s.caller, s.p, d); err != nil {
		return nil, err
	}
	// People vote on a member's train, and end that.
	if s.p.Train() != "" {
		return d, nil
	}
	if closed := refuseUnlessOpen(ctx, s.q, s.p.Proposal); closed != nil {
		return d, onlyFailure(closed)
	}
	d.Reject, d.Withdraw = mayVote(s.caller, s.p, s.p.Proposal.Digest) == nil, mayWithdraw(s.caller, s.p) == nil
	refusal := offerVote(ctx, s.q, s.caller, s.p, d)
	if refusal != nil {
		d.ApprovalRefusal = wire.Objection(fault.From(refusal))
	}
	return d, onlyFailure(refusal)
}

func (s trainSteering) decisions(ctx context.Context) (*deployv1.Decisions, error) {
	d, isOpen := new(deployv1.Decisions), s.t.State.IsOpen()
	d.Reject, d.Withdraw = isOpen && mayRejectTrain(s.caller, s.t) == nil, isOpen && mayWithdrawTrain(s.caller, s.t) == nil
	seen := slices.DeleteFunc(slices.Clone(s.t.Proposals), func(p store.Proposal) bool { return !maySee(s.caller, p) })
	for _, p := range seen {
		if err := offerReview(ctx, s.q, s.caller, p, d); err != nil {
			return nil, err
		}
	}
	if s.t.State != train.Pending {
		return d, nil
	}
	var refusals []error
	for _, p := range seen {
		refusal := refuseUnlessOpen(ctx, s.q, p.Proposal)
		if refusal == nil {
			refusal = offerVote(ctx, s.q, s.caller, p, d)
		}
		if err := onlyFailure(refusal); err != nil {
			return nil, err
		}
		if refusal != nil {
			refusals = append(refusals, refusal)
		}
	}
	if len(refusals) == len(seen) {
		d.ApprovalRefusal = wire.Objection(fault.From(trainRefusal(s.t, refusals)))
	}
	return d, nil
}

// offerVote adds an open proposal to those that the caller may approve, if their vote would help. It returns a refusal.
func offerVote(ctx context.Context, q db.Reader, c call.Caller, p store.Proposal, d *deployv1.Decisions) error {
	weighed, err := caseOf(ctx, q, p)
	if err != nil {
		return err
	}
	var verdict policy.Verdict
	err = checkVote(c, p, weighed, p.Proposal.Digest, func() (policy.Verdict, error) {
		verdict = policy.Judge(weighed)
		return verdict, nil
	})
	if err == nil && p.Proposal.State == db.ProposalStatePending && slices.Contains(verdict.Eligible, c.User) {
		d.Approve = append(d.Approve, string(p.Proposal.ID))
	}
	return err
}

func offerReview(ctx context.Context, q db.Reader, c call.Caller, p store.Proposal, d *deployv1.Decisions) error {
	if p.Proposal.ReviewedBy != "" {
		return nil
	}
	refusal := checkReview(ctx, q, c, p)
	if refusal == nil {
		d.Review = append(d.Review, string(p.Proposal.ID))
	}
	return onlyFailure(refusal)
}

// onlyFailure drops a refusal, and keeps the error of a check that could not be made.
func onlyFailure(err error) error {
	if fault.Is(err, fault.Internal) {
		return err
	}
	return nil
}
