package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/health"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

const maxHealthReason = 500

// probeApp reports on the health of the app that an order applied, until ctx ends or nothing can change.
func (a *agent) probeApp(ctx context.Context, o order) {
	switch {
	case !task.HasProbes(o.revision.Plan):
		a.noteHealth(ctx, o, status.Unprobed, "")
	case a.cfg.HealthInterval <= 0:
		a.noteVerdict(ctx, o, health.Found(health.Unchecked, "its agent makes no probes, since --health-interval is 0"))
	case o.target.ID != a.self.id:
		a.noteVerdict(ctx, o, health.Found(health.Unchecked, "the app was installed when this host was another node"))
	default:
		a.probeChecks(ctx, o)
	}
}

// probeChecks gives each check its own loop, so that one which hangs delays no other.
func (a *agent) probeChecks(ctx context.Context, o order) {
	checks, err := a.healthChecks(ctx, o)
	for err != nil {
		a.noteVerdict(ctx, o, health.Found(health.Unchecked, "cannot tell what to probe: %v", err))
		if !wake.Wait(ctx, nil, a.cfg.HealthInterval) {
			return
		}
		checks, err = a.healthChecks(ctx, o)
	}
	if len(checks) == 0 { // conditions have left none on this node
		a.noteHealth(ctx, o, status.Unprobed, "")
		return
	}
	var mu sync.Mutex
	verdicts := slices.Repeat([]health.Finding{{State: health.Undecided}}, len(checks))
	var loops sync.WaitGroup
	for i, check := range checks {
		loops.Go(func() {
			defer check.Close()
			follow(ctx, check, health.Pace(a.cfg.HealthInterval), func(verdict health.Finding) {
				mu.Lock()
				defer mu.Unlock()
				verdicts[i] = verdict
				a.noteVerdict(ctx, o, health.Worst(verdicts))
			})
		})
	}
	loops.Wait()
}

// follow probes a check until ctx ends, and tells what has lasted after each probe.
func follow(ctx context.Context, check health.Check, pace health.Pace, tell func(verdict health.Finding)) {
	var trend health.Trend
	for more := ctx.Err() == nil; more; more = wake.Wait(ctx, nil, trend.Pause(pace)) {
		began := time.Now()
		found := check.Probe(ctx)
		trend = trend.After(health.Probe{Finding: found, Began: began, Ended: time.Now()}, pace)
		tell(trend.Verdict())
	}
}

func (a *agent) healthChecks(ctx context.Context, o order) ([]health.Check, error) {
	work := &engine.Run{Host: a.hostIn(o.project, o.project, o), Fetch: o.keptWhole, Identities: a.identitiesFor(o.project)}
	// Several agents may share a host, and none must end another's processes.
	work.Host.Mark, work.Host.Kill = "health/"+string(a.self.id)+"/"+string(o.project), ctx.Done()
	return work.HealthChecks(ctx)
}

// keptWhole is kept, but refuses a release whose listing is lost. With no files to compare, no edit would be noticed.
func (o order) keptWhole(_ context.Context, c checkout.Checkout) (release.Release, error) {
	files := c.Kept(o.revision.Release)
	if files.Format == 0 {
		return files, errors.New("the node's list of its files is missing or damaged")
	}
	return files, nil
}

var reportedHealth = map[health.State]status.Health{
	health.Well: status.Healthy, health.Unchecked: status.Unchecked, health.Unwell: status.Unhealthy,
}

func (a *agent) noteVerdict(ctx context.Context, o order, verdict health.Finding) {
	if verdict.State != health.Undecided {
		a.noteHealth(ctx, o, reportedHealth[verdict.State], text.Storable(verdict.Reason, maxHealthReason))
	}
}

// noteHealth wakes the reporter only for news. A probe that ctx has cut short says nothing of the app.
func (a *agent) noteHealth(ctx context.Context, o order, now status.Health, reason string) {
	if ctx.Err() != nil {
		return
	}
	a.reports.mu.Lock()
	before := a.reports.observed[o.project]
	a.reports.mu.Unlock()
	if before.run == o.run && before.health == now && before.healthReason == reason {
		return
	}
	if now.IsTrouble() {
		a.log.WarnContext(ctx, string(now), "project", o.project, "reason", reason)
	} else if before.health.IsTrouble() {
		a.log.InfoContext(ctx, "healthy again", "project", o.project)
	}
	a.reports.observe(o, func(seen *observation) { seen.health, seen.healthReason = now, reason })
}
