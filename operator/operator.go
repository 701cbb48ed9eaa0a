// Package operator is the gate through which every change must pass. It opens proposals, counts votes, clears what is
// approved for dispatch, and lets people steer a rollout.
//
// It also wires up the rest of the API, which is in the packages under internal:
//
//	auth       sign-in, and who may do what
//	settings   orgs, projects, pools, nodes and config files
//	inventory  the status of servers, nodes and projects
//	feed       receipts, the output of runs, and webhooks
//	applogs    the logs of running apps
//	content    revisions, their files and their diffs
//	secrets    whom to encrypt to
//	push       a git host's word that there was a push
//	publish    commit statuses and pull-request comments
//	scheduler  runbooks that are due
//
// Those share call, guard, people, edit, describe and lanes. None of them imports this package.
package operator

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/limit"
	"github.com/countersign-deploy/countersign/internal/backend/sso"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/operator/internal/applogs"
	"github.com/countersign-deploy/countersign/operator/internal/auth"
	"github.com/countersign-deploy/countersign/operator/internal/feed"
	"github.com/countersign-deploy/countersign/operator/internal/guard"
	"github.com/countersign-deploy/countersign/operator/internal/inventory"
	"github.com/countersign-deploy/countersign/operator/internal/publish"
	"github.com/countersign-deploy/countersign/operator/internal/scheduler"
	"github.com/countersign-deploy/countersign/operator/internal/settings"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Reconciler is what the operator needs of package reconcile.
type Reconciler interface {
	// CheckRepository refuses an address that Prepare would not fetch from.
	CheckRepository(address string) error
	// Prepare resolves an intent, and changes nothing.
	Prepare(context.Context, *deployv1.ReconcileIntent) (*deployv1.ReconcileRevision, error)
	// ReconcileApproved dispatches an intent if it still resolves to the approved revision.
	ReconcileApproved(
		context.Context, *deployv1.ReconcileIntent, *deployv1.ReconcileRevision,
	) (*deployv1.ReconcileEvidence, error)
	// Reconcile dispatches an intent that needs no approval.
	Reconcile(context.Context, *deployv1.ReconcileIntent) (*deployv1.ReconcileEvidence, error)
}

