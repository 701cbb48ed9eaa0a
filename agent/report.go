package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/status"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// reportPoll is how often the state folder is looked at for changes that no run made. It grows to the server's spread.
const reportPoll = 10 * time.Second

// observation is what the agent has found by looking at an app. It is valid only for the run that applied the app.
type observation struct {
	run id.Run
	// drift is nil until it has been checked, and health is empty while there is no news.
	drift        *deployv1.DriftReport
	health       status.Health
	healthReason string
}

// reporter has what goes into the node's reports, and what the server has of them.
type reporter struct {
	// changed is raised whenever a report may differ from the last.
	changed wake.Signal

	mu       sync.Mutex
	sequence int64
	observed map[projectKey]observation
	onDisk   map[projectKey]appOnDisk
	node     nodeOnDisk
	// told is the last whole report that the server has committed, and toldApps the latest entry of each project.
	told     *deployv1.Report
	toldApps map[projectKey]toldApp
}

type toldApp struct {
	sequence int64
	app      *deployv1.AppReport
}

func newReporter() *reporter {
	return &reporter{
		observed: map[projectKey]observation{}, onDisk: map[projectKey]appOnDisk{}, toldApps: map[projectKey]toldApp{},
		node: nodeOnDisk{},
	}
}

// observe notes a finding about the app that an order applied, and has it reported.
func (r *reporter) observe(o order, note func(*observation)) {
	r.observeForOutcome(o, note)
	r.changed.Raise()
}

// observeForOutcome is for a run, whose outcome brings the report.
func (r *reporter) observeForOutcome(o order, note func(*observation)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.observed[o.project]
	if seen.run != o.run {
		seen = observation{run: o.run}
	}
	note(&seen)
	r.observed[o.project] = seen
}

// wholeReport describes every project that the node knows of.
func (a *agent) wholeReport() *deployv1.Report {
	a.reports.mu.Lock()
	defer a.reports.mu.Unlock()
	report := a.describe(a.knownProjects())
	report.Damage = a.nodeDamage()
	return report
}

// reportOn describes one project, for the outcome of its run.
func (a *agent) reportOn(project projectKey) *deployv1.Report {
	a.reports.mu.Lock()
	defer a.reports.mu.Unlock()
	return a.describe([]projectKey{project})
}

// describe needs the reporter's lock, so that a higher sequence always tells of a later moment.
func (a *agent) describe(projects []projectKey) *deployv1.Report {
	a.reports.sequence++
	report := &deployv1.Report{Sequence: a.reports.sequence}
	for _, project := range projects {
		onDisk := a.dir.readApp(project, a.reports.onDisk[project])
		a.reports.onDisk[project] = onDisk
		app := proto.CloneOf(onDisk.app)
		app.Generation = a.acceptedGeneration(project)
		if seen := a.reports.observed[project]; seen.run == onDisk.appliedBy {
			app.Drift, app.Health, app.HealthReason = seen.drift, wire.EnumOf[deployv1.Health](seen.health), seen.healthReason
		}
		report.Apps = append(report.Apps, app)
	}
	return report
}

func (a *agent) acceptedGeneration(project projectKey) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.fences.Projects[project].Generation
}

func keyOf(app *deployv1.AppReport) projectKey {
	return projectKey(app.GetOrg() + "/" + app.GetProject())
}

// noteTold takes in that the server has committed the report of an outcome.
func (r *reporter) noteTold(report *deployv1.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, app := range report.GetApps() {
		if r.toldApps[keyOf(app)].sequence < report.GetSequence() {
			r.toldApps[keyOf(app)] = toldApp{report.GetSequence(), app}
		}
	}
}

// noteToldWhole is noteTold for a whole report.
func (r *reporter) noteToldWhole(report *deployv1.Report) {
	r.noteTold(report)
	r.mu.Lock()
	defer r.mu.Unlock()
	if report.GetSequence() < r.told.GetSequence() {
		return
	}
	r.told = report
	for project, told := range r.toldApps {
		if told.sequence < report.GetSequence() {
			delete(r.toldApps, project)
		}
	}
}

// forgetTold has the whole report sent again.
func (r *reporter) forgetTold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.told = nil
	r.changed.Raise()
}

// hasChanged reports whether the server lacks something of a whole report. The outcome of a run tells of a busy project.
func (r *reporter) hasChanged(report *deployv1.Report, busy map[projectKey]bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.told == nil || !slices.Equal(r.told.GetDamage(), report.GetDamage()) {
		return true
	}
	known := 0
	for _, app := range report.GetApps() {
		told, isKnown := r.toldApps[keyOf(app)]
		if !busy[keyOf(app)] && !proto.Equal(told.app, app) {
			return true
		}
		if isKnown {
			known++
		}
	}
	return known < len(r.toldApps)
}

// changingProjects are those with a run that may change the app, or whose outcome is on its way.
func (a *agent) changingProjects() map[projectKey]bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	busy := map[projectKey]bool{}
	for _, r := range a.runs {
		if r.mayChangeApp() {
			busy[r.project] = true
		}
	}
	return busy
}

// keepReported sends the node's report whenever it has changed. An idle node sends nothing.
func (a *agent) keepReported(ctx context.Context) {
	for more := true; more; {
		changed := a.reports.changed.Next()
		if err := a.ask(ctx, a.sendChangedReport); err != nil && ctx.Err() == nil {
			a.log.WarnContext(ctx, "cannot send the node's report", "error", err)
		}
		more = wake.Wait(ctx, changed, max(reportPoll, time.Duration(a.spread.Load())))
	}
}

func (a *agent) sendChangedReport(ctx context.Context) error {
	if a.line.current.Load() == nil {
		return errNoLink // the next link brings a report
	}
	report := a.wholeReport()
	if !a.reports.hasChanged(report, a.changingProjects()) {
		return nil
	}
	if _, err := a.server.SendReport(ctx, &deployv1.SendReportRequest{Report: report}); err != nil {
		return err
	}
	a.reports.noteToldWhole(report)
	return nil
}
