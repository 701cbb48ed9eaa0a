package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/people"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

var exceptionKinds = map[policy.Exception]ledger.Kind{
	policy.BreakGlass: ledger.ProposalBreakGlass,
	policy.OnCall:     ledger.ProposalOnCall,
}

// readException checks that the caller may ask for the exception that a request names.
func readException(c call.Caller, req proposalRequest, at policy.Scope) (policy.Exception, error) {
	e := policy.Exception(wire.Word(req.GetException()))
	_, rollsBackProject := req.(*deployv1.RollbackRequest)
	_, rollsBackTrain := req.(*deployv1.RollbackTrainRequest)
	isRollback := rollsBackProject || rollsBackTrain
	switch {
	case e == "":
		return "", nil
	case exceptionKinds[e] == "" || (e == policy.OnCall && !isRollback):
		return "", fault.New(fault.InvalidArgument, "the exceptions are break_glass and, for a rollback, on_call")
	case e == policy.BreakGlass && strings.TrimSpace(req.GetMessage()) == "":
		return "", fault.New(fault.InvalidArgument, "breaking the glass needs a reason").WithHint("Add -m WHY.")
	case req.GetAt() != nil:
		return "", fault.New(fault.InvalidArgument,
			"what can be scheduled can be approved: give a time or an exception, not both")
	}
	return e, c.Require(policy.Role(e), at)
}

func recordException(tx *store.Tx, by ledger.Actor, p store.Proposal) {
	summary := "rolled back alone, on call; flagged until someone else reviews it"
	if p.Proposal.Exception == policy.BreakGlass {
		summary = "BROKE THE GLASS; flagged until someone else reviews it"
	}
	tx.Record(ledger.Receipt{
		Kind: exceptionKinds[p.Proposal.Exception], Actor: by, Subject: p.Subject(),
		Summary: call.WithMessage(summary, p.Proposal.Message),
	})
}

// idleTime returns how long ago an earlier proposal last ran, or nil unless the prepared rollback would give its nodes
// just that again.
func (a api) idleTime(
	ctx context.Context, earlier db.Proposal, prepared *deployv1.ReconcileRevision,
) (*policy.Duration, error) {
	was, err := a.store.Revision(ctx, earlier.Digest)
	if err != nil {
		return nil, err
	}
	is, err := a.resolved(ctx, prepared)
	if err != nil {
		return nil, err
	}
	if same, err := repeats(was, is, prepared.GetDifference().GetNodesAdded()); err != nil || !same {
		return nil, err
	}
	until, err := a.store.Read().RanUntil(ctx, earlier.ID)
	if err != nil {
		return nil, err
	}
	now, err := a.store.Read().Now(ctx)
	if err != nil {
		return nil, err
	}
	return new(policy.Duration(now.Sub(until).Round(time.Second))), nil
}

// repeats reports whether a revision gives each node just what an earlier one did, and puts the app on no new node.
func repeats(was, is *store.Revision, nodesAdded []string) (bool, error) {
	wasEffect, err := was.Effects()
	if err != nil {
		return false, err
	}
	isEffect, err := is.Effects()
	if err != nil {
		return false, err
	}
	ran := map[id.Node]revision.Target{}
	for _, t := range was.Chosen.List {
		if t.Action == revision.ActionApply {
			ran[t.ID] = t
		}
	}
	for _, t := range is.Chosen.List {
		then, hadIt := ran[t.ID]
		if !hadIt {
			// It has joined since, and runs what is being undone.
			then = t
		}
		isNew := !hadIt && slices.Contains(nodesAdded, t.Name)
		if t.Action == revision.ActionApply && (isNew || isEffect(t) != wasEffect(then)) {
			return false, nil
		}
	}
	return true, nil
}

func (a api) ReviewException(
	ctx context.Context, req *deployv1.ReviewExceptionRequest,
) (*deployv1.ReviewExceptionResponse, error) {
	if strings.TrimSpace(req.GetMessage()) == "" {
		return nil, fault.New(fault.InvalidArgument, "a review must say what it found").WithHint("Add -m TEXT.")
	}
	proposal, err := a.decide(ctx, req, "review", func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		if err := checkReview(ctx, tx.Queries, c, p); err != nil {
			return err
		}
		if err := call.CheckMessage(req.GetMessage()); err != nil {
			return err
		}
		summary := fmt.Sprintf("reviewed the %s of %s", p.Proposal.Exception, p.Proposal.Requester)
		tx.Record(ledger.Receipt{
			Kind: ledger.ProposalReviewed, Actor: c.Actor(), Subject: p.Subject(),
			Summary: call.WithMessage(summary, req.GetMessage()),
		})
		return tx.NoteReviewed(ctx, p.Proposal.ID, cmp.Or(p.Proposal.ReviewedBy, string(c.User)))
	})
	return &deployv1.ReviewExceptionResponse{Proposal: proposal}, err
}

func checkReview(ctx context.Context, q db.Reader, c call.Caller, p store.Proposal) error {
	if err := mayReview(c, p); err != nil {
		return err
	}
	return people.RefuseSamePerson(ctx, q, c, p.Proposal.Requester, p.Proposal.CreatedAt)
}

// mayReview asks for an approver or an admin, other than whoever made the exception.
func mayReview(c call.Caller, p store.Proposal) error {
	at, isOwn := call.ScopeOf(p.Project), c.User == p.Proposal.Requester
	switch {
	case !isOwn && !c.Grants.Allow(policy.Admin, at) && !c.Grants.Allow(policy.Approver, at):
		return c.Require(policy.Approver, at)
	case p.Proposal.Exception == "" || p.Proposal.State != db.ProposalStateDispatched:
		return fault.New(fault.InvalidArgument,
			"%s was not dispatched by an exception, so there is nothing to review", p.Proposal.ID)
	case isOwn:
		return fault.New(fault.SelfApproval, "%s made the exception, and so cannot review it", c.User).
			WithHint("Ask an approver or an admin.")
	}
	return nil
}