// Config is what a Service needs.
type Config struct {
	Store      *store.Store
	Fleet      *fleet.Fleet
	Reconciler Reconciler
	// NodeAddress is the host and port at which nodes reach the servers. It goes into pool tokens.
	NodeAddress string
	// URL is where people and jobs reach the API and the console, with no slash at its end.
	URL string
	// SigningOrigin is where people sign with passkeys. It is optional, and must not have the host of URL.
	SigningOrigin signed.Origin
	// SSO is optional.
	SSO SSO
	// SignInsPerMinute limits each address, and PreparesPerMinute each user, on this server. Zero is no limit.
	// A user's plans have the same limit as their prepares, and are counted apart.
	SignInsPerMinute, PreparesPerMinute int
	// StateDir is where GetHealth measures the disk.
	StateDir string
	// Observe, if set, is told of each unary call, and each that is not let in.
	Observe func(procedure string, err error, took time.Duration)
	// Now is the clock of schedules, and defaults to time.Now.
	Now func() time.Time
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// SSO names the OIDC provider that people sign in through.
type SSO struct {
	Issuer, ClientID, ClientSecret string
	// Scopes default to email, and those of profile, groups and offline_access that the provider offers.
	Scopes []string
	// GroupsClaim defaults to "groups".
	GroupsClaim string
	// TrustEmail takes an address that the provider does not call verified.
	TrustEmail bool
	// Lapse is how long rights last unless the provider confirms them. It defaults to four hours.
	Lapse time.Duration
}

// Service is the operator.
type Service struct {
	store      *store.Store
	fleet      *fleet.Fleet
	reconciler Reconciler
	log        *slog.Logger
	observe    func(string, error, time.Duration)

	signingOrigin signed.Origin

	signIns, prepares *limit.Limiter
	plans             *limit.Limiter
	refusals          limit.Sampler
	// stalenesses decide only what is offered. Each move checks for itself.
	stalenesses *lru.Cache[id.Proposal, staleness]

	auth      *auth.Service
	settings  *settings.Service
	feed      *feed.Service
	appLogs   *applogs.Service
	inventory *inventory.Service
	publish   *publish.Service
	scheduler *scheduler.Service
}

// New returns a Service. Serve its Handler, and pass its Lead to fleet.Fleet.Run.
func New(cfg Config) *Service {
	s := &Service{
		store: cfg.Store, fleet: cfg.Fleet, reconciler: cfg.Reconciler,
		log: cmp.Or(cfg.Logger, slog.Default()), observe: cfg.Observe, signingOrigin: cfg.SigningOrigin,
		signIns:  limit.New(cfg.SignInsPerMinute, "sign-ins from this address"),
		prepares: limit.New(cfg.PreparesPerMinute, "prepares by this user"),
		plans:    limit.New(cfg.PreparesPerMinute, "plans by this user"),
		refusals: limit.Sampler{Burst: refusalBurst, Interval: refusalInterval},
	}
	s.stalenesses, _ = lru.New[id.Proposal, staleness](stalenessesKept) // it fails only for a size of zero
	if s.observe == nil {
		s.observe = func(string, error, time.Duration) {}
	}

	issuers := new(sso.Issuers)
	provider := cfg.SSO.provider(cfg.URL, issuers)
	changes := guard.New(cfg.Store, settleAll)
	s.auth = auth.New(auth.Config{
		Store: cfg.Store, Fleet: cfg.Fleet, Guard: changes, URL: cfg.URL, SigningOrigin: cfg.SigningOrigin, Log: s.log,
		Issuers: issuers, Provider: provider, Lapse: cmp.Or(cfg.SSO.Lapse, sso.DefaultLapse),
	})
	s.feed = feed.New(feed.Config{
		Store: cfg.Store, Fleet: cfg.Fleet, RefreshCaller: s.auth.Refresh, URL: cfg.URL, Log: s.log,
	})
	s.settings = settings.New(settings.Config{
		Store: cfg.Store, Guard: changes, Users: s.auth, Webhooks: s.feed, NodeAddress: cfg.NodeAddress,
		CheckRepository: func(address string) error { return cfg.Reconciler.CheckRepository(address) },
	})
	s.appLogs = applogs.New(applogs.Config{Store: cfg.Store, Fleet: cfg.Fleet, RefreshCaller: s.auth.Refresh})
	s.inventory = inventory.New(inventory.Config{
		Store: cfg.Store, Fleet: cfg.Fleet, Provider: provider, StateDir: cfg.StateDir, Log: s.log,
	})
	s.publish = publish.New(publish.Config{
		Store: cfg.Store, Fleet: cfg.Fleet, Plan: s.planForComment, URL: cfg.URL, Log: s.log,
		Requests: limit.New(cfg.PreparesPerMinute, "requests for a comment by this user"),
	})
	s.scheduler = &scheduler.Service{Store: cfg.Store, Fleet: cfg.Fleet, Prepare: s.prepareDueRun, Now: cfg.Now, Log: s.log}
	if cfg.Now == nil {
		s.scheduler.Now = time.Now
	}
	return s
}

// provider returns nil if there is no SSO.
func (p SSO) provider(serverURL string, issuers *sso.Issuers) *sso.Provider {
	if p.Issuer == "" {
		return nil
	}
	return &sso.Provider{
		Issuer: p.Issuer, ClientID: p.ClientID, ClientSecret: p.ClientSecret, Scopes: p.Scopes,
		GroupsClaim: p.GroupsClaim, TrustEmail: p.TrustEmail, ServerURL: serverURL, Issuers: issuers,
	}
}

// api has the gate's own handlers, which outsiders reach only through Handler.
type api struct {
	*Service
	// planning is set in a copy that makes a plan. See api.resolve.
	planning *planning
}
