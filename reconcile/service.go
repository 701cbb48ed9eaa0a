// Package reconcile turns intents into revisions, and approved revisions into
// rollouts. It records what should happen; package fleet then calls the nodes.
//
// Its errors have a method Reason() string, found with errors.As, that returns
// a stable word such as "stale_revision" or "no_quorum".
package reconcile

import (
	"cmp"
	"log/slog"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/source"
	"github.com/countersign-deploy/countersign/store"
)

// Config is what a Service needs.
type Config struct {
	Store *store.Store
	Fleet *fleet.Fleet
	// CacheDir holds clones of repositories. It may be deleted while the server is stopped.
	CacheDir string
	// CacheSize bounds the clones together, and GitMemory one git process, in bytes. Zero means 10 GiB and 4 GiB.
	CacheSize, GitMemory int64
	// AllowLocalRepositories lets a project's repository be a folder on this machine.
	AllowLocalRepositories bool
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Service is the reconciler. Prepare works on any server, and the rest only on the leader.
type Service struct {
	store *store.Store
	fleet *fleet.Fleet
	git   source.Git
	log   *slog.Logger
}

// New returns a Service. Pass its Lead to fleet.Fleet.Run, so that rollouts advance.
func New(cfg Config) (*Service, error) {
	s := &Service{
		store: cfg.Store, fleet: cfg.Fleet, log: cmp.Or(cfg.Logger, slog.Default()),
		git: source.Git{Dir: cfg.CacheDir, AllowLocal: cfg.AllowLocalRepositories, CacheSize: cfg.CacheSize, Memory: cfg.GitMemory},
	}
	return s, s.git.Sweep()
}

// CheckRepository refuses an address that Prepare would not fetch from.
func (s *Service) CheckRepository(address string) error { return s.git.CheckRepository(address) }
