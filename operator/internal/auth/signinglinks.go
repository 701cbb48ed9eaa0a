package auth

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
	"github.com/countersign-deploy/countersign/store"
)

const signingLinkLife = 10 * time.Minute

// IsForSigning reports whether the token of a signing link may call a procedure. Each of these finds its subject with
// Caller.FindProposal, RequireSigned or RequireRevision, which keep such a token to its own proposal or train.
func IsForSigning(procedure string) bool {
	return slices.Contains([]string{
		deployv1connect.AccessServiceWhoAmIProcedure,
		deployv1connect.ProposalServiceGetProposalProcedure,
		deployv1connect.ProposalServiceApproveProcedure,
		deployv1connect.ProposalServiceSignProcedure,
		deployv1connect.TrainServiceGetTrainProcedure,
		deployv1connect.TrainServiceApproveTrainProcedure,
		deployv1connect.ContentServiceGetRevisionProcedure,
		deployv1connect.ContentServiceReadFilesProcedure,
	}, procedure)
}

// CreateSigningLink returns the address at which the caller signs one proposal or train with a passkey.
func (s *Service) CreateSigningLink(
	ctx context.Context, req *deployv1.CreateSigningLinkRequest,
) (*deployv1.CreateSigningLinkResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.CreateSigningLinkResponse)
	proposals, err := proposalsOf(ctx, s.store.Read(), c, req.GetId())
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(proposals, func(p store.Proposal) bool { return maySign(c, p) }) {
		return nil, fault.New(fault.PermissionDenied, "%s lacks the approver role for %s", c.User, req.GetId())
	}
	if s.signingOrigin == "" {
		return nil, fault.New(fault.InvalidArgument, "the server has no --signing-origin, so there is no signing page").
			WithHint("Sign with an SSH key: deployctl approve %s --key FILE", req.GetId())
	}
	if err := call.CheckMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	if err := s.allowCaller(c, makingSigningLinks); err != nil {
		return nil, err
	}
	expires := time.Now().Add(min(signingLinkLife, time.Until(c.Token.ExpiresAt)))
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) error {
		token, secret, err := tx.IssueSigningToken(ctx, c.Token, req.GetId(), expires)
		res.Url = wire.SigningURL(string(s.signingOrigin), req.GetId(), secret, req.GetMessage())
		res.ExpiresAt = timestamppb.New(token.ExpiresAt)
		return err
	})
}

// proposalsOf returns a proposal, or the members of a train.
func proposalsOf(ctx context.Context, q db.Reader, c call.Caller, which string) ([]store.Proposal, error) {
	if !id.IsTrain(which) {
		p, err := c.FindProposal(ctx, q, which)
		return []store.Proposal{p}, err
	}
	t, err := store.LoadTrain(ctx, q, id.Train(which))
	if store.IsMissing(err) {
		return nil, fault.New(fault.NotFound, "there is no train %.40q", which)
	}
	return t.Proposals, err
}

// maySign only spares the log a token that could do nothing. The gate decides whether a signature is taken.
func maySign(c call.Caller, p store.Proposal) bool {
	madeException := p.Proposal.Exception != "" && p.Proposal.Requester == c.User
	return madeException || c.Has(policy.Approver, call.ScopeOf(p.Project))
}

// checkSession ends a signing token with the session that made it, however that has ended.
func checkSession(ctx context.Context, q db.Reader, token db.Token) error {
	if token.SignsFor == "" {
		return nil
	}
	session, err := q.GetToken(ctx, id.Token(token.SessionOf))
	if err == nil {
		_, err = liveToken(ctx, q, session.Hash)
	}
	if store.IsMissing(err) || fault.Is(err, fault.Unauthenticated) {
		return fault.New(fault.Unauthenticated, "the session that made this signing link has ended").WithHint(askForLink)
	}
	return err
}
