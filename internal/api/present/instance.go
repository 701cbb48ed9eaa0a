package present

import (
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// LastRun words the run that carries a node's desired state.
func LastRun(i *deployv1.Instance) Said {
	run := State(wire.Word(i.GetRunState()))
	switch {
	case run.Text == "":
		return Said{Faint, "-"}
	case i.GetReached() && i.GetRunState() == deployv1.RunState_RUN_STATE_LOST:
		return Said{Caution, "lost, and later reported as succeeded"}
	case i.GetDryRun():
		return Said{Caution, run.Text + " as a dry run"}
	}
	return run
}

// Installed words what a node reports that it has.
func Installed(i *deployv1.Instance) Said {
	installed := i.GetInstalled()
	switch commit := Versioned(installed); {
	case i.GetForgotten() && i.GetReached():
		return Said{Caution, "forgotten"}
	case installed.GetPhase() == deployv1.Phase_PHASE_APPLIED:
		return Said{Text: commit}
	case installed.GetPhase() == deployv1.Phase_PHASE_UNFINISHED && i.GetAction() == deployv1.Action_ACTION_STOP && i.GetReached():
		return Said{Faint, "stopped"} // by an agent that kept no note of that
	case installed.GetPhase() == deployv1.Phase_PHASE_UNFINISHED:
		return Said{Caution, "part of " + commit}
	case installed.GetPhase() == deployv1.Phase_PHASE_STOPPED:
		return Said{Faint, "stopped"}
	case installed == nil || len(installed.GetDamage()) > 0:
		return Said{Caution, "unknown"}
	}
	return Said{Faint, "nothing"}
}

// Desired words what a node should have.
func Desired(i *deployv1.Instance) string {
	switch i.GetAction() {
	case deployv1.Action_ACTION_APPLY:
		return Versioned(i)
	case deployv1.Action_ACTION_STOP:
		return "stopped"
	default:
		return "nothing"
	}
}

func syncWord(sync deployv1.Sync) string { return strings.ReplaceAll(wire.Word(sync), "_", " ") }

// SyncState is the word for how a node stands to its desired state.
func SyncState(i *deployv1.Instance) Said {
	s, inSync := State(syncWord(i.GetSync())), i.GetSync() == deployv1.Sync_SYNC_IN_SYNC
	switch {
	case inSync && i.GetForgotten():
		s = Said{Caution, "forgotten"}
	case inSync && i.GetAction() == deployv1.Action_ACTION_UNDO:
		s = Said{Faint, "undone"} // the commit beside it is the one that failed
	case i.GetSync() == deployv1.Sync_SYNC_DRAINED && i.GetAction() == deployv1.Action_ACTION_STOP:
		s.Tone = Faint // as a stopped node should be
	}
	if s.Tone != Bad && (i.GetForgotten() || i.GetHold() != "") {
		s.Tone = Caution
	}
	return s
}

// SyncReason says why a node is in its state, and what else is unusual there.
func SyncReason(i *deployv1.Instance) string {
	var parts []string
	add := func(isTrue bool, words string) {
		if isTrue {
			parts = append(parts, words)
		}
	}
	add(i.GetReason() != "", i.GetReason())
	add(i.GetInstalled().GetHealth() == deployv1.Health_HEALTH_UNHEALTHY && i.GetSync() != deployv1.Sync_SYNC_UNHEALTHY,
		"last seen unhealthy: "+i.GetInstalled().GetHealthReason())
	add(i.GetDrained() && i.GetSync() != deployv1.Sync_SYNC_DRAINED, "drained")
	add(i.GetForgotten() && i.GetSync() != deployv1.Sync_SYNC_IN_SYNC, "forgotten: the app may still run")
	add(i.GetForgotten() && i.GetSync() == deployv1.Sync_SYNC_IN_SYNC, "the app may still run")
	add(i.GetHold() != "", "repairs held: "+i.GetHold())
	return strings.Join(parts, "; ")
}

// Sync is SyncState with the reason, and for how long.
func Sync(i *deployv1.Instance, now time.Time) Said {
	s := SyncState(i)
	if reason := SyncReason(i); reason != "" {
		s.Text += ": " + reason
	}
	if i.GetSince() != nil {
		s.Text += " (" + Lasted(i.GetSince(), now) + ")"
	}
	return s
}

// UnknownApp words an app that is no project's.
func UnknownApp(app *deployv1.UnknownApp) string {
	return app.GetName() + " is installed on " + text.List(app.GetNodes()) + ", and the database has no such project"
}
