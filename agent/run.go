package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	maxDetail = 2000
	// gracePeriod is how long an interrupted task has before it is killed, when no person is there to decide.
	gracePeriod = 10 * time.Second
	// tofuGracePeriod lets an engine finish the calls in hand, write its state and release its lock.
	tofuGracePeriod = 5 * time.Minute
)

// Why a run is interrupted.
var (
	errSuperseded = errors.New("a newer rollout took over")
	errNotGranted = errors.New("the server no longer wants this run")
)

// run is one accepted call, from then until the server has acknowledged its outcome.
type run struct {
	*agent
	log *slog.Logger
	order
	journal *journal
	output  output
	// fence is that of the latest call: a new leader stamps the run again.
	fence atomic.Pointer[deployv1.Fence]
	// acting is the fence under which the step in hand was let begin.
	acting *deployv1.Fence
	// granted is the server's leave to start, which may bring the release.
	granted *deployv1.StartRunResponse
	// hasLeave is set once the server has granted that.
	hasLeave     atomic.Bool
	hasInstalled bool
	tokens       idTokens
	// onlyUndoes is set if the trust file lets the run undo, and run nothing of its own revision.
	onlyUndoes bool
	// atWork is set, under the agent's mu, once an upgrade of the agent must wait for the run.
	atWork bool

	interrupt context.CancelCauseFunc
	killed    chan struct{}
	kill      func()
	// idle closes once the run has stopped touching the host.
	idle chan struct{}
}

// launch starts a run's goroutine. The caller has locked a.mu.
func (a *agent) launch(o order, j *journal) {
	r := &run{agent: a, log: a.log.With("proposal", cmp.Or(j.call.GetProposalId(), string(a.staged))), order: o, journal: j, killed: make(chan struct{}), idle: make(chan struct{})}
	r.output = openOutput(a.runDir(o.run))
	r.kill = sync.OnceFunc(func() { close(r.killed) })
	var ctx context.Context
	ctx, r.interrupt = context.WithCancelCause(context.WithoutCancel(a.stopping))
	r.updateFromCall(j.call)
	a.runs[o.run] = r
	a.working.Add(1)
	a.alive.Go(func() { r.live(ctx) })
}

// updateFromCall takes in a call for this run.
func (r *run) updateFromCall(call *deployv1.Call) {
	r.fence.Store(call.GetFence())
	if r.hasLeave.Load() && !call.GetStarted() {
		r.alive.Go(r.restateStart)
	}
	if call.GetStop() != deployv1.Stop_STOP_UNSPECIFIED {
		r.interrupt(engine.ErrCanceled)
	}
	if call.GetStop() == deployv1.Stop_STOP_KILL {
		r.kill()
	}
}

func (r *run) grace() time.Duration {
	if r.revision.Plan.HasTofu() {
		return tofuGracePeriod
	}
	return gracePeriod
}

func (r *run) interruptThenKill(cause error, grace time.Duration) {
	r.interrupt(cause)
	time.AfterFunc(grace, r.kill)
}

func (r *run) live(ctx context.Context) {
	rest := make(chan piece)
	go func() { rest <- r.upload(r.reporting) }()
	result := r.conclude(ctx)
	r.interrupt(nil)
	close(r.idle)
	r.working.Done()
	if output := <-rest; result == nil {
		_ = r.appendOutput(r.reporting, output.data, r.output.sentStep)
		return // the journal stays, for the next start
	} else if r.report(r.order, *result, r.output.last(output)) != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.runs, r.run)
	r.runEnded.Raise()
	if err := deleteRunDir(r.runDir(r.run)); err != nil {
		r.log.WarnContext(ctx, "cannot delete a finished run's journal", "error", err)
	}
}

// conclude returns the run's outcome, once it is in the journal, or nil if the agent stops first.
func (r *run) conclude(ctx context.Context) *outcome {
	if r.journal.outcome != nil {
		return r.journal.outcome
	}
	result := r.execute(ctx)
	if result == nil {
		return nil
	}
	result.Detail, result.Time = text.Storable(result.Detail, maxDetail), r.cfg.Now()
	r.log.InfoContext(ctx, "run "+string(result.State), "run", r.run, "project", r.project, "detail", result.Detail)
	// If the disk is full, the server should still learn what happened.
	if err := r.journal.write(event{Outcome: result}); err != nil {
		r.log.ErrorContext(ctx, "cannot journal an outcome", "run", r.run, "error", err)
	}
	return result
}

