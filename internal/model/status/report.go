// Package status describes what nodes report, and judges that against what they should run. It does no I/O.
package status

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Phase is how far a node has come with the revision that it has.
type Phase string

// The phases, as in the API.
const (
	Absent     Phase = "absent"
	Unfinished Phase = "unfinished"
	Applied    Phase = "applied"
	Stopped    Phase = "stopped"
)

// mayRun reports whether something of the app may be running.
func (p Phase) mayRun() bool { return p == Applied || p == Unfinished }

// Health is what a node finds when it probes an app. It is empty until the node has said.
type Health string

// The kinds of health, as in the API.
const (
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
	Unchecked Health = "unchecked"
	// Unprobed is an app with no health check, container or unit. It is in no trouble, and is not called healthy.
	Unprobed Health = "unprobed"
)

// IsTrouble reports whether the node has said that the app is unhealthy, or that it cannot tell.
func (h Health) IsTrouble() bool { return h == Unhealthy || h == Unchecked }

// App is what a node has reported of one project. Its JSON has the names of the table's columns.
type App struct {
	Phase   Phase         `json:"phase"`
	Digest  digest.Digest `json:"digest"`
	Commit  string        `json:"commit"`
	Version string        `json:"version"`
	// Generation is the highest that the node has accepted.
	Generation int64 `json:"generation"`
	Drained    bool  `json:"drained"`
	// VolumeServices keep data in an anonymous volume.
	VolumeServices []string `json:"volume_services"`
	// Drift counts only once DriftChecked is set.
	Drift        []string `json:"drift"`
	DriftChecked bool     `json:"drift_checked"`
	Health       Health   `json:"health"`
	HealthReason string   `json:"health_reason"`
	Damage       []string `json:"damage"`

	// These are when each part last changed.
	InstalledAt time.Time `json:"installed_at"`
	DrainedAt   time.Time `json:"drained_at"`
	DriftAt     time.Time `json:"drift_at"`
	HealthAt    time.Time `json:"health_at"`
	DamageAt    time.Time `json:"damage_at"`
}

// After returns the app as it stands once a report has brought news. An agent that has just started has not looked at
// drift and health yet, so what it said before stands.
func After(before, news App, now time.Time) App {
	after := news
	sameInstall := before.Phase == news.Phase && before.Digest == news.Digest
	if !news.DriftChecked && sameInstall {
		after.Drift, after.DriftChecked = before.Drift, before.DriftChecked
	}
	switch {
	case !news.Phase.mayRun():
		after.Health, after.HealthReason = "", ""
	case news.Health == "" && (sameInstall || before.Health.IsTrouble()):
		after.Health, after.HealthReason = before.Health, before.HealthReason
	}

	since := func(was time.Time, same bool) time.Time {
		if same && !was.IsZero() {
			return was
		}
		return now
	}
	after.InstalledAt = since(before.InstalledAt, sameInstall)
	after.DrainedAt = since(before.DrainedAt, before.Drained == after.Drained)
	after.DriftAt = since(before.DriftAt, (len(before.Drift) == 0) == (len(after.Drift) == 0))
	after.HealthAt = since(before.HealthAt, before.Health == after.Health)
	after.DamageAt = since(before.DamageAt, slices.Equal(before.Damage, after.Damage))
	return after
}

// ChangesHistory reports whether a report may bear out, or contradict, what the node's runs did.
func ChangesHistory(before, after App) bool {
	return before.Phase != after.Phase || before.Digest != after.Digest || !slices.Equal(before.Damage, after.Damage) ||
		before.DriftChecked != after.DriftChecked || !slices.Equal(before.Drift, after.Drift)
}

// Success is a run that a node reported as succeeded.
type Success struct {
	// Action is apply, stop or undo, and Digest the revision that the run carried.
	Action     revision.Action
	Digest     digest.Digest
	Generation int64
}

// BearsOut reports whether the node still is as the run left it.
func (a App) BearsOut(run Success) bool {
	switch run.Action {
	case revision.ActionApply:
		return a.Phase == Applied && a.Digest == run.Digest
	case revision.ActionUndo:
		return !a.Phase.mayRun() || a.Digest != run.Digest
	}
	// An agent of the first release left no note of a stop, so only its fence tells that from a run that failed.
	return !a.Phase.mayRun() || (a.Phase == Unfinished && a.Generation >= run.Generation)
}
