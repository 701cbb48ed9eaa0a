package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/store"
)

// waves splits the targets: a canary, then batches, and last the stops, once
// the nodes that replace them are done. Nodes whose run would tell nothing, as they are
// not connected or only check, go late. A dry run changes nothing, so it is one wave.
func waves(targets []revision.Target, settings task.Rollout, telling func(revision.Target) bool) [][]revision.Target {
	if len(targets) > 0 && targets[0].Action == revision.ActionCheck {
		return [][]revision.Target{targets}
	}
	var present, absent, stops []revision.Target
	for _, t := range targets {
		switch {
		case t.Action == revision.ActionStop:
			stops = append(stops, t)
		case telling(t):
			present = append(present, t)
		default:
			absent = append(absent, t)
		}
	}
	applies := slices.Concat(present, absent)
	canary := min(settings.Canary, len(applies))
	out := [][]revision.Target{applies[:canary]}
	out = slices.AppendSeq(out, slices.Chunk(applies[canary:], settings.Batch.Of(len(applies))))
	return slices.DeleteFunc(append(out, stops), func(wave []revision.Target) bool { return len(wave) == 0 })
}

// progress is a rollout as it stands.
type progress struct {
	rollout db.Rollout
	// runs are in the order of their waves.
	runs []db.ListRunsRow
	term int64
	now  time.Time
	// patience is how long a node may keep the leader waiting.
	patience time.Duration
}

// ending ends one run.
type ending struct {
	run    id.Run
	state  db.RunState
	detail string
}

// steps is what the leader does next to a rollout.
type steps struct {
	end []ending
	// restamp are runs that an earlier leader offered.
	restamp []id.Run
	// wave are the runs of the next wave.
	wave []db.ListRunsRow
	// verdict, if set, ends the rollout.
	verdict db.RolloutState
	detail  string
}

func (s steps) empty() bool {
	return len(s.end) == 0 && len(s.restamp) == 0 && len(s.wave) == 0 && s.verdict == ""
}

// next decides what to do now.
func (p progress) next() steps {
	var s steps
	nodesIn := map[db.RunState][]string{}
	settle := func(r db.ListRunsRow, state db.RunState, detail string) {
		if nodesIn[state] = append(nodesIn[state], nodeOf(r)); state != r.Run.State {
			s.end = append(s.end, ending{r.Run.ID, state, detail})
		}
	}
	// Those that are queued wait for their wave, and those that are waiting for a slot.
	var queued, waiting []db.ListRunsRow
	for _, r := range p.runs {
		if r.Run.State == db.RunStateQueued && r.Run.DueAt == nil {
			queued = append(queued, r)
			continue
		}
		state, detail := p.judge(r)
		if state == db.RunStateQueued {
			waiting = append(waiting, r)
			continue
		}
		settle(r, state, detail)
		if (state == db.RunStateAllocated || state == db.RunStateRunning) && r.Run.Term != p.term {
			s.restamp = append(s.restamp, r.Run.ID)
		}
	}

	inFlight := len(nodesIn[db.RunStateAllocated])+len(nodesIn[db.RunStateRunning]) > 0
	if halt := p.halt(nodesIn, queued, inFlight || waiting != nil); halt != "" {
		for _, r := range slices.Concat(waiting, queued) {
			settle(r, db.RunStateSkipped, halt)
		}
		queued, waiting = nil, nil
	}
	switch {
	case inFlight || waiting != nil:
	case len(queued) > 0:
		s.wave = slices.DeleteFunc(slices.Clone(queued), func(r db.ListRunsRow) bool { return r.Run.Wave != queued[0].Run.Wave })
	default:
		s.verdict, s.detail = p.verdict(nodesIn)
	}
	return s
}

func nodeOf(r db.ListRunsRow) string {
	if store.HasNoNode(r.Run) {
		return "any node"
	}
	return r.Node
}

