// Package fleet is a server's view of the other servers and of the nodes: who
// leads, whether there is quorum and who is connected, all through etcd. It
// also enrols nodes, and keeps the links over which they are called.
package fleet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/credhelper"
	"github.com/countersign-deploy/countersign/internal/backend/evaluate"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// DefaultNodeTimeout is how long a node may be without a link before it counts as unreachable.
	DefaultNodeTimeout = time.Minute
	// DefaultCertificateLife is how long a node's certificate lasts. It is renewed half way.
	DefaultCertificateLife = 90 * 24 * time.Hour
)

// Config describes one server's place in the fleet.
type Config struct {
	Store *store.Store
	// EtcdEndpoints are the URLs of an etcd cluster. If there are none, this
	// server is the only one, and embeds etcd with its data in EtcdDir.
	EtcdEndpoints []string
	EtcdDir       string
	// EtcdTLS, EtcdUser and EtcdPassword are for EtcdEndpoints, where those ask for them.
	EtcdTLS                *tls.Config
	EtcdUser, EtcdPassword string
	// Folders are those that the server writes to. While one is full, it gives way to a server that has room.
	Folders []string
	// Name tells this server from the others in status and receipts.
	Name string
	// OwnNode names the node on this server's host, for placement on the leader.
	OwnNode         string
	NodeTimeout     time.Duration
	CertificateLife time.Duration
	// EnrolmentsPerMinute limits each address, on this server. Zero is no limit.
	EnrolmentsPerMinute int
	// IDTokenIssuer is the URL that runs' OIDC tokens have as their issuer.
	IDTokenIssuer string
	// EvaluationMemory bounds a process that evaluates an app, in bytes. Zero means 4 GiB.
	EvaluationMemory int64
	// CredentialHelpers is optional, and gives logins for the pulls of nodes.
	CredentialHelpers *credhelper.Helpers
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

func (c Config) isAlone() bool { return len(c.EtcdEndpoints) == 0 }

// Fleet is one server's part in the fleet.
type Fleet struct {
	cfg   Config
	store *store.Store
	log   *slog.Logger
	etcd  *etcd
	leave func()
	// evaluator finds the audiences that a run may have ID tokens for.
	evaluator *evaluate.Evaluator
	// prefix keeps installations that share an etcd cluster apart.
	prefix  string
	leading atomic.Pointer[leadership]
	// leased is set while this server has a lease, and so its nodes are listed.
	leased atomic.Bool
	// nodeCount is how many nodes there were at the last count.
	nodeCount atomic.Int64
	links     *links
	appLogs   *logRelay
	// lastView spares reading every node again while etcd has not changed.
	lastView atomic.Pointer[View]
}

// Open connects to etcd, or starts it. It does not wait for quorum.
func Open(ctx context.Context, cfg Config) (*Fleet, error) {
	cfg.NodeTimeout = cmp.Or(cfg.NodeTimeout, DefaultNodeTimeout)
	cfg.CertificateLife = cmp.Or(cfg.CertificateLife, DefaultCertificateLife)
	f := &Fleet{
		cfg: cfg, store: cfg.Store, log: cmp.Or(cfg.Logger, slog.Default()),
		prefix: "/countersign/" + cfg.Store.Installation() + "/",
		links:  newLinks(), evaluator: evaluate.New(cfg.EvaluationMemory, ""),
	}
	f.appLogs = newLogRelay(f)
	// Servers that do not share an etcd would each elect themselves, and depose one another for ever.
	var err error
	f.leave, err = f.store.Join(ctx, cfg.isAlone())
	if errors.Is(err, store.ErrNotAlone) {
		return nil, fault.New(fault.InvalidArgument, "%v", err).
			WithHint("Stop the other, or give every server the same --etcd.")
	}
	if err != nil {
		return nil, err
	}
	if cfg.isAlone() {
		f.etcd, err = embedEtcd(ctx, cfg.EtcdDir, newEtcdLog(f.log))
	} else {
		f.etcd = externalEtcd(cfg, newEtcdLog(f.log))
	}
	if err != nil {
		f.leave()
		return nil, err
	}
	return f, nil
}

// Close releases etcd. Call it after Run has returned.
func (f *Fleet) Close() {
	f.etcd.close()
	f.leave()
}

// Links returns how many nodes are linked to this server.
func (f *Fleet) Links() int { return f.links.count() }

// Leads reports whether this server takes itself for the leader.
func (f *Fleet) Leads() bool { return f.leading.Load() != nil }

// NodeTimeout returns how long a node may be without a link before it counts as unreachable.
func (f *Fleet) NodeTimeout() time.Duration { return f.cfg.NodeTimeout }

// Run takes part in the fleet until ctx ends. Whenever this server is leader it
// runs each of the duties, under a context that ends with the term.
func (f *Fleet) Run(ctx context.Context, duties ...func(context.Context)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, loop := range []func(context.Context){
		f.deliver, f.alert, f.beat, f.askAgainAfterFailover, f.watchCertificates, f.appLogs.run,
	} {
		wg.Go(func() { keepRunning(ctx, loop) })
	}
	duties = append(duties, f.sweep)
	wake.Every(ctx, 250*time.Millisecond,
		func(ctx context.Context) error { return f.keepLease(ctx, duties) },
		func(err error) { f.log.Warn("joining the election again", "error", err) })
}

// keepRunning runs a loop that lasts until ctx ends, and starts it again after a panic.
func keepRunning(ctx context.Context, loop func(context.Context)) {
	for panics.Catch(func() error { loop(ctx); return nil }) != nil {
		if !wake.Wait(ctx, nil, time.Second) {
			return
		}
	}
}
