package auth

import (
	"context"
	"time"

	"golang.org/x/oauth2"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	codeLife     = 10 * time.Minute
	maxChallenge = 128
	// minRetrySecret keeps whoever finds a used code from guessing the rest.
	minRetrySecret = 26
)

// CreateSignInCode returns a code that opens one session as the caller.
func (s *Service) CreateSignInCode(
	ctx context.Context, req *deployv1.CreateSignInCodeRequest,
) (*deployv1.CreateSignInCodeResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.CreateSignInCodeResponse)
	if len(req.GetChallenge()) > maxChallenge {
		return nil, fault.New(fault.InvalidArgument, "the challenge is longer than %d bytes", maxChallenge)
	}
	// A code is redeemed once, so this bounds sessions too.
	if err := s.allowCaller(c, makingCodes); err != nil {
		return nil, err
	}
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) (err error) {
		res.Code, err = tx.IssueSignInCode(ctx, c.Token.ID, req.GetChallenge(), codeLife)
		res.Url = wire.SignInURL(s.url, res.GetCode())
		return err
	})
}

// RedeemCode trades a sign-in code for a console session or, with its verifier, for a token.
func (s *Service) RedeemCode(
	ctx context.Context, req *deployv1.RedeemCodeRequest,
) (*deployv1.RedeemCodeResponse, error) {
	res, challenge := new(deployv1.RedeemCodeResponse), ""
	if req.GetVerifier() != "" {
		challenge = oauth2.S256ChallengeFromVerifier(req.GetVerifier())
	}
	if secret := req.GetRetrySecret(); secret != "" && len(secret) < minRetrySecret {
		return nil, fault.New(fault.InvalidArgument, "the retry secret is shorter than %d bytes", minRetrySecret)
	}
	return res, call.Once(ctx, s.store, redemption{req}, res, func(tx *store.Tx) error {
		parent, err := takeCode(ctx, tx, req.GetCode(), challenge)
		if err != nil {
			return err
		}
		expires := time.Now().Add(min(sessionLife, time.Until(parent.ExpiresAt)))
		if _, err := lookup.EnabledUser(ctx, tx, parent.UserName); err != nil {
			return err
		}
		var token db.Token
		if challenge == "" {
			token, res.Secret, err = tx.IssueSession(ctx, parent, expires)
		} else {
			by := ledger.Actor{Name: string(parent.UserName), Token: parent.ID}
			token, res.Secret, err = tx.IssueToken(ctx, by, parent.UserName, "deployctl login", expires)
		}
		res.Token = describeToken(token)
		return err
	})
}

// redemption lets a caller who has not heard the answer ask again, and nobody else.
type redemption struct{ *deployv1.RedeemCodeRequest }

// GetIdempotencyKey is a hash, since keys are stored as they are.
func (r redemption) GetIdempotencyKey() string {
	if r.GetRetrySecret() == "" {
		return ""
	}
	return digest.Of([]byte(r.GetCode() + "\x00" + r.GetRetrySecret())).Hex()
}

// takeCode uses up a sign-in code, and returns the token that it was made with, if that still works.
func takeCode(ctx context.Context, tx *store.Tx, code, challenge string) (db.Token, error) {
	parentID, err := tx.TakeSignInCode(ctx, id.HashSecret(code), challenge)
	if store.IsMissing(err) {
		return db.Token{}, fault.New(fault.Unauthenticated, "the sign-in code is unknown, used or too old").
			WithHint("Get a new one. For the console, run: deployctl console")
	}
	if err != nil {
		return db.Token{}, err
	}
	parent, err := tx.GetToken(ctx, parentID)
	if err != nil {
		return db.Token{}, err
	}
	return liveToken(ctx, tx.Queries, parent.Hash)
}