// judge returns the state that a run should have, which is its own unless the leader must give up on it.
func (p progress) judge(r db.ListRunsRow) (db.RunState, string) {
	allocated, running := r.Run.State == db.RunStateAllocated, r.Run.State == db.RunStateRunning
	// A new leader gives every node its full time again: it cannot know who kept whom waiting.
	overdue := func(since *time.Time, limit time.Duration) bool {
		return r.Run.Term == p.term && p.now.After(since.Add(limit)) && p.now.After(r.Run.OfferedAt.Add(2*p.patience))
	}
	waiting, limit := r.Run.State == db.RunStateQueued, time.Duration(p.rollout.TimeoutSeconds)*time.Second
	unstarted, movable := waiting || allocated, len(r.Run.Candidates) > 0
	switch {
	case unstarted && p.rollout.State == db.RolloutStateCanceling:
		return db.RunStateSkipped, "the rollout was canceled"
	case (waiting || (allocated && movable)) && p.now.After(r.Run.DueAt.Add(limit)):
		return db.RunStateSkipped, "no free slot came within " + text.Duration(limit)
	case unstarted && movable:
	case unstarted && r.Removed:
		return db.RunStateSkipped, "the node was removed"
	case unstarted && r.Unreachable:
		return db.RunStateSkipped, "the node is unreachable"
	case waiting && r.Cordoned && r.Run.Action != revision.ActionStop:
		return db.RunStateSkipped, "the node is cordoned"
	case running && r.Removed:
		return db.RunStateLost, "the node was removed while it ran"
	case allocated && overdue(r.Run.OfferedAt, 0):
		return db.RunStateSkipped, fmt.Sprintf("the node did not start within %s", 2*p.patience)
	case running && r.Run.AwayUntil != nil && p.now.Before(*r.Run.AwayUntil):
	case running && r.Unreachable:
		return db.RunStateLost, "the node became unreachable while it ran"
	case running && overdue(cmp.Or(r.Run.AwayUntil, r.Run.StartedAt), limit+2*p.patience):
		return db.RunStateLost, "the node reported no outcome by the run's deadline"
	}
	return r.Run.State, ""
}

// halt says why the queued runs will never start, if they will not.
func (p progress) halt(nodesIn map[db.RunState][]string, queued []db.ListRunsRow, inFlight bool) string {
	broken := slices.Concat(nodesIn[db.RunStateFailed], nodesIn[db.RunStateLost], nodesIn[db.RunStateCanceled])
	switch {
	case p.rollout.State == db.RolloutStateCanceling:
		return "the rollout was canceled"
	case len(broken) > 0 && p.runs[0].Run.Action != revision.ActionCheck:
		return "the rollout stopped at " + text.List(broken)
	case !inFlight && len(queued) > 0 && queued[0].Run.Action == revision.ActionStop && len(nodesIn[db.RunStateSkipped])+len(p.onlyChecked()) > 0:
		return "kept running, because not every chosen node was reached"
	}
	return ""
}

// onlyChecked returns the nodes that were asked for a change, and whose agents have --dry-run.
func (p progress) onlyChecked() (nodes []string) {
	for _, r := range p.runs {
		if r.Run.DryRun && r.Run.Action != revision.ActionCheck && r.Run.State == db.RunStateSucceeded {
			nodes = append(nodes, r.Node)
		}
	}
	return nodes
}

func (p progress) verdict(nodesIn map[db.RunState][]string) (db.RolloutState, string) {
	var parts []string
	for _, state := range []db.RunState{db.RunStateFailed, db.RunStateLost, db.RunStateCanceled, db.RunStateSkipped} {
		if nodes := nodesIn[state]; len(nodes) > 0 {
			parts = append(parts, fmt.Sprintf("%s on %s", state, text.List(nodes)))
		}
	}
	succeeded := len(nodesIn[db.RunStateSucceeded])
	var dry string
	if nodes := p.onlyChecked(); nodes != nil {
		dry = "; only as a dry run on " + text.List(nodes) + ", where nothing was changed"
	}
	if len(parts) == 0 {
		return db.RolloutStateSucceeded, "succeeded on " + text.Count(succeeded, "node") + dry
	}
	detail := fmt.Sprintf("%s; succeeded on %d of %s%s", strings.Join(parts, "; "), succeeded, text.Count(len(p.runs), "node"), dry)
	if p.rollout.State == db.RolloutStateCanceling {
		return db.RolloutStateCanceled, detail
	}
	return db.RolloutStateFailed, detail
}
