// Package githubapp gets the installation tokens of GitHub Apps, and keeps them until they are near their end.
package githubapp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
)

const (
	timeout = 10 * time.Second
	// margin is the life that a token has left when it is replaced, which is enough for the longest fetch.
	margin = 15 * time.Minute
	// silenceKept spares each fetch the wait for an API that does not answer, which the fetch may not even need.
	silenceKept = 30 * time.Second
	maxReply    = 1 << 20
	maxTokens   = 10_000
)

// Tokens is safe for concurrent use.
type Tokens struct {
	kept *memo.Expiring[digest.Digest, string]
	now  func() time.Time
	use  use
}

// use is all that a token is asked to allow, whatever else the app may do.
type use struct {
	// permissions is in JSON. The rest words them, for an app that lacks them.
	permissions, deed, names string
}

var (
	reading = use{`{"contents":"read"}`, "read the contents of repositories", "the permission Contents"}
	posting = use{
		`{"pull_requests":"write","statuses":"write"}`, "post comments and commit statuses",
		"write access to Pull requests and Commit statuses",
	}
)

// New returns Tokens that can only read repositories.
func New() *Tokens { return newFor(reading) }

// NewForForge returns Tokens that can only write to pull requests and set commit statuses.
func NewForForge() *Tokens { return newFor(posting) }

func newFor(u use) *Tokens {
	return &Tokens{kept: memo.NewExpiring[digest.Digest, string](maxTokens), now: time.Now, use: u}
}

// Exchange returns the credentials with a token in the place of each app, and so without the apps' keys.
// An app that gets no token leaves a Failure, which matters only if its host turns out to be read.
func (t *Tokens) Exchange(ctx context.Context, credentials credential.Set) credential.Set {
	exchanged := slices.Clone(credentials)
	var asking sync.WaitGroup
	for i, c := range credentials {
		if c.App == nil {
			continue
		}
		asking.Go(func() {
			now := t.now()
			token, err := t.kept.Get(ctx, keyOf(c), now, func(ctx context.Context) (string, time.Duration, error) {
				return t.use.request(ctx, c, now)
			})
			exchanged[i] = credential.Credential{Kind: c.Kind, Host: c.Host, User: "x-access-token", Secret: token, Trust: c.Trust, FromApp: true}
			if err != nil {
				exchanged[i].Failure = fault.From(err)
			}
		})
	}
	asking.Wait()
	return exchanged
}

// Forget drops the tokens of these credentials. It is for when a host has refused one, as after it was revoked.
// It reports whether any of them is an app.
func (t *Tokens) Forget(credentials credential.Set) (hasApp bool) {
	for _, c := range credentials {
		if c.App != nil {
			t.kept.Forget(keyOf(c))
			hasApp = true
		}
	}
	return hasApp
}

// keyOf covers the private key, since anyone may know the IDs of another's app.
func keyOf(c credential.Credential) digest.Digest {
	parts := []string{c.Host, c.App.String(), string(digest.Of([]byte(c.App.Key))), c.Trust}
	return digest.Of([]byte(strings.Join(parts, "\n")))
}

// apiOf returns where the API of a git host is. It is no setting, so that an app's signature goes to no other party.
func apiOf(gitHost string) (host, path string) {
	if gitHost == "github.com" || strings.HasSuffix(gitHost, ".ghe.com") {
		return "api." + gitHost, ""
	}
	return gitHost, "/api/v3"
}

// sign makes the JWT by which an app proves itself. GitHub allows it ten minutes, and a minute each way is left for clocks.
func sign(app credential.GitHubApp, now time.Time) (string, error) {
	key, err := app.PrivateKey()
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: app.ID, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), Expiry: jwt.NewNumericDate(now.Add(9 * time.Minute)),
	}).Serialize()
}

func (u use) request(ctx context.Context, c credential.Credential, now time.Time) (token string, keep time.Duration, err error) {
	signed, err := sign(*c.App, now)
	if err != nil {
		return "", 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	host, path := apiOf(c.Host)
	address := "https://" + host + path + "/app/installations/" + strconv.FormatInt(c.App.Installation, 10) + "/access_tokens"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"permissions":`+u.permissions+`}`))
	if err != nil {
		return "", 0, err
	}
	req.Header.Set("Authorization", "Bearer "+signed)
	req.Header.Set("Accept", "application/vnd.github+json")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "Countersign")

	// An admin named the host by storing the credential. A round trip follows no redirect to any other.
	transport := netguard.Guard{}.With(host).Transport([]byte(c.Trust))
	defer transport.CloseIdleConnections()
	res, err := transport.RoundTrip(req)
	if err != nil && ctx.Err() != nil {
		return "", silenceKept, unreachable(c, ctx.Err(), 0)
	}
	if err != nil {
		return "", 0, unreachable(c, err, 0)
	}
	defer res.Body.Close()
	return u.readReply(c, res, now)
}

func (u use) readReply(c credential.Credential, res *http.Response, now time.Time) (token string, keep time.Duration, err error) {
	var reply struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
		Message   string    `json:"message"`
	}
	err = json.NewDecoder(io.LimitReader(res.Body, maxReply)).Decode(&reply)
	if res.StatusCode != http.StatusCreated {
		return "", 0, u.explain(c, res, reply.Message)
	}
	if err != nil || reply.Token == "" {
		return "", 0, unreachable(c, err, 0)
	}
	// The end is by GitHub's clock, so the life is measured by that too.
	if theirs, err := http.ParseTime(res.Header.Get("Date")); err == nil {
		now = theirs
	}
	return reply.Token, min(reply.ExpiresAt.Sub(now), time.Hour) - margin, nil
}
