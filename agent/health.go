package agent

import (
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// DefaultHealthInterval is what node-agent has for Config.HealthInterval.
const DefaultHealthInterval = 10 * time.Second

// probes is the watch over the health of one applied project.
type probes struct {
	// settled is the file that the project's order was read from.
	settled fs.FileInfo
	cancel  context.CancelFunc
	done    chan struct{}
}

// watchHealth keeps probes going for each project that is applied.
func (a *agent) watchHealth(ctx context.Context) {
	for more := true; more; {
		runEnded := a.runEnded.Next()
		for _, project := range a.knownProjects() {
			a.keepProbed(ctx, project)
		}
		more = wake.Wait(ctx, runEnded, max(reportPoll, time.Duration(a.spread.Load())))
	}
}

// keepProbed reads the project's order only if that has changed.
func (a *agent) keepProbed(ctx context.Context, project projectKey) {
	settled, err := os.Stat(a.dir.settledFile(project))
	a.mu.Lock()
	current, changing := a.probes[project], a.isChanging(project)
	a.mu.Unlock()
	if changing || (current != nil && err == nil && isSameVersion(current.settled, settled)) {
		return
	}
	a.stopProbes(project)
	if err == nil {
		a.startProbes(ctx, project, settled)
	}
}

func isSameVersion(then, now fs.FileInfo) bool {
	return os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime())
}

// isChanging reports whether a run that may change the app has begun. The caller has locked a.mu.
func (a *agent) isChanging(project projectKey) bool {
	current := a.changing[project]
	return current != nil && current.mayChangeApp()
}

// mayChangeApp is false of dry runs, jobs and runbooks, beside which the app goes on and is probed.
func (r *run) mayChangeApp() bool {
	return !r.dryRun() && r.folder() == r.project && r.action != revision.ActionRunbook
}

func (a *agent) startProbes(parent context.Context, project projectKey, settled fs.FileInfo) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A run that takes the project after this finds the probes, and stops them.
	if a.isChanging(project) {
		return
	}
	ctx, cancel := context.WithCancel(parent)
	p := &probes{settled: settled, cancel: cancel, done: make(chan struct{})}
	a.probes[project] = p
	a.alive.Go(func() {
		defer close(p.done)
		// The report names a file that cannot be read as damaged.
		if o, err := loadOrder(a.dir.settledFile(project)); err == nil && o.project == project {
			a.probeApp(ctx, o)
		}
	})
}

// stopProbes returns once no probe of the project is under way.
func (a *agent) stopProbes(project projectKey) {
	a.mu.Lock()
	p := a.probes[project]
	a.mu.Unlock()
	if p == nil {
		return
	}
	p.cancel()
	<-p.done
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.probes[project] == p {
		delete(a.probes, project)
	}
}

// takeOverProbes stops the probes if the run may change the app. They start again once it has let go of the project.
func (r *run) takeOverProbes() {
	if r.mayChangeApp() {
		r.stopProbes(r.project)
	}
}

// healthAfterApply returns what to report of an app that this run has applied, until its probes have news.
func (r *run) healthAfterApply() (status.Health, string) {
	r.reports.mu.Lock()
	before := r.reports.observed[r.project]
	r.reports.mu.Unlock()
	if outlastsApply(before.health, r.order) {
		return before.health, before.healthReason
	}
	if !task.HasProbes(r.revision.Plan) {
		return status.Unprobed, ""
	}
	return status.Healthy, ""
}

// outlastsApply reports whether only probes can end the trouble. No run shows that the node can check between runs.
// A repair, or a run of some of the tasks, may have passed by the cause of an illness.
func outlastsApply(before status.Health, applied order) bool {
	isPartial := applied.cause == policy.Repair || applied.revision.Tags.LeaveOut()
	return task.HasProbes(applied.revision.Plan) && (before == status.Unchecked || (before == status.Unhealthy && isPartial))
}
