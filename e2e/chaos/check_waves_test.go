//go:build system

package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (h history) checkWaves(report reporter) {
	for _, effects := range groupBy(h.effects(), func(e entry) string { return fmt.Sprint(e.project(), " ", e.generation) }) {
		first := effects[0]
		if c := h.changes[first.change]; c == nil || !first.isTry() || c.project.placement == nil {
			continue
		}
		most := (len(h.changes[first.change].prepared.GetNodes()) + 1) / 2
		if strings.HasSuffix(first.change, "-bad") {
			most = 1
		}
		out, passed := map[string]bool{}, false
		for _, e := range effects {
			switch e.what {
			case "drain":
				out[e.who] = true
			case "undrain":
				delete(out, e.who)
				passed = true
			}
			if len(out) > most || (len(out) > 1 && !passed) {
				report("line %d: %s has %d nodes out of service", e.line, e.change, len(out))
			}
		}
	}
	migrated := map[string]bool{}
	for _, e := range h.effects() {
		if e.what == "before" && !e.isTry() {
			report("line %d: a %s ran the before tasks", e.line, e.cause)
		}
		if migrated[e.change] = migrated[e.change] || e.what == "before"; !migrated[e.change] && e.project() != "jobs" {
			report("line %d: %s reached %s ahead of its before tasks", e.line, e.change, e.who)
		}
	}
}

func (h history) checkRollbacks(report reporter) {
	completed, drained := map[string]bool{}, map[string]bool{}
	undos := h.undos()
	for _, e := range h.effects() {
		if undos[e.run] {
			continue // it runs nothing of its revision but the drain and the undrain, which checkUndone sees to
		}
		if !e.isTry() && strings.HasSuffix(e.change, "-bad") {
			report("line %d: a %s brought %s to %s", e.line, e.cause, e.change, e.who)
		} else if e.cause == "rollback" && !completed[e.change+" "+e.who] {
			report("line %d: %s went back to %s, which it had never run", e.line, e.who, e.change)
		}
		completed[e.change+" "+e.who] = completed[e.change+" "+e.who] || e.what == "undrain"
		drained[e.run] = drained[e.run] || e.what == "drain"
	}
	for id, p := range h.proposals {
		for _, r := range rolloutsOf(p) {
			if r.GetState() != deployv1.RolloutState_ROLLOUT_STATE_FAILED || (r.GetCause() != deployv1.Cause_CAUSE_DISPATCH && r.GetCause() != deployv1.Cause_CAUSE_RETRY) {
				continue
			}
			for _, run := range r.GetRuns() {
				if drained[run.GetId()] && !slices.ContainsFunc(r.GetRollback().GetRuns(), func(back *deployv1.Run) bool { return back.GetNode() == run.GetNode() }) {
					report("%s failed, and its rollback leaves out %s", id, run.GetNode())
				}
			}
		}
	}
}

// undos returns the runs that only undo.
func (h history) undos() map[string]bool {
	undos := map[string]bool{}
	for _, r := range h.everRecorded() {
		if r.GetAction() == deployv1.Action_ACTION_UNDO {
			undos[r.GetRunId()] = true
		}
	}
	return undos
}

func (h history) checkUndone(report reporter) {
	undos := h.undos()
	for _, e := range h.effects() {
		if undos[e.run] && e.what != "drain" && e.what != "undrain" {
			report("line %d: the undo of %s ran %s on %s", e.line, e.change, e.what, e.who)
		}
	}
	for _, trace := range h.traces {
		name, node, _ := strings.Cut(trace, " ")
		rollouts := rolloutsOf(h.proposals[h.changes[name].prepared.GetId()])
		slices.SortFunc(rollouts, func(a, b *deployv1.Rollout) int {
			return cmp.Compare(a.GetFence().GetGeneration(), b.GetFence().GetGeneration())
		})
		// A retry writes the file again, so only the node's last run counts.
		rolledBack := false
		for _, r := range rollouts {
			for _, run := range r.GetRuns() {
				if run.GetNode() == node && run.GetStartedAt() != nil && run.GetAction() != deployv1.Action_ACTION_BEFORE {
					rolledBack = r.GetCause() == deployv1.Cause_CAUSE_ROLLBACK && run.GetState() == deployv1.RunState_RUN_STATE_SUCCEEDED
				}
			}
		}
		if rolledBack {
			report("%s was rolled back on %s, and its file is still there", name, node)
		}
	}
}
