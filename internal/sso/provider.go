// Package sso asks an OIDC provider who a person is, and reads the tokens of CI jobs. It keeps no state but caches.
package sso

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/text"
)

const (
	// DefaultLapse is how long the provider's word lasts.
	DefaultLapse = 4 * time.Hour
	// CallbackPath is where the provider sends browsers back to.
	CallbackPath = "/sign-in/callback"

	minSecret = 26
	maxGroup  = 500
)

// Provider is the OIDC provider that people sign in through.
type Provider struct {
	Issuer, ClientID, ClientSecret string
	// ServerURL is the console's.
	ServerURL string
	// Scopes, if set, replace those that the provider is usually asked for.
	Scopes      []string
	GroupsClaim string
	// TrustEmail takes an address that comes with no email_verified claim.
	TrustEmail bool
	Issuers    *Issuers
}

// Person is what the provider says of someone.
type Person struct {
	Subject, Email string
	Groups         []string
	// Refresh asks again later. It is empty if the provider gave none.
	Refresh string
}

// derive gives each of a sign-in's values its own part of one secret.
func derive(secret, purpose string) string {
	sum := sha256.Sum256([]byte(purpose + "\x00" + secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func (p *Provider) client(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	found, err := p.Issuers.discover(ctx, p.Issuer)
	if err != nil {
		return nil, nil, err
	}
	var offered struct {
		Scopes  []string `json:"scopes_supported"`
		Methods []string `json:"token_endpoint_auth_methods_supported"`
	}
	_ = found.Claims(&offered)
	// Left to guess, oauth2 would repeat a refused call the other way, and report only that answer.
	endpoint := found.Endpoint()
	if endpoint.AuthStyle = oauth2.AuthStyleInHeader; p.ClientSecret == "" || (offered.Methods != nil && !slices.Contains(offered.Methods, "client_secret_basic")) {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	scopes := append([]string{oidc.ScopeOpenID}, p.Scopes...)
	if len(p.Scopes) == 0 {
		// A provider refuses the whole request over a scope that it does not know.
		scopes = append(scopes, "email")
		for _, scope := range []string{"profile", "groups", oidc.ScopeOfflineAccess} {
			if slices.Contains(offered.Scopes, scope) {
				scopes = append(scopes, scope)
			}
		}
	}
	return found, &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: endpoint, RedirectURL: p.ServerURL + CallbackPath, Scopes: scopes}, nil
}

// Begin returns where to send the browser that holds the secret.
func (p *Provider) Begin(ctx context.Context, secret string) (string, error) {
	if len(secret) < minSecret {
		return "", fault.New(fault.InvalidArgument, "the secret must have %d characters or more", minSecret)
	}
	_, config, err := p.client(ctx)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(derive(secret, "state"), oidc.Nonce(derive(secret, "nonce")), oauth2.S256ChallengeOption(derive(secret, "verifier"))), nil
}

// Finish redeems the code that the provider gave that browser.
func (p *Provider) Finish(ctx context.Context, secret, state, code string) (Person, error) {
	if len(secret) < minSecret || subtle.ConstantTimeCompare([]byte(state), []byte(derive(secret, "state"))) != 1 {
		return Person{}, fault.New(fault.Unauthenticated, "this sign-in was not started in this browser, or is too old").WithHint("Start again.")
	}
	found, config, err := p.client(ctx)
	if err != nil {
		return Person{}, err
	}
	ctx = p.Issuers.with(ctx)
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(derive(secret, "verifier")))
	if err != nil {
		return Person{}, explain(err)
	}
	return p.read(ctx, found, token, derive(secret, "nonce"))
}

// Confirm asks about a person again. The reason unauthenticated means that the provider said no.
// A provider may replace the refresh token at each use, so a new one comes back with any other error too.
func (p *Provider) Confirm(ctx context.Context, refresh string) (Person, error) {
	found, config, err := p.client(ctx)
	if err != nil {
		return Person{}, err
	}
	ctx = p.Issuers.with(ctx)
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: refresh}).Token()
	if err != nil {
		return Person{}, explain(err)
	}
	return p.read(ctx, found, token, "")
}

// explain tells the provider's no from its trouble, and from a mistake in our own settings.
func explain(err error) error {
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !answered:
		return fault.New(fault.ProviderUnreachable, "cannot reach the provider: %v", err)
	case answer.ErrorCode == "invalid_grant" && answer.Response.StatusCode < http.StatusInternalServerError:
		return fault.New(fault.Unauthenticated, "the provider refused: %.200s", cmp.Or(answer.ErrorDescription, answer.ErrorCode)).WithHint("Sign in again.")
	}
	return fault.New(fault.ProviderUnreachable, "the provider answered %.200s", strings.TrimSpace(answer.Response.Status+" "+answer.ErrorCode+" "+answer.ErrorDescription)).
		WithHint("If this lasts, an admin should check --oidc-client-id and --oidc-client-secret-file.")
}

// read takes the claims of the ID token, and what that lacks from the userinfo endpoint. Only a refresh may come with no ID token.
func (p *Provider) read(ctx context.Context, found *oidc.Provider, token *oauth2.Token, nonce string) (Person, error) {
	person, said := Person{Refresh: token.RefreshToken}, claims{}
	if raw, _ := token.Extra("id_token").(string); raw != "" || nonce != "" {
		idToken, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
		if err == nil && nonce != "" && idToken.Nonce != nonce {
			err = errors.New("it was made for another sign-in")
		}
		if err != nil || idToken.Claims(&said) != nil {
			return person, fault.New(fault.ProviderUnreachable, "the provider's ID token cannot be trusted: %.200v", err)
		}
	}
	groupsClaim := cmp.Or(p.GroupsClaim, "groups")
	if (said[groupsClaim] == nil || said["email"] == nil || (said["email_verified"] == nil && !p.TrustEmail)) && found.UserInfoEndpoint() != "" {
		more := claims{}
		info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err != nil || info.Claims(&more) != nil || info.Subject != cmp.Or(said.one("sub"), info.Subject) {
			return person, fault.New(fault.ProviderUnreachable, "the provider's userinfo endpoint did not describe the same person: %.200v", err)
		}
		said.fillFrom(more)
	}
	if person.Subject = said.one("sub"); person.Subject == "" || text.Storable(person.Subject, maxGroup) != person.Subject {
		return person, fault.New(fault.ProviderUnreachable, "the provider did not say who signed in")
	}
	if said.one("email_verified") == "true" || (p.TrustEmail && said["email_verified"] == nil) {
		person.Email = strings.ToLower(said.one("email"))
	}
	person.Groups = slices.DeleteFunc(said.all(groupsClaim), func(g string) bool { return text.Storable(g, maxGroup) != g })
	return person, nil
}
