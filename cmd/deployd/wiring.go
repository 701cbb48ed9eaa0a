package main

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/idtoken"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/version"
	"github.com/countersign-deploy/countersign/internal/server"
	"github.com/countersign-deploy/countersign/internal/ui/console"
	"github.com/countersign-deploy/countersign/internal/ui/tfe"
	"github.com/countersign-deploy/countersign/operator"
	"github.com/countersign-deploy/countersign/reconcile"
)

// serve joins the parts of a server, and runs them until ctx ends.
func serve(ctx context.Context, cfg server.Config) error {
	slog.SetDefault(cfg.Logger) // which is where panics go
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return err
	}
	unlock, err := disk.Lock(cfg.StateDir, "deployd")
	if err != nil {
		return err
	}
	defer unlock()

	cfg.Fleet.Store, cfg.Fleet.EtcdDir, cfg.Fleet.Logger = cfg.Store, filepath.Join(cfg.StateDir, "etcd"), cfg.Logger
	gitDir := filepath.Join(cfg.StateDir, "git")
	cfg.Fleet.Folders = []string{cfg.StateDir, gitDir} // the cache may have a disk of its own
	cfg.Fleet.IDTokenIssuer = cmp.Or(cfg.Fleet.IDTokenIssuer, cfg.URL)
	cfg.Fleet.EvaluationMemory = int64(cfg.GitMemoryMiB) << 20
	fl, err := fleet.Open(ctx, cfg.Fleet)
	if err != nil {
		return err
	}
	defer fl.Close()
	reconciler, err := reconcile.New(reconcile.Config{
		Store: cfg.Store, Fleet: fl, CacheDir: gitDir,
		AllowLocalRepositories: cfg.AllowLocalRepositories, CacheSize: int64(cfg.GitCacheMiB) << 20, GitMemory: int64(cfg.GitMemoryMiB) << 20,
		CredentialHelpers: cfg.Fleet.CredentialHelpers,
		KeepReleases:      cfg.KeepReleases, KeepOutput: cfg.KeepOutput, Logger: cfg.Logger,
	})
	if err != nil {
		return err
	}
	watch := server.NewMonitor(cfg, fl)
	stopWitnessing, err := cfg.Store.WitnessAcrossRestarts(ctx, filepath.Join(cfg.StateDir, "checkpoint.json"))
	if err != nil {
		return err
	}
	defer stopWitnessing()
	op := operator.New(operator.Config{
		Store: cfg.Store, Fleet: fl, Reconciler: reconciler, NodeAddress: cfg.NodeAddress, URL: cfg.URL, SSO: operator.SSO(cfg.SSO), StateDir: cfg.StateDir,
		SignInsPerMinute: cfg.SignInsPerMinute, PreparesPerMinute: cfg.PreparesPerMinute, Observe: watch.Call, Now: cfg.Now, Logger: cfg.Logger,
		SigningOrigin: cfg.SigningOrigin,
	})

	api := &http.Server{Handler: watch.Probes(routes(op.Handler(), cfg)), TLSConfig: cfg.TLS, Protocols: new(http.Protocols)} //nolint:gosec // Serve sets the timeouts
	api.Protocols.SetHTTP1(true)
	api.Protocols.SetHTTP2(true)
	api.Protocols.SetUnencryptedHTTP2(true)

	cfg.Logger.InfoContext(ctx, "serving", "version", version.Version, "api", cfg.API.Addr(), "tls", cfg.TLS != nil, "url", cfg.URL, "nodes", cfg.Nodes.Addr(), "installation", cfg.Store.Installation())
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return program.ServeHTTP(ctx, api, cfg.API, cfg.Logger) })
	parts.Go(func() error { return fl.ServeNodes(ctx, cfg.Nodes) })
	parts.Go(func() error {
		fl.Run(ctx, op.Lead, reconciler.Lead)
		return nil
	})
	if cfg.Metrics != nil {
		metrics := &http.Server{Handler: watch.Probes(watch.Metrics())} //nolint:gosec // as above
		parts.Go(func() error { return program.ServeHTTP(ctx, metrics, cfg.Metrics, cfg.Logger) })
	}
	if cfg.Ready != nil {
		cfg.Ready(func() { fl.Links() })
	}
	return parts.Wait()
}

// routes are all that the API's port serves.
func routes(api http.Handler, cfg server.Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", console.Beside(api, cfg.URL, cfg.SigningOrigin, cfg.Logger))
	tfe.Serve(mux, api)
	idtoken.Publish(mux, cfg.Fleet.IDTokenIssuer, cfg.Store.IDTokenKeys, cfg.Logger)
	return mux
}
