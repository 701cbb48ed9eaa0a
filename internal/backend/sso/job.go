package sso

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// System is a kind of CI service.
type System string

// The systems.
const (
	GitHub System = "github"
	GitLab System = "gitlab"
)

// dialects has each system's public issuer, and its names for what we read.
var dialects = map[System]struct{ issuer, repository, login, number, run string }{
	GitHub: {"https://token.actions.githubusercontent.com", "repository", "actor", "actor_id", "run_id"},
	GitLab: {"https://gitlab.com", "project_path", "user_login", "user_id", "job_id"},
}

// PublicIssuer returns the issuer of the system's public service.
func (s System) PublicIssuer() string { return dialects[s].issuer }

// Rule says which jobs are meant.
type Rule struct {
	System             System
	Issuer, Repository string
	Claims             map[string]string
}

var repositoryPattern = regexp.MustCompile(`^[\w.-]+(/[\w.-]+)+$`)

// Check refuses a rule that could never match, or would match strangers' jobs.
func (r Rule) Check() error {
	switch {
	case r.System.PublicIssuer() == "":
		return fault.New(fault.InvalidArgument, "the CI system must be github or gitlab")
	case !repositoryPattern.MatchString(r.Repository) || len(r.Repository) > 300:
		return fault.New(fault.InvalidArgument, "%.140q is not a repository's path, such as acme/shop", r.Repository)
	case len(text.Pairs(r.Claims)) > 1000:
		return fault.New(fault.InvalidArgument, "the claims are longer than 1000 bytes")
	}
	for name, pattern := range r.Claims {
		if name == "" || pattern == "" {
			return fault.New(fault.InvalidArgument, "a claim needs a name and a value")
		}
	}
	return CheckIssuer(r.Issuer)
}

func (r Rule) String() string {
	words := fmt.Sprintf("%s jobs of %s", r.System, r.Repository)
	if r.Issuer != r.System.PublicIssuer() {
		words += " at " + r.Issuer
	}
	if len(r.Claims) > 0 {
		words += " with " + text.Pairs(r.Claims)
	}
	return words
}

// JobToken is a job's token, once it has been verified.
type JobToken struct {
	issuer string
	claims claims
}

// IssuerOf returns what a token says of its issuer, unverified. Nothing is fetched from one that no rule names.
func IssuerOf(raw string) string {
	var said claims
	if parts := strings.Split(raw, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &said)
	}
	return text.Storable(said.one("iss"), 300)
}

// VerifyJob checks a token's signature, expiry and audience.
func (is *Issuers) VerifyJob(ctx context.Context, issuer, audience, raw string) (JobToken, error) {
	token := JobToken{issuer: issuer}
	found, err := is.discover(ctx, issuer)
	if err != nil {
		return token, err
	}
	verified, err := found.Verifier(&oidc.Config{ClientID: audience}).Verify(is.with(ctx), raw)
	if err != nil {
		return token, fault.New(fault.Unauthenticated, "the job's token is not valid: %.300s", strings.TrimPrefix(err.Error(), "oidc: ")).
			WithHint("It must be fresh, and its audience must be %s.", audience)
	}
	return token, verified.Claims(&token.claims)
}

// Repository returns the repository that the job runs for.
func (t JobToken) Repository(s System) string { return t.claims.one(dialects[s].repository) }

// Lacks returns the first of a rule's claims that the token does not have, or nothing.
func (t JobToken) Lacks(r Rule) string {
	if r.Issuer != t.issuer || !strings.EqualFold(t.Repository(r.System), r.Repository) {
		return dialects[r.System].repository
	}
	for _, name := range text.Keys(r.Claims) {
		if !matchesClaim(r.Claims[name], t.claims.one(name)) || t.claims[name] == nil {
			return name
		}
	}
	return ""
}

// Covers reports whether the rule admits every job that another does.
func (r Rule) Covers(other Rule) bool {
	for name, pattern := range r.Claims {
		if narrower, asks := other.Claims[name]; !asks || !matchesClaim(pattern, narrower) {
			return false
		}
	}
	return r.System == other.System && r.Issuer == other.Issuer && strings.EqualFold(r.Repository, other.Repository)
}

func matchesClaim(pattern, value string) bool {
	matches, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", value)
	return matches
}

// Job is what the token that a job is given keeps of it.
type Job struct {
	// Host is the CI system's, such as github.com.
	Host string `json:"host"`
	// Accounts name the person who triggered it: by login, then by number.
	Accounts []string `json:"accounts"`
	Rules    []int64  `json:"rules"`
}

// Job returns the job, and a description of it.
func (t JobToken) Job(s System) (Job, string, error) {
	d, job := dialects[s], Job{Host: githubHost}
	if u, err := url.Parse(t.issuer); err == nil && !strings.EqualFold(u.Hostname(), githubIssuerHost) {
		job.Host = strings.ToLower(u.Hostname())
	}
	job.Accounts = []string{job.Host + ":" + strings.ToLower(t.claims.one(d.login)), job.Host + ":id=" + t.claims.one(d.number)}
	for _, account := range job.Accounts {
		if id.Account.Check(account) != nil {
			return job, "", fault.New(fault.Unauthenticated, "the job's token does not say who triggered it, in the claims %s and %s", d.login, d.number)
		}
	}
	return job, text.Storable(fmt.Sprintf("job %s of %s/%s, triggered by %s", t.claims.one(d.run), job.Host, t.Repository(s), t.claims.one(d.login)), 500), nil
}

// Via is what receipts say that the job came through.
func (j Job) Via() id.User { return id.User("ci:" + j.Host) }

// Stranger is the requester of a job whose account is no user's. No user can have such a name.
func (j Job) Stranger() id.User { return id.User("ci:" + j.Accounts[0]) }
