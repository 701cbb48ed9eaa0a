// Package server describes one running server, opens its ports, and shows it to those who run it:
// metrics, probes, and a line in the log for each receipt.
package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/store"
)

// Config is all that a server runs with.
type Config struct {
	Store    *store.Store
	StateDir string
	// API serves people and bots, with TLS if that is set. Nodes serves agents.
	API, Nodes net.Listener
	// Metrics is optional.
	Metrics     net.Listener
	TLS         *tls.Config
	NodeAddress string
	// URL is where people reach the API.
	URL string
	// SigningOrigin is where people sign with passkeys. It is optional.
	SigningOrigin signed.Origin
	SSO           SSO

	// Fleet needs no store, folder or logger: those are the ones here.
	Fleet                               fleet.Config
	AllowLocalRepositories              bool
	GitCacheMiB, GitMemoryMiB           uint32
	KeepReleases                        int
	KeepOutput                          time.Duration
	SignInsPerMinute, PreparesPerMinute int
	// Now is the clock of schedules. It is optional.
	Now func() time.Time
	// Ready is optional, and as in agent.Config.
	Ready  func(alive func())
	Logger *slog.Logger
}

// SSO has the fields of operator.SSO.
type SSO struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	GroupsClaim                    string
	TrustEmail                     bool
	Lapse                          time.Duration
}

// Listen opens a server's two ports. It refuses to serve plain HTTP anywhere but on loopback.
func Listen(ctx context.Context, apiAddress, nodeAddress string, withTLS bool) (api, nodes net.Listener, err error) {
	resolved, err := net.ResolveTCPAddr("tcp", apiAddress)
	if err != nil {
		return nil, nil, fault.New(fault.InvalidArgument, "--listen: %v", err)
	}
	if !withTLS && !resolved.IP.IsLoopback() {
		return nil, nil, fault.New(fault.InvalidArgument, "plain HTTP on %s would expose tokens to the network", apiAddress).
			WithHint("Listen on 127.0.0.1, or give deployd serve --tls-cert and --tls-key.")
	}
	var config net.ListenConfig
	if api, err = config.Listen(ctx, "tcp", resolved.String()); err != nil {
		return nil, nil, fault.New(fault.Internal, "%v", err).WithHint("Choose another address with --listen.")
	}
	config.KeepAlive = -1 // links have pings of their own
	if nodes, err = config.Listen(ctx, "tcp", nodeAddress); err != nil {
		_ = api.Close()
		return nil, nil, fault.New(fault.Internal, "%v", err).WithHint("Choose another address with --node-listen.")
	}
	return api, nodes, nil
}
