// Package sso asks an OIDC provider who a person is, and reads the tokens of CI jobs. It keeps no state but caches.
package sso

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

const (
	// DefaultLapse is how long the provider's word lasts.
	DefaultLapse = 4 * time.Hour
	// CallbackPath is where the provider sends browsers back to.
	CallbackPath = "/sign-in/callback"

	minSecret = 26
)

// Provider is the OIDC provider that people sign in through.
type Provider struct {
	Issuer, ClientID, ClientSecret string
	// ServerURL is the console's.
	ServerURL string
	// Scopes, if set, replace those that the provider is usually asked for.
	Scopes      []string
	GroupsClaim string
	// TrustEmail takes an address that the provider does not call verified.
	TrustEmail bool
	Issuers    *Issuers

	reach reach
}

// Answer is what the provider sends a browser back with: a code or an error.
type Answer struct{ State, Code, Error, ErrorDescription string }

// RetryError means that the provider refused a scope. Send the same browser to URL, which asks for less.
type RetryError struct{ URL string }

func (*RetryError) Error() string { return "the provider refused a scope" }

// discovery is the provider's description of itself.
type discovery struct {
	*oidc.Provider
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	// GraphHost is set by Entra alone.
	GraphHost string `json:"msgraph_host"`
	KeysURL   string `json:"jwks_uri"`
}

// isGitea is true of Forgejo too. Neither names itself, so they are known by a path of their own.
func (d discovery) isGitea() bool { return strings.HasSuffix(d.KeysURL, "/login/oauth/keys") }

// derive gives each of an attempt's values its own part of the sign-in's one secret.
func derive(secret, purpose string, attempt int) string {
	if attempt > 0 {
		purpose += strconv.Itoa(attempt)
	}
	sum := sha256.Sum256([]byte(purpose + "\x00" + secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// attemptOf returns the attempt that a state belongs to, if it is one of this secret's.
func attemptOf(secret, state string) (attempt int, found bool) {
	for attempt := range optionalScopes {
		if subtle.ConstantTimeCompare([]byte(state), []byte(derive(secret, "state", attempt))) == 1 {
			return attempt, true
		}
	}
	return 0, false
}

func (p *Provider) discover(ctx context.Context) (discovery, error) {
	found, err := p.Issuers.discover(ctx, p.Issuer)
	if err != nil {
		return discovery{}, err
	}
	var d discovery
	_ = found.Claims(&d) // all of them are optional
	d.Provider = found
	return d, nil
}

func (p *Provider) client(d discovery) *oauth2.Config {
	// Left to guess, oauth2 would repeat a refused call the other way, and report only that answer.
	endpoint := d.Endpoint()
	endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if p.ClientSecret == "" || (d.AuthMethods != nil && !slices.Contains(d.AuthMethods, "client_secret_basic")) {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: endpoint, RedirectURL: p.ServerURL + CallbackPath}
}

// Begin returns where to send the browser that has the secret.
func (p *Provider) Begin(ctx context.Context, secret string) (string, error) {
	if len(secret) < minSecret {
		return "", fault.New(fault.InvalidArgument, "the secret must have %d characters or more", minSecret)
	}
	d, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return p.signInURL(d, secret, 0), nil
}

func (p *Provider) signInURL(d discovery, secret string, attempt int) string {
	client := p.client(d)
	client.Scopes = p.scopes(d.Scopes, attempt)
	options := []oauth2.AuthCodeOption{oidc.Nonce(derive(secret, "nonce", attempt)), oauth2.S256ChallengeOption(derive(secret, "verifier", attempt))}
	if !slices.Contains(d.Scopes, oidc.ScopeOfflineAccess) {
		// This is how Google is asked for a refresh token. A provider ignores a parameter that it does not know.
		options = append(options, oauth2.AccessTypeOffline)
	}
	if p.Issuer == googleIssuer {
		// Google gives one only with its consent page, which it otherwise shows each person once.
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	return client.AuthCodeURL(derive(secret, "state", attempt), options...)
}

// Finish redeems the code that the provider gave that browser. The error may be a *RetryError.
func (p *Provider) Finish(ctx context.Context, secret string, answer Answer) (Person, error) {
	attempt, isOurs := attemptOf(secret, answer.State)
	switch {
	// Without a sign-in under way, anyone's link could put words on the console's page.
	case len(secret) < minSecret || (!isOurs && answer.Error == ""):
		return Person{}, fault.New(fault.Unauthenticated, "this sign-in was not started in this browser, or is too old").WithHint("Start again.")
	case answer.Error != "" && (!isOurs || answer.Error != "invalid_scope"):
		return Person{}, fault.New(fault.Unauthenticated, "the provider did not sign you in: %.200s", cmp.Or(answer.ErrorDescription, answer.Error))
	}
	d, err := p.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	if answer.Error != "" {
		return Person{}, p.askForLess(d, secret, attempt, "", cmp.Or(answer.ErrorDescription, answer.Error))
	}
	ctx = p.Issuers.with(ctx)
	token, err := p.client(d).Exchange(ctx, answer.Code, oauth2.VerifierOption(derive(secret, "verifier", attempt)))
	// Keycloak finds only now that the person lacks the role for offline tokens.
	if reply, ok := errors.AsType[*oauth2.RetrieveError](err); ok && reply.ErrorCode == "not_allowed" {
		return Person{}, p.askForLess(d, secret, attempt, oidc.ScopeOfflineAccess, cmp.Or(reply.ErrorDescription, reply.ErrorCode))
	}
	if err != nil {
		return Person{}, explain(err)
	}
	return p.read(ctx, d, token, derive(secret, "nonce", attempt))
}

// askForLess returns a *RetryError, or the refusal if there is nothing left to do without. The culprit is empty if it is unknown.
func (p *Provider) askForLess(d discovery, secret string, attempt int, culprit, why string) error {
	if next, found := p.nextAttempt(d.Scopes, attempt, culprit); found {
		return &RetryError{URL: p.signInURL(d, secret, next)}
	}
	return fault.New(fault.Unauthenticated, "the provider refused the scopes %q: %.200s", strings.Join(p.scopes(d.Scopes, attempt), " "), why).
		WithHint("An admin allows them there, or names others with --oidc-scopes.")
}

// Confirm asks about a person again. The reason unauthenticated means that the provider said no.
// A provider may replace the refresh token at each use, so a new one comes back with any other error too.
func (p *Provider) Confirm(ctx context.Context, refresh string) (Person, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	ctx = p.Issuers.with(ctx)
	token, err := p.client(d).TokenSource(ctx, &oauth2.Token{RefreshToken: refresh}).Token()
	if err != nil {
		return Person{}, explain(err)
	}
	return p.read(ctx, d, token, "")
}
