// Package reconcile turns intents into revisions, and approved revisions into
// rollouts. It records what should happen; package fleet then calls the nodes.
//
// Its errors have a method Reason() string, found with errors.As, that returns
// a stable word such as "stale_revision" or "no_quorum".
package reconcile

import (
	"cmp"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/app/githubapp"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/credhelper"
	"github.com/countersign-deploy/countersign/internal/backend/evaluate"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/store"
)

// What is kept, unless Config says otherwise.
const (
	DefaultKeepReleases = 10
	defaultKeepOutput   = 90 * 24 * time.Hour
)

// Config is what a Service needs.
type Config struct {
	Store *store.Store
	Fleet *fleet.Fleet
	// CacheDir keeps clones of repositories, and the files of apps that are being loaded.
	// It may be deleted while the server is stopped.
	CacheDir string
	// CacheSize bounds the clones together, and GitMemory one process that reads git or evaluates an app, in bytes.
	// Zero means 10 GiB and 4 GiB.
	CacheSize, GitMemory int64
	// AllowLocalRepositories lets a project's repository be a folder on this machine.
	AllowLocalRepositories bool
	// KeepReleases is how many successful releases of a project keep their files,
	// and KeepOutput how long runs keep theirs. Zero means 10 and 90 days.
	KeepReleases int
	KeepOutput   time.Duration
	// CredentialHelpers is optional, and gives logins for registries.
	CredentialHelpers *credhelper.Helpers
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Service is the reconciler. Prepare works on any server, and the rest only on the leader.
type Service struct {
	store     *store.Store
	fleet     *fleet.Fleet
	git       source.Git
	log       *slog.Logger
	evaluator *evaluate.Evaluator
	// dispatching keeps dispatches, which take turns at the allocation lock anyway,
	// from waiting on every connection to the database.
	dispatching *semaphore.Weighted
	// followerDownloads spares each look for followers the child processes of the last.
	followerDownloads memo.Cache[digest.Digest, followerDownloads]

	helpers      *credhelper.Helpers
	keepReleases int
	keepOutput   time.Duration
}

// New returns a Service. Pass its Lead to fleet.Fleet.Run, so that rollouts advance.
func New(cfg Config) (*Service, error) {
	return &Service{
		store: cfg.Store, fleet: cfg.Fleet,
		log: cmp.Or(cfg.Logger, slog.Default()), dispatching: semaphore.NewWeighted(2),
		followerDownloads: memo.New[digest.Digest, followerDownloads](maxKnownFollowers),

		helpers:      cfg.CredentialHelpers,
		keepReleases: cmp.Or(cfg.KeepReleases, DefaultKeepReleases),
		keepOutput:   cmp.Or(cfg.KeepOutput, defaultKeepOutput),
		evaluator:    evaluate.New(cfg.GitMemory, cfg.CacheDir),
		git: source.Git{
			Dir: cfg.CacheDir, AllowLocal: cfg.AllowLocalRepositories, CacheSize: cfg.CacheSize, Memory: cfg.GitMemory,
			Apps: githubapp.New(),
		},
	}, nil
}

// CheckRepository refuses an address that Prepare would not fetch from.
func (s *Service) CheckRepository(address string) error { return s.git.CheckRepository(address) }