// report returns once the server has committed the outcome, and the node has a checkpoint over it.
func (a *agent) report(o order, result outcome, output piece) error {
	if err := a.awaitVerdict(o, result); err != nil {
		return err
	}
	req := &deployv1.EndRunRequest{
		RunId: string(o.run), State: wire.EnumOf[deployv1.RunState](result.State), Detail: text.Storable(result.Detail, maxDetail),
		Tasks: wire.Results(result.Tasks), DryRun: result.DryRun, Unsupported: result.Unsupported, Untouched: result.Untouched,
		OutputOffset: output.offset, Output: output.data,
	}
	for _, record := range result.Tasks {
		req.SavedPlan = cmp.Or(wire.SavedPlan(record.Saved), req.GetSavedPlan())
	}
	now := a.facts()
	if last := a.reportedFacts.Load(); last == nil || !maps.Equal(*last, now) {
		req.Facts = now
	}
	said := signed.Outcome{
		Installation: a.self.Installation, Node: a.self.id, Run: o.run, Digest: o.digest, Action: string(o.action), Proposal: a.staged,
		State: string(result.State), Detail: req.GetDetail(), DryRun: result.DryRun, Untouched: result.Untouched, Time: cmp.Or(result.Time, a.cfg.Now()),
	}
	if a.staged != "" {
		said.Recipient = a.ageKey.Recipient().String()
	}
	return a.ask(a.reporting, func(ctx context.Context) error {
		// At each try, since the key may have been renewed.
		statement, err := said.Sign(a.credential.Load().key)
		if err != nil {
			return err
		}
		if o.project != "" {
			req.Report = a.reportOn(o.project)
		}
		shown := a.keptCheckpoint()
		req.Signed, req.Checkpoint = wire.Statement(statement), shown.Checkpoint
		res, err := a.server.EndRun(ctx, req)
		if err != nil {
			return err
		}
		a.reportedFacts.Store(&now)
		a.reports.noteTold(req.GetReport())
		a.takeFinalCheckpoint(shown, res.GetLog())
		return nil
	})
}

// awaitCurrentFence lets a step begin only under the highest fence that the node has accepted. If the node
// has heard from a newer leader, the run waits until that leader has stamped it again, or given it up.
func (r *run) awaitCurrentFence(ctx context.Context) error {
	for {
		heard := r.heard.Next()
		r.mu.Lock()
		r.acting = r.fence.Load()
		term, generation := r.fences.Term, r.fences.Projects[r.project].Generation
		r.mu.Unlock()
		if generation > r.generation && !r.isWaitedFor() {
			return errSuperseded
		}
		if r.acting.GetTerm() >= term {
			return nil
		}
		if err := r.awaitStart(ctx); err != nil {
			return err
		}
		if !wake.Wait(ctx, heard, time.Second) {
			return context.Cause(ctx)
		}
	}
}

// takeOver makes this the one run that changes its project, after interrupting an older one. A dry run waits for it
// instead, and every run waits for a runbook.
func (r *run) takeOver(ctx context.Context) error {
	for {
		r.mu.Lock()
		current, superseded := r.changing[r.project], r.fences.Projects[r.project].Generation > r.generation
		if current == nil && !superseded {
			r.changing[r.project] = r
		}
		check := r.checks[r.project]
		r.mu.Unlock()
		switch {
		case superseded:
			return errSuperseded
		case current == nil && check != nil:
			check.stop()
			return nil
		case current == nil:
			return nil
		}
		if current.isWaitedFor() {
			r.output.Note("waiting for the runbook of run " + string(current.run) + " to end")
		} else if !r.dryRun() {
			current.interruptThenKill(errSuperseded, current.grace())
		}
		select {
		case <-current.idle:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *run) releaseProject() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changing[r.project] == r {
		delete(r.changing, r.project)
	}
}
