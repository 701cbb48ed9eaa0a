// Package auth signs people, bots and CI jobs in, finds the caller behind each token, and manages who may do what:
// users, groups, grants, SSO mappings and job rules.
package auth

import (
	"log/slog"
	"time"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/limit"
	"github.com/countersign-deploy/countersign/internal/backend/sso"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/operator/internal/guard"
	"github.com/countersign-deploy/countersign/store"
)

// Config is what a Service needs.
type Config struct {
	Store *store.Store
	Fleet *fleet.Fleet
	Guard *guard.Guard
	// Issuers verifies the tokens of CI jobs.
	Issuers *sso.Issuers
	// Provider is nil without SSO.
	Provider *sso.Provider
	// Lapse is how long rights from SSO last unless the provider confirms them.
	Lapse time.Duration
	// URL is where people sign in, and the audience of jobs' tokens.
	URL string
	// SigningOrigin is where people sign with passkeys, if they can.
	SigningOrigin signed.Origin
	Log           *slog.Logger
}

// Service handles SignInService, IdentityService, and AccessService but for an org's settings.
type Service struct {
	store    *store.Store
	fleet    *fleet.Fleet
	guard    *guard.Guard
	issuers  *sso.Issuers
	provider *sso.Provider
	lapse    time.Duration
	url      string
	log      *slog.Logger
	// selfService limits what users do to their own tokens, sessions and links.
	selfService   *limit.Limiter
	signingOrigin signed.Origin
}

// New returns a Service. The leader runs its KeepConfirming and LapseOverdue.
func New(cfg Config) *Service {
	return &Service{
		store: cfg.Store, fleet: cfg.Fleet, guard: cfg.Guard,
		issuers: cfg.Issuers, provider: cfg.Provider, lapse: cfg.Lapse, url: cfg.URL, log: cfg.Log,
		selfService: limit.New(selfServicePerMinute, "calls of this kind by this user"), signingOrigin: cfg.SigningOrigin,
	}
}
