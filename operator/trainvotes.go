package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) ApproveTrain(ctx context.Context, req *deployv1.ApproveTrainRequest) (*deployv1.ApproveTrainResponse, error) {
	if _, err := digest.Parse(req.GetDigest()); err != nil {
		return nil, fault.New(fault.InvalidArgument, "an approval must name the whole digest that you reviewed: %v", err).
			WithHint("See it with: deployctl show %.40s", req.GetId())
	}
	if err := call.CheckMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	var notVoted map[string]string
	shown, err := a.decideTrain(ctx, req, "approve", func(tx *store.Tx, c call.Caller, t store.Train) (err error) {
		if err := checkTrainDigest(t, req.GetDigest()); err != nil {
			return err
		}
		if err := refuseIfEnded(t); err != nil && t.State != train.Succeeded {
			return err
		}
		notVoted, err = a.voteOnMembers(ctx, tx, c, t, req)
		return err
	})
	return &deployv1.ApproveTrainResponse{Train: shown, NotVoted: notVoted}, err
}

func checkTrainDigest(t store.Train, reviewed string) error {
	if reviewed == string(t.Row.Digest) {
		return nil
	}
	return fault.New(fault.DigestMismatch, "the digest of %s is not %.80s", t.ID, reviewed).
		WithHint("What you reviewed is not this train. Read it with: deployctl show %s", t.ID)
}

// voteOnMembers casts an ordinary vote on each member that the caller may approve, and says why not of the others.
func (a api) voteOnMembers(
	ctx context.Context, tx *store.Tx, c call.Caller, t store.Train, req *deployv1.ApproveTrainRequest,
) (notVoted map[string]string, err error) {
	for member := range req.GetSignatures() {
		if !slices.ContainsFunc(t.Members, func(m train.Member) bool { return string(m.Proposal) == member }) {
			return nil, fault.New(fault.InvalidArgument, "there is a signature for %.40q, which is no member of %s", member, t.ID)
		}
	}
	var voted []string
	var refusals []error
	receipts, notVoted := len(tx.Receipts()), map[string]string{}
	for _, p := range t.Proposals {
		if !maySee(c, p) {
			continue
		}
		refusal, err := a.voteOnMember(ctx, tx, c, p, req)
		switch {
		case err != nil:
			return nil, aboutMember(p.Project.Name, err)
		case refusal != nil:
			refusals, notVoted[string(p.Proposal.ID)] = append(refusals, refusal), refusal.Error()
		default:
			voted = append(voted, p.Project.Name)
		}
	}
	if len(voted) == 0 {
		return nil, trainRefusal(t, refusals)
	}
	if len(tx.Receipts()) > receipts {
		summary := fmt.Sprintf("approved %s, for %s", t.Row.Digest.Short(), strings.Join(voted, ", "))
		recordTrain(tx, c.Actor(), t, ledger.TrainVoted, call.WithMessage(summary, req.GetMessage()))
	}
	return notVoted, nil
}

// voteOnMember tells a vote that is not the caller's to cast from one that has gone wrong, such as by a bad signature.
func (a api) voteOnMember(
	ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal, req *deployv1.ApproveTrainRequest,
) (refusal, err error) {
	weighed, err := mayApprove(ctx, tx, c, p, p.Proposal.Digest)
	if err != nil {
		if class := fault.From(err).Cause.Class(); class == fault.ClassRefused || class == fault.ClassForbidden {
			return err, nil
		}
		return nil, err
	}
	vote := &deployv1.ApproveRequest{Message: req.GetMessage(), Signature: req.GetSignatures()[string(p.Proposal.ID)]}
	if err = a.vote(ctx, tx, c, p, weighed, vote); fault.Is(err, fault.Dispatched) || errors.Is(err, errVoteUnsigned) {
		return err, nil
	}
	return nil, err
}

// trainRefusal picks why the caller could vote on no member. That they lack a role somewhere says the least.
func trainRefusal(t store.Train, refusals []error) error {
	i := max(0, slices.IndexFunc(refusals, func(err error) bool { return !fault.Is(err, fault.PermissionDenied) }))
	if !fault.Is(refusals[i], fault.SelfApproval) {
		return refusals[i]
	}
	return fault.New(fault.SelfApproval, "you requested %s, and so cannot approve it", t.ID).
		WithHint("Ask someone else. To see who can approve it, run: deployctl show %s", t.ID)
}

func (a api) RejectTrain(ctx context.Context, req *deployv1.RejectTrainRequest) (*deployv1.RejectTrainResponse, error) {
	if strings.TrimSpace(req.GetMessage()) == "" {
		return nil, fault.New(fault.InvalidArgument, "to reject or close a train, you must say why").WithHint("Add -m WHY.")
	}
	shown, err := a.decideTrain(ctx, req, "reject", func(tx *store.Tx, c call.Caller, t store.Train) error {
		if err := mayRejectTrain(c, t); err != nil {
			return err
		}
		if err := checkTrainDigest(t, req.GetDigest()); err != nil && req.GetDigest() != "" {
			return err
		}
		if err := call.CheckMessage(req.GetMessage()); err != nil {
			return err
		}
		if t.State == train.Failed || t.State == train.Paused {
			return closeTrain(ctx, tx, c, t, req.GetMessage())
		}
		return endTrainAtGate(ctx, tx, c, t, fault.Rejected, req.GetMessage())
	})
	return &deployv1.RejectTrainResponse{Train: shown}, err
}

func (a api) WithdrawTrain(ctx context.Context, req *deployv1.WithdrawTrainRequest) (*deployv1.WithdrawTrainResponse, error) {
	if err := call.CheckMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	shown, err := a.decideTrain(ctx, req, "withdraw", func(tx *store.Tx, c call.Caller, t store.Train) error {
		if err := mayWithdrawTrain(c, t); err != nil {
			return err
		}
		return endTrainAtGate(ctx, tx, c, t, fault.Withdrawn, req.GetMessage())
	})
	return &deployv1.WithdrawTrainResponse{Train: shown}, err
}

func mayRejectTrain(c call.Caller, t store.Train) error {
	return requireOfAny(c, t, func(p store.Proposal) error { return c.Require(policy.Approver, call.ScopeOf(p.Project)) })
}

func mayWithdrawTrain(c call.Caller, t store.Train) error {
	requester := t.Proposals[0].Proposal.Requester
	isAdmin := func(p store.Proposal) bool { return c.Grants.Allow(policy.Admin, call.ScopeOf(p.Project)) }
	if c.User == requester || slices.ContainsFunc(t.Proposals, isAdmin) {
		return nil
	}
	return fault.New(fault.PermissionDenied, "only its requester, %s, or an admin can withdraw %s", requester, t.ID).
		WithHint("An approver can end it with: deployctl reject %s -m WHY", t.ID)
}

func endTrainAtGate(
	ctx context.Context, tx *store.Tx, c call.Caller, t store.Train, reason fault.Reason, message string,
) error {
	if err := refuseIfEnded(t); err != nil {
		return err
	}
	if !t.State.IsOpen() {
		return fault.New(fault.Dispatched, "train %s has already started", t.ID).
			WithHint("Follow it with deployctl wait %[1]s, or stop it with: deployctl cancel %[1]s", t.ID)
	}
	why := call.WithMessage(fmt.Sprintf("%s by %s", reason, c.User), message)
	if err := endOpenMembers(ctx, tx, c.Actor(), t, reason, why); err != nil {
		return err
	}
	_, err := moveTrain(ctx, tx, c.Actor(), t, t.End(reason, why))
	return err
}
