package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

var errVoteUnsigned = fault.New(fault.PermissionDenied, "the token of a signing link votes only with a signature")

type decisionRequest interface {
	call.Mutation
	GetId() string
}

// decide carries out a person's decision on a locked proposal, records a
// refusal if there is one, and returns the proposal as it is afterwards.
func (a api) decide(
	ctx context.Context, req decisionRequest, attempt string, act func(*store.Tx, call.Caller, store.Proposal) error,
) (*deployv1.Proposal, error) {
	c := call.CallerOf(ctx)
	p, err := c.FindProposal(ctx, a.store.Read(), req.GetId())
	if err == nil {
		err = call.Once(ctx, a.store, req, new(emptypb.Empty), func(tx *store.Tx) error {
			locked, _, err := lockProposal(ctx, tx, p)
			if err != nil {
				return err
			}
			return act(tx, c, locked)
		})
	}
	if err != nil {
		return nil, a.recordRefusal(ctx, p.Subject(), attempt, err)
	}
	return a.loadProposal(ctx, p.Proposal.ID, whole)
}

func (a api) Approve(ctx context.Context, req *deployv1.ApproveRequest) (*deployv1.ApproveResponse, error) {
	reviewed, err := digest.Parse(req.GetDigest())
	if err != nil {
		return nil, fault.New(fault.InvalidArgument,
			"an approval must name the whole digest that you reviewed: %v", err).
			WithHint("See it with: deployctl show %.40s", req.GetId())
	}
	if err := call.CheckMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	proposal, err := a.decide(ctx, req, "approve", func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		// Its digest says nothing of what runs before it, or beside it.
		if p.Train() != "" {
			return fault.New(fault.InTrain, "%s is a member of train %s, and is approved with that", p.Proposal.ID, p.Train()).
				WithHint("Run: deployctl approve %s", p.Train())
		}
		weighed, err := mayApprove(ctx, tx, c, p, reviewed)
		if err != nil {
			return err
		}
		return a.vote(ctx, tx, c, p, weighed, req)
	})
	return &deployv1.ApproveResponse{Proposal: proposal}, err
}

// mayApprove returns the case that it has weighed.
func mayApprove(
	ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal, reviewed digest.Digest,
) (policy.Case, error) {
	weighed, err := caseOf(ctx, tx.Queries, p)
	if err != nil {
		return weighed, err
	}
	return weighed, checkVote(c, p, weighed, reviewed, func() (policy.Verdict, error) { return judgeCase(ctx, tx, weighed) })
}

// checkVote calls judge only if the answer depends on how others have voted.
func checkVote(
	c call.Caller, p store.Proposal, weighed policy.Case, reviewed digest.Digest, judge func() (policy.Verdict, error),
) error {
	if err := checkApprover(c, p, weighed, reviewed); err != nil {
		return err
	}
	// Those who let it through renew their signatures, so that its nodes can still catch up.
	if p.Proposal.ClosedAt != nil && slices.Contains(p.Proposal.Approvers, string(c.User)) {
		return nil
	}
	verdict, err := judge()
	if err != nil {
		return err
	}
	if doubt := weighed.Doubt(c.User, verdict.Counted); doubt != nil {
		return doubt
	}
	return nil
}

// checkApprover refuses whoever could not approve the proposal, however others have voted.
func checkApprover(c call.Caller, p store.Proposal, weighed policy.Case, reviewed digest.Digest) error {
	if slices.Contains(weighed.Requesters(), c.User) {
		return fault.New(fault.SelfApproval, "%s requested %s, and so cannot approve it", c.User, p.Proposal.ID).
			WithHint("Ask someone else. To see who can approve it, run: deployctl show %s", p.Proposal.ID)
	}
	if err := mayVote(c, p, reviewed); err != nil {
		return err
	}
	if p.Proposal.Requirement.ExcludeAuthors && slices.Contains(weighed.Authors, c.User) {
		return fault.New(fault.AuthorApproval,
			"%s wrote some of the commits in %s, and the policy lets no author approve", c.User, p.Proposal.ID).
			WithHint("To see who can approve it, run: deployctl show %s", p.Proposal.ID)
	}
	if refusal := weighed.TokenRefusal(c.Makers); refusal != nil {
		return refusal
	}
	return nil
}

// mayVote asks for an approver, who has reviewed this very proposal.
func mayVote(c call.Caller, p store.Proposal, reviewed digest.Digest) error {
	if err := c.Require(policy.Approver, call.ScopeOf(p.Project)); err != nil {
		return err
	}
	if reviewed == p.Proposal.Digest {
		return nil
	}
	return fault.New(fault.DigestMismatch, "the digest of %s is not %.80s", p.Proposal.ID, reviewed).
		WithHint("What you reviewed is not this proposal. Read it with: deployctl show %s", p.Proposal.ID)
}

