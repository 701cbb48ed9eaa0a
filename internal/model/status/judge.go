package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// State is how a node's report stands to its desired state.
type State string

// The states, as in the API. The first that applies is the one that is shown.
const (
	Unreachable  State = "unreachable"
	Damaged      State = "damaged"
	Unrecorded   State = "unrecorded"
	Sick         State = "unhealthy"
	Behind       State = "behind"
	Drifted      State = "drifted"
	Drained      State = "drained"
	CannotCheck  State = "unchecked"
	NotReporting State = "not_reporting"
	InSync       State = "in_sync"
)

// Node is what is known of a node, whatever it runs.
type Node struct {
	Connected bool
	HeardAt   time.Time
	// Reports is false of an agent of the first release.
	Reports  bool
	Damage   []string
	DamageAt time.Time
}

// Desired is what a node should run, and what became of the run that carries that.
type Desired struct {
	Success
	Proposal id.Proposal
	Commit   string
	Version  string
	// RunState is the word for the run's state, and Since when it last changed.
	RunState string
	Since    time.Time
	Ended    bool
	// WhySkipped is set if the run was skipped.
	WhySkipped string
	// Succeeded is set if the node reported that. DryRun is set if it only checked.
	Succeeded, DryRun bool
	// Outdated is set if the project should be otherwise, though the run succeeded.
	Outdated bool
	Drift    []string
}

// Instance is one project on one node.
type Instance struct {
	Node Node
	// Desired is nil if nothing was asked of the node, and Report if it has said nothing of the project.
	Desired *Desired
	Report  *App
	// UnknownDigest is set if no dispatched proposal has the reported digest, and UnknownGeneration if no rollout had the reported generation.
	UnknownDigest, UnknownGeneration bool
	// Split is a change that some nodes have taken, and that has ended with neither a success nor a rollback.
	Split Split
}

// Split names a change that stopped half way. It is zero if there is none.
type Split struct {
	Proposal id.Proposal
	At       time.Time
}

// Verdict is an instance's state, why, and since when. That time is zero if nobody knows it.
type Verdict struct {
	State  State
	Reason string
	Since  time.Time
}

// App is the report, in which a node that reports says by its silence that it has nothing.
func (i Instance) App() App {
	if i.Report == nil {
		return App{Phase: Absent}
	}
	return *i.Report
}

// HasWord reports whether App is the node's word: it sends reports, or an outcome was brought from it by hand.
func (i Instance) HasWord() bool { return i.Node.Reports || i.Report != nil }

// HasReached reports whether the desired run succeeded, and the node has not since said otherwise.
func (i Instance) HasReached() bool {
	return i.Desired != nil && i.Desired.Succeeded && (!i.HasWord() || i.App().BearsOut(i.Desired.Success))
}

// IsShown is false of a project that only ran jobs on the node, or that has left it and is not asked for.
func (i Instance) IsShown() bool {
	return i.Desired != nil || i.App().Phase.mayRun() || len(i.App().Damage) > 0 || i.UnknownGeneration
}

// Judge says how an instance stands. It is in sync only if the node's own report agrees.
func (i Instance) Judge() Verdict {
	app := i.App()
	behind, isBehind := i.Lag()
	switch {
	case !i.Node.Connected:
		return Verdict{Unreachable, "its agent has no link", i.Node.HeardAt}
	case len(app.Damage) > 0:
		return Verdict{Damaged, wordDamage(app.Damage), app.DamageAt}
	case len(i.Node.Damage) > 0:
		return Verdict{Damaged, wordDamage(i.Node.Damage), i.Node.DamageAt}
	case i.unrecorded() != "":
		return Verdict{Unrecorded, i.unrecorded(), app.InstalledAt}
	case app.Health == Unhealthy && app.Phase == Applied:
		return Verdict{Sick, app.HealthReason, app.HealthAt}
	case isBehind:
		return behind
	case len(i.Desired.Drift) > 0:
		return Verdict{Drifted, text.List(i.Desired.Drift), app.DriftAt}
	case app.Drained:
		return Verdict{Drained, "it is out of service", app.DrainedAt}
	case !i.Node.Reports:
		return Verdict{State: NotReporting, Reason: "its agent is too old to say what it runs"}
	case app.Phase == Applied && app.Health == Unchecked:
		return Verdict{CannotCheck, app.HealthReason, app.HealthAt}
	case app.Phase == Applied && app.Health != Healthy && app.Health != Unprobed:
		return Verdict{CannotCheck, "its agent has yet to probe the app", app.HealthAt}
	}
	return Verdict{State: InSync, Since: latest(i.Desired.Since, app.InstalledAt, app.HealthAt, app.DriftAt, app.DrainedAt, app.DamageAt)}
}

func wordDamage(damage []string) string {
	return strings.Join(damage, "; ") + ": on the node, run node-agent mend"
}

// unrecorded words what the node has that the database does not know of, if anything.
func (i Instance) unrecorded() string {
	switch app := i.App(); {
	case i.UnknownDigest && app.Phase.mayRun():
		return fmt.Sprintf("it has revision %s, which this database never dispatched", app.Digest.Short())
	case i.UnknownGeneration:
		return fmt.Sprintf("it has accepted generation %d, which this database never gave out", app.Generation)
	case i.Desired == nil:
		return "it has the app, and no rollout in this database gave it to this node"
	}
	return ""
}

// HasLeft reports whether the app was to be taken off the node, and that has been done.
func (i Instance) HasLeft() bool {
	_, lags := i.Lag()
	return i.Desired != nil && i.Desired.Action != revision.ActionApply && !lags
}

// Lag reports whether the node has other than what is desired, whatever else is wrong there.
func (i Instance) Lag() (Verdict, bool) {
	want, app := i.Desired, i.App()
	switch {
	case want == nil:
		return Verdict{}, false
	case want.DryRun:
		return Verdict{Behind, "its agent only checks", want.Since}, true
	case want.WhySkipped != "":
		return Verdict{Behind, "its run was skipped: " + want.WhySkipped, want.Since}, true
	case !want.Succeeded:
		return Verdict{Behind, wordRun(want.RunState), want.Since}, true
	case !i.HasReached():
		return Verdict{Behind, app.Words(), latest(want.Since, app.InstalledAt)}, true
	case want.Outdated:
		return Verdict{Behind, "it lacks the project's last whole deploy that succeeded", want.Since}, true
	case i.Split.Proposal == want.Proposal && want.Action != revision.ActionUndo:
		return Verdict{Behind, fmt.Sprintf("it has %s, which ended half way", want.Proposal), i.Split.At}, true
	case i.Split.Proposal != "" && want.Action == revision.ActionApply:
		return Verdict{Behind, fmt.Sprintf("it lacks %s, which ended half way", i.Split.Proposal), i.Split.At}, true
	}
	return Verdict{}, false
}

func wordRun(state string) string {
	switch state {
	case "queued", "allocated":
		return "its run has yet to start"
	case "running":
		return "its run is under way"
	case "failed":
		return "its run failed"
	}
	return "its run was " + state
}

// Words is for a node that no longer is as its last run left it.
func (a App) Words() string {
	switch installed := text.Versioned(a.Version, a.Commit); a.Phase {
	case Applied:
		return "it now has " + installed
	case Unfinished:
		return "it now has only part of " + installed
	case Stopped:
		return "the app is now stopped there"
	}
	return "the app is no longer installed there"
}

func latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}
