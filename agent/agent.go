// Package agent is the node's side: it enrols, keeps a link to a server, checks
// each call against its fence, and runs tasks under a journal. It trusts its own
// disk over the server: a call that is older than one it has seen is refused.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// DefaultStopTimeout is how long a stopping agent lets a task finish.
const DefaultStopTimeout = time.Minute

// DefaultDriftInterval is what node-agent has for Config.DriftInterval.
const DefaultDriftInterval = 15 * time.Minute

// lastWordTime is how long a stopping agent tries to report what has just ended.
const lastWordTime = 2 * time.Second

// Config describes an enrolled node.
type Config struct {
	// StateDir contains the node's key, fence, journals and apps.
	StateDir string
	// Server overrides the address that the node enrolled with.
	Server string
	// StopTimeout defaults to DefaultStopTimeout.
	StopTimeout time.Duration
	// SharedEngine adds the node's name to Compose project names, for nodes that share one Docker engine.
	SharedEngine bool
	// DryRun makes every run only check, and run none of the app's code.
	DryRun bool
	// RequireSandbox refuses every run with a task that would act outside the sandbox.
	RequireSandbox bool
	// TofuDir contains the programs tofu and terraform, which are otherwise looked for in PATH.
	TofuDir string
	// TofuPluginCache is the folder of providers that all projects share. It defaults to one in StateDir.
	TofuPluginCache string
	// DriftInterval is the mean time between two checks for drift. Zero makes none.
	DriftInterval time.Duration
	// HealthInterval is the time between two probes of an app. Zero makes none, and apps are then reported as unchecked.
	HealthInterval time.Duration
	// IdentityFiles contain age identities that open secrets, besides those whose keys a run brings.
	IdentityFiles []string
	// TrustFile must then exist. It defaults to trust.yaml in StateDir, which need not.
	TrustFile string
	// Now is the clock by which certificates and signatures are judged. It defaults to time.Now.
	Now func() time.Time
	// Ready, if set, is called once the agent has read its state, whether or not a server answers. Its argument blocks if the agent is stuck.
	Ready func(alive func())
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

type agent struct {
	cfg   Config
	setup task.Setup
	log   *slog.Logger
	dir   stateDir
	// staged is the proposal of the bundle, if one stands in for the server, and images has that bundle's.
	staged id.Proposal
	images stack.Archive
	// journals has a folder for each run.
	journals string
	self     identity
	// ageKey is the node's own, to which the keys of age files are wrapped.
	ageKey *age.X25519Identity
	// identities are those that the agent was given.
	identities []age.Identity
	process    processHeader
	line       line
	server     deployv1.NodeServiceClient
	// credential is self, with its latest key.
	credential atomic.Pointer[identity]
	// renewing is locked while the files of the credential change.
	renewing sync.Mutex
	// spread is the time over which the server wants its nodes to come to it, as a time.Duration.
	spread  atomic.Int64
	witness witness
	// runEnded is raised when the server has acknowledged a run, and the agent has forgotten it.
	runEnded wake.Signal
	// heard is raised by every message on the link: a good moment to try a failed call again.
	heard         wake.Signal
	reportedFacts atomic.Pointer[facts.Facts]
	// refusedUnder is a hold that has refused a repair. The server is told of it, however short it was.
	refusedUnder atomic.Pointer[string]
	// stopping ends when the agent is told to stop, and reporting a little after its last task has.
	stopping, reporting context.Context
	working, alive      sync.WaitGroup

	owners ownership.Registry
	// reports has a lock of its own, which is taken before mu.
	reports *reporter
	// readings are those of app logs.
	readings readings

	mu     sync.Mutex
	fences fences
	runs   map[id.Run]*run
	// unaccounted are the runs that the fence named when the agent started, and that had no journal.
	unaccounted map[id.Run]bool
	// changing has the run that is changing each project.
	changing map[projectKey]*run
	// checks has the check for drift that is under way, which gives way to any run.
	checks map[projectKey]*check
	// probes has the watch over each applied project's health, which gives way to a run that may change the app.
	probes map[projectKey]*probes
	// upgrading keeps other runs out while the agent is being replaced.
	upgrading upgrading
}

// open locks the state folder, and reads who the node is.
func open(cfg Config) (_ *agent, unlock func(), err error) {
	dir, unlock, err := openStateDir(cfg.StateDir)
	if err != nil {
		return nil, nil, err
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	a := &agent{
		cfg: cfg, setup: Setup(cfg), log: cmp.Or(cfg.Logger, slog.Default()), dir: dir, journals: dir.runs(),
		owners: ownership.Registry{Dir: dir.work("")}, reports: newReporter(),
		runs: map[id.Run]*run{}, changing: map[projectKey]*run{}, checks: map[projectKey]*check{},
		probes: map[projectKey]*probes{},
	}
	if a.self, err = dir.loadIdentity(); errors.Is(err, errNotEnrolled) {
		err = dir.notEnrolled()
	}
	if err == nil {
		a.identities, err = secret.ReadIdentities(cfg.IdentityFiles...)
	}
	if err == nil {
		a.ageKey, err = dir.loadAgeKey()
	}
	if err == nil {
		err = a.keepKeysFromPoolKey()
	}
	if err == nil {
		a.fences, err = dir.loadFences()
	}
	if err == nil {
		err = a.unpinAll()
	}
	if err != nil {
		unlock()
		return nil, nil, err
	}
	a.credential.Store(&a.self)
	return a, unlock, nil
}

func (a *agent) runDir(run id.Run) string { return filepath.Join(a.journals, string(run)) }

// Run serves the node until ctx ends. It then starts no further task, and
// waits for those in hand. Unfinished runs go on when it is next started.
// It returns an error if the node has been removed, or this host is a copy of it.
func Run(ctx context.Context, cfg Config) error {
	a, unlock, err := open(cfg)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReporting()
	a.stopping, a.reporting = ctx, reporting
	a.process, a.server = processHeader(rand.Text()), deployv1.NewNodeServiceClient(&a.line)
	a.logTrust(ctx)
	defer a.line.detach()
	a.findTrial(ctx)
	a.recordInstalled(ctx)
	if err := a.recover(ctx); err != nil {
		return err
	}

	if cfg.Ready != nil {
		cfg.Ready(func() {
			a.mu.Lock()
			defer a.mu.Unlock()
		})
	}
	a.alive.Go(func() { a.watchDrift(ctx) })
	a.alive.Go(func() { a.watchHealth(ctx) })
	a.alive.Go(func() { a.keepReported(ctx) })
	a.alive.Go(func() { a.watchHold(ctx) })
	a.alive.Go(func() { a.keepWitnessing(ctx) })
	a.alive.Go(func() { a.watchTrust(ctx) })
	a.alive.Go(func() { a.serveMend(ctx) })
	refusal := a.keepLinked(ctx, cmp.Or(cfg.Server, a.self.Server))
	if stop(); refusal != nil {
		a.abandonRuns()
		stopReporting()
	}

	a.log.InfoContext(ctx, "stopping, once the tasks in hand have ended")
	overdue := time.AfterFunc(cmp.Or(cfg.StopTimeout, DefaultStopTimeout), a.abandonRuns)
	defer overdue.Stop()
	a.working.Wait()
	lastWord := time.AfterFunc(lastWordTime, stopReporting)
	defer lastWord.Stop()
	a.alive.Wait()
	_, _ = a.server.Exit(reporting, new(deployv1.ExitRequest)) // if no server hears it, the node is only unknown
	return refusal
}

func (a *agent) abandonRuns() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.runs {
		r.interruptThenKill(task.ErrStopping, 2*time.Second)
	}
}
