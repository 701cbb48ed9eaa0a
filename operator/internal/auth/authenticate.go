package auth

import (
	"context"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
	"github.com/countersign-deploy/countersign/store"
)

// Authenticate finds who makes a call, and refuses a procedure that a bot or a job may not use in their name.
func (s *Service) Authenticate(ctx context.Context, spec connect.Spec, header http.Header) (call.Caller, error) {
	scheme, secret, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return call.Caller{}, fault.New(fault.Unauthenticated, "the call has no token").
			WithHint("Send the header Authorization: Bearer TOKEN, or sign in with: deployctl login")
	}
	c, err := panics.CatchValue(func() (call.Caller, error) {
		return s.identify(ctx, id.HashSecret(strings.TrimSpace(secret)), header.Get(onBehalfHeader))
	})
	if err != nil {
		return call.Caller{}, err
	}
	if c.Actor().Via != "" && !mayDelegate(spec) {
		return call.Caller{}, fault.New(fault.PermissionDenied,
			"for a person, a bot or a CI job may only read, and act on proposals")
	}
	if c.OnlySigns() && !IsForSigning(spec.Procedure) {
		return call.Caller{}, c.BeyondLink()
	}
	if c.Token.Unused {
		return c, s.store.Autocommit().NoteTokenUsed(ctx, c.Token.ID)
	}
	return c, nil
}

func (s *Service) identify(ctx context.Context, tokenHash []byte, handle string) (call.Caller, error) {
	q := s.store.Read()
	token, err := liveToken(ctx, q, tokenHash)
	if err != nil {
		return call.Caller{}, err
	}
	if err := checkSession(ctx, q, token); err != nil {
		return call.Caller{}, err
	}
	c := call.Caller{User: token.UserName, Token: token, TokenBy: token.CreatedBy, Makers: token.Makers}
	if handle != "" {
		if c, err = onBehalfOf(ctx, q, c, handle); err != nil {
			return call.Caller{}, err
		}
	}
	standing, err := q.Standing(ctx, c.User, token.CreatedAt)
	if err != nil {
		return call.Caller{}, err
	}
	if err := checkStanding(c, standing, s.url); err != nil {
		return call.Caller{}, err
	}
	if token.Job != nil {
		c.Grants, err = jobGrants(ctx, q, *token.Job)
	} else {
		var grants []db.Grant
		grants, err = q.UserGrants(ctx, c.User)
		c.Grants = grantsInForce(grants, standing.Lapsed)
	}
	if err != nil {
		return call.Caller{}, err
	}
	c.Renames, err = store.LoadRenames(ctx, q, projectsOf(c.Grants)...)
	return c, err
}

func projectsOf(grants policy.Grants) (projects []string) {
	for _, g := range grants {
		if g.Project != "" {
			projects = append(projects, g.Project)
		}
	}
	return projects
}

// onBehalfOf returns the person whom a bot knows by the handle, calling with the bot's token.
func onBehalfOf(ctx context.Context, q db.Reader, bot call.Caller, handle string) (call.Caller, error) {
	if bot.Token.Job != nil {
		return call.Caller{}, fault.New(fault.PermissionDenied, "a CI job acts only for whoever triggered it")
	}
	link, err := linkedUser(ctx, q, bot.User, handle)
	if err != nil {
		return call.Caller{}, err
	}
	return call.Caller{
		User: id.User(link.UserName), Token: bot.Token, Handle: handle,
		TokenBy: link.TokenBy, Makers: bot.Makers.Join(link.Makers),
	}, nil
}

// checkStanding refuses a user who is disabled, or whose rights from SSO have lapsed.
func checkStanding(c call.Caller, standing db.StandingRow, signInURL string) error {
	// A token that the master key has made since the lapse is the way in while the provider is down.
	wayIn := c.Handle == "" && c.Token.CreatedBy == ledger.MasterKey.Name && standing.LapsedEarlier
	switch {
	case standing.Disabled:
		return fault.New(fault.Unauthenticated, "%s is disabled", c.User)
	case standing.Lapsed && !wayIn:
		return fault.New(fault.Lapsed,
			"the rights of %s have lapsed, since the provider has not confirmed them", c.User).
			WithHint("Sign in again at %s, or with: deployctl login --sso", signInURL)
	}
	return nil
}

// grantsInForce leaves out those from SSO once they have lapsed, before the leader has got to deleting them.
func grantsInForce(rows []db.Grant, lapsed bool) policy.Grants {
	var grants policy.Grants
	for _, g := range rows {
		if !g.FromSSO || !lapsed {
			grants = append(grants, policy.Grant{Role: g.Role, Scope: grantScope(g)})
		}
	}
	return grants
}

const (
	askForToken = "Ask an admin for a new token, then run: deployctl login"
	askForLink  = "Open the change in the console, and press its button again."
)

func liveToken(ctx context.Context, q db.Reader, hash []byte) (db.Token, error) {
	row, err := q.TokenByHash(ctx, hash)
	if store.IsMissing(err) {
		return db.Token{}, fault.New(fault.Unauthenticated, "this server does not know the token").WithHint(askForToken)
	}
	if err != nil {
		return db.Token{}, err
	}
	return row.Token, checkLive(row.Token, row.Expired)
}

// checkLive is told whether the token has expired, since that goes by the database's clock.
func checkLive(token db.Token, expired bool) error {
	var why string
	switch {
	case token.RevokedAt != nil && len(token.Makers.WithAccess()) > 0:
		why = "was revoked, or deployctl login has exchanged it for another"
	case token.RevokedAt != nil:
		why = "was revoked"
	case expired:
		why = "expired at " + token.ExpiresAt.UTC().Format(time.RFC3339)
	default:
		return nil
	}
	refusal := fault.New(fault.Unauthenticated, "the token %s", why)
	if token.SignsFor != "" {
		return refusal.WithHint(askForLink)
	}
	if token.CreatedBy == ledger.SSO.Name {
		return refusal.WithHint("Sign in again with: deployctl login --sso")
	}
	return refusal.WithHint(askForToken)
}

// mayDelegate keeps a bot or a job from making itself a token, a link or a setting in a person's name.
func mayDelegate(spec connect.Spec) bool {
	if spec.IdempotencyLevel == connect.IdempotencyNoSideEffects {
		return spec.Procedure != deployv1connect.AccessServiceListTokensProcedure
	}
	return strings.HasPrefix(spec.Procedure, "/grpc.reflection.") ||
		spec.Procedure == deployv1connect.AppLogServiceReadAppLogsProcedure ||
		strings.HasPrefix(spec.Procedure, "/"+deployv1connect.ProposalServiceName+"/") ||
		strings.HasPrefix(spec.Procedure, "/"+deployv1connect.TrainServiceName+"/")
}

// Refresh looks the caller up again. Streams call it as they go, so that none outlives its token or its role.
func (s *Service) Refresh(ctx context.Context) (call.Caller, error) {
	return s.identify(ctx, call.CallerOf(ctx).Token.Hash, call.CallerOf(ctx).Handle)
}