func (a api) vote(
	ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal, weighed policy.Case, req *deployv1.ApproveRequest,
) error {
	if c.OnlySigns() && req.GetSignature() == nil {
		return errVoteUnsigned
	}
	message := req.GetMessage()
	closed := refuseUnlessOpen(ctx, tx, p.Proposal)
	// Saying yes again changes nothing, and is no mistake. But it replaces a vote whose token has turned out not to
	// count.
	makers, voted := weighed.VotedWith[c.User]
	again := voted && weighed.TokenRefusal(makers) == nil
	if again && (closed == nil || fault.Is(closed, fault.Dispatched)) {
		if req.GetSignature() == nil {
			return nil
		}
		return a.sign(ctx, tx, c, p, req.GetSignature(), signed.ForApproval)
	}
	if closed != nil {
		return closed
	}
	// The person or the bot may have been disabled since the call began.
	if _, err := lookup.EnabledUser(ctx, tx, c.Token.UserName); err != nil {
		return err
	}
	cast := db.CastVoteParams{
		ProposalID: p.Proposal.ID, Approver: c.User, Digest: p.Proposal.Digest, Message: message,
		TokenBy: c.TokenBy, Makers: c.Makers, Via: c.Actor().Via,
	}
	if err := tx.CastVote(ctx, cast); err != nil {
		return err
	}
	receipt := ledger.Receipt{
		Kind: ledger.ProposalVoted, Actor: c.Actor(), Subject: p.Subject(),
		Summary: "approved " + p.Proposal.Digest.Short(),
	}
	if req.GetSignature() != nil {
		approval, err := a.keepSignature(ctx, tx, c, p, req.GetSignature(), signed.ForApproval)
		if err != nil {
			return err
		}
		receipt.Signed, receipt.SigningOrigin = wire.ReadStatement(req.GetSignature()), approval.Origin
		receipt.Summary += ", and " + wordSignature(approval)
	}
	receipt.Summary = call.WithMessage(receipt.Summary, message)
	tx.Record(receipt)
	_, err := settle(ctx, tx, &p)
	return err
}

func (a api) Reject(ctx context.Context, req *deployv1.RejectRequest) (*deployv1.RejectResponse, error) {
	if strings.TrimSpace(req.GetMessage()) == "" {
		return nil, fault.New(fault.InvalidArgument, "to reject or close a proposal, you must say why").
			WithHint("Add -m WHY.")
	}
	proposal, err := a.decide(ctx, req, "reject", func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		reviewed := cmp.Or(digest.Digest(req.GetDigest()), p.Proposal.Digest)
		if err := mayVote(c, p, reviewed); err != nil {
			return err
		}
		return end(ctx, tx, c, p, fault.Rejected, req.GetMessage())
	})
	return &deployv1.RejectResponse{Proposal: proposal}, err
}

func (a api) Withdraw(ctx context.Context, req *deployv1.WithdrawRequest) (*deployv1.WithdrawResponse, error) {
	proposal, err := a.decide(ctx, req, "withdraw", func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		if err := mayWithdraw(c, p); err != nil {
			return err
		}
		return end(ctx, tx, c, p, fault.Withdrawn, req.GetMessage())
	})
	return &deployv1.WithdrawResponse{Proposal: proposal}, err
}

func mayWithdraw(c call.Caller, p store.Proposal) error {
	if c.User == p.Proposal.Requester || isOnCallFor(c, p) || c.Grants.Allow(policy.Admin, call.ScopeOf(p.Project)) {
		return nil
	}
	return fault.New(fault.PermissionDenied,
		"only its requester, %s, or an admin can withdraw %s", p.Proposal.Requester, p.Proposal.ID).
		WithHint("An approver can end it with: deployctl reject %s -m WHY", p.Proposal.ID)
}

func end(
	ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal, reason fault.Reason, message string,
) error {
	if err := call.CheckMessage(message); err != nil {
		return err
	}
	err := refuseUnlessOpen(ctx, tx, p.Proposal)
	if fault.Is(err, fault.Dispatched) && reason == fault.Rejected {
		return closeApproval(ctx, tx, c, p, message, err)
	}
	if err != nil {
		return err
	}
	return tx.EndProposal(ctx, c.Actor(), p, reason, call.WithMessage(fmt.Sprintf("%s by %s", reason, c.User), message))
}
