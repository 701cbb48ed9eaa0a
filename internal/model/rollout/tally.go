package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// tally has each run under the state that it has, or is about to get.
type tally struct {
	in map[RunState][]Run
	// queued wait for their wave, and waiting for a slot.
	queued, waiting []Run
	end             []Ending
}

func (p Progress) tally() *tally {
	t := &tally{in: map[RunState][]Run{}}
	var offline []Run
	for _, r := range p.Runs {
		state, detail := p.judge(r)
		switch {
		case r.State == RunQueued && r.DueAt == nil:
			t.queued = append(t.queued, r)
		case (state == RunQueued || state == RunAllocated) && (r.isStillOffline(p.Rollout) || p.waitsForStage(r)):
			offline = append(offline, r)
		default:
			t.settle(r, state, detail)
		}
	}
	// Leaving a node behind costs nothing while the rollout can bear it.
	// Beyond that, it gets the node timeout to come back, or twice that to catch up with its train.
	bearable := len(t.done()) > 0 && p.catchesUp() && len(t.behind())+len(offline) <= p.Rollout.Pace.MaxOffline
	for _, r := range offline {
		switch {
		case !bearable:
			t.settle(r, r.State, "")
		case r.isStillOffline(p.Rollout):
			t.settle(r, RunSkipped, "the node is offline")
		default:
			t.settle(r, RunSkipped, outOfOrderWords)
		}
	}
	return t
}

func (r Run) isStillOffline(in Rollout) bool {
	return r.Offline && !r.Node.LinkedAt.After(in.StartedAt)
}

// settle files a run under a state, and ends it if that is not the state that it has.
func (t *tally) settle(r Run, state RunState, detail string) {
	if state == RunQueued {
		t.waiting = append(t.waiting, r)
		return
	}
	t.in[state] = append(t.in[state], r)
	if state != r.State {
		t.end = append(t.end, Ending{Run: r.ID, State: state, Detail: detail})
	}
}

func (t *tally) skipTheRest(why string) {
	for _, r := range slices.Concat(t.waiting, t.queued) {
		t.settle(r, RunSkipped, cmp.Or(absenceWords[r.absence()], why))
	}
	t.waiting, t.queued = nil, nil
}

func (t *tally) inFlight() []Run { return slices.Concat(t.in[RunAllocated], t.in[RunRunning]) }

func (t *tally) broken() []Run {
	return slices.Concat(t.in[RunFailed], t.in[RunLost], t.in[RunCanceled])
}

// done are the nodes that have had their turn, and are well.
func (t *tally) done() []Run { return where(t.in[RunSucceeded], Run.isMain) }

// behind are the nodes whose turn came, and passed without them.
func (t *tally) behind() []Run {
	return where(t.in[RunSkipped], func(r Run) bool { return r.DueAt != nil })
}

// unavailable are the nodes that would be left behind if their turn came now.
func (t *tally) unavailable() []Run {
	return where(t.queued, func(r Run) bool { return r.absence() != present })
}

// absence is why a run that has not started cannot, as things stand.
type absence int

const (
	present absence = iota
	removed
	inOtherPool
	unreachable
	cordoned
)

var absenceWords = map[absence]string{
	removed:     "the node was removed",
	inOtherPool: "the project has moved to another pool",
	unreachable: "the node is unreachable",
	cordoned:    "the node is cordoned",
}

func (r Run) absence() absence {
	switch stop := r.Action == revision.ActionStop; {
	case r.Node.Removed:
		return removed
	case r.Node.OtherPool && !stop:
		return inOtherPool
	case len(r.Candidates) > 0:
		return present // it can move to another node
	case r.Node.Unreachable:
		return unreachable
	case r.Node.Cordoned && !passesCordon(r.Action) && r.State == RunQueued:
		return cordoned
	}
	return present
}

// judge returns the state that a run should have, which is its own unless the leader must give up on it.
func (p Progress) judge(r Run) (state RunState, detail string) {
	allocated, running := r.State == RunAllocated, r.State == RunRunning
	waiting := r.IsWaiting()
	unstarted, movable := waiting || allocated, len(r.Candidates) > 0
	limit, grace := time.Duration(p.Rollout.Pace.Limit), 2*p.NodeTimeout
	// A new leader gives every node its full time again: it cannot know who kept whom waiting.
	overdue := func(since *time.Time, limit time.Duration) bool {
		return r.Term == p.Term && p.Now.After(since.Add(limit)) && p.Now.After(r.OfferedAt.Add(grace))
	}
	switch {
	case unstarted && p.Rollout.State == Canceling:
		return RunSkipped, canceledWords
	case (waiting || (allocated && movable)) && p.Now.After(r.DueAt.Add(limit)):
		return RunSkipped, "no free slot came within " + text.Duration(limit)
	case unstarted && r.absence() != present:
		return RunSkipped, absenceWords[r.absence()]
	case p.waitsForStage(r) && p.Now.After(r.DueAt.Add(grace)):
		return RunSkipped, outOfOrderWords
	case unstarted && movable:
	case running && r.Node.Removed:
		return RunLost, "the node was removed while it ran"
	case allocated && overdue(r.OfferedAt, 0):
		return RunSkipped, fmt.Sprintf("the node did not start within %s", grace)
	case running && r.AwayUntil != nil && p.Now.Before(*r.AwayUntil):
	case running && r.Node.Unreachable:
		return RunLost, "the node became unreachable while it ran"
	case running && overdue(cmp.Or(r.AwayUntil, r.StartedAt), limit+grace):
		return RunLost, "the node reported no outcome by the run's deadline"
	}
	return r.State, ""
}
