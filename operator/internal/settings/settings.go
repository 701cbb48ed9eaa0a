// Package settings changes how orgs, projects, pools and nodes are set up, one at a time or from a config file. It
// notes which changes loosen the gate, and package guard decides whether those wait for a second admin.
package settings

import (
	"github.com/countersign-deploy/countersign/operator/internal/auth"
	"github.com/countersign-deploy/countersign/operator/internal/feed"
	"github.com/countersign-deploy/countersign/operator/internal/guard"
	"github.com/countersign-deploy/countersign/store"
)

// Config is what a Service needs.
type Config struct {
	Store *store.Store
	Guard *guard.Guard
	// Users and Webhooks apply those parts of a config file.
	Users    *auth.Service
	Webhooks *feed.Service
	// CheckRepository refuses an address that the server would not fetch from.
	CheckRepository func(address string) error
	// NodeAddress goes into pool tokens.
	NodeAddress string
}

// Service handles ConfigService, PoolService, and the calls that change an org, a project or a node.
type Service struct {
	store           *store.Store
	guard           *guard.Guard
	users           *auth.Service
	webhooks        *feed.Service
	checkRepository func(address string) error
	nodeAddress     string
}

// New returns a Service.
func New(cfg Config) *Service {
	return &Service{
		store: cfg.Store, guard: cfg.Guard, users: cfg.Users, webhooks: cfg.Webhooks,
		checkRepository: cfg.CheckRepository, nodeAddress: cfg.NodeAddress,
	}
}
