package rollout

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Progress is a rollout as it stands.
type Progress struct {
	Rollout Rollout
	// Runs are in the order of their waves.
	Runs []Run
	// Term is the present leader's.
	Term int64
	Now  time.Time
	// NodeTimeout is how long a node may keep the leader waiting.
	NodeTimeout time.Duration
	// HoldsTrain is set if its success would let a train go on. A pause must then outlast the last wave.
	HoldsTrain bool
	// Turnstile matters only while a run IsWaiting.
	Turnstile Turnstile
}

// Steps is what the leader does next to a rollout.
type Steps struct {
	End []Ending
	// Reoffer are runs that an earlier leader offered.
	Reoffer []id.Run
	// Wave are the runs of the next wave.
	Wave []Run
	// DeferredStops become desired state, and wait for a catch-up.
	DeferredStops []id.Run
	// Rollout is as it should be. If its state is final, its detail is the verdict.
	Rollout Rollout
}

// OnlyOpensWave reports whether the rollout runs on with a wave, and no run has to end, to be offered again,
// or to be given a node.
func (s Steps) OnlyOpensWave() bool {
	return s.Rollout.State == Running && len(s.Wave) > 0 && len(s.End)+len(s.Reoffer) == 0 &&
		!slices.ContainsFunc(s.Wave, Run.HasNoNode)
}

// IsIdle reports whether there is nothing to do now.
func (p Progress) IsIdle() bool {
	s := p.Next()
	return len(s.End)+len(s.Reoffer)+len(s.Wave) == 0 && s.Rollout == p.Rollout
}

// Next decides what to do now.
func (p Progress) Next() Steps {
	s, t := Steps{Rollout: p.Rollout}, p.tally()
	for _, r := range t.inFlight() {
		if r.Term != p.Term {
			s.Reoffer = append(s.Reoffer, r.ID)
		}
	}
	halt := p.halt(t)
	pauses := p.pausesFor(halt)
	if halt.reason != noHalt && !pauses {
		t.skipTheRest(halt.words)
	}
	staysPaused := p.Rollout.State == Paused && halt.reason == noHalt &&
		(len(t.queued) > 0 || p.Rollout.hasAcceptedFailures() || p.HoldsTrain)
	switch {
	case len(t.inFlight())+len(t.waiting) > 0:
		// The present wave has not ended.
	case pauses:
		s.Rollout.State, s.Rollout.Detail = Paused, halt.words
		s.Rollout.AcceptedBroken = int32(len(t.broken()))
		s.Rollout.AcceptedBehind = int32(len(t.behind()) + len(t.unavailable()))
	case staysPaused:
	case len(t.queued) > 0 && !p.defersStops(t):
		p.openWave(&s, t)
	default:
		p.conclude(&s, t, halt)
	}
	s.End = t.end
	return s
}

// openWave takes the next wave, or as much of it as may be out of service.
func (p Progress) openWave(s *Steps, t *tally) {
	pace, first := p.Rollout.Pace, t.queued[0]
	wave := where(t.queued, func(r Run) bool { return r.Wave == first.Wave })
	room := max(1, pace.Batch-len(t.broken()))
	// A canary that was left behind has shown nothing, so another takes its place.
	switch lacking := pace.Canary - len(t.done()); {
	case p.Rollout.CanaryPassed:
	case lacking > 0 && first.Action != revision.ActionStop:
		room = lacking
	case first.isMain():
		s.Rollout.CanaryPassed = true
		if pace.PauseAfterCanary && pace.Canary > 0 {
			s.Rollout.State, s.Rollout.Detail = Paused, "the canary is done on "+text.List(NodeNames(t.done()))
			return
		}
	}
	if first.Action == revision.ActionStop {
		room = len(wave)
	}
	s.Wave = wave[:min(room, len(wave))]
}

// conclude ends a rollout that has nothing more to start. Only deferred stops are still queued.
func (p Progress) conclude(s *Steps, t *tally, why halt) {
	s.Rollout.State, s.Rollout.Detail = p.verdict(t, why)
	for _, r := range t.queued {
		t.settle(r, RunSkipped, "kept running, because not every chosen node was reached")
		if s.Rollout.State == Succeeded {
			s.DeferredStops = append(s.DeferredStops, r.ID)
		}
	}
}

// defersStops keeps the app on the nodes that it leaves while a node that replaces them lacks it.
func (p Progress) defersStops(t *tally) bool {
	lacksApp := func(r Run) bool { return r.Action == revision.ActionApply && !r.tookEffect() }
	next := t.queued[0]
	return next.Action == revision.ActionStop && !next.Undo && !p.isRollback() && slices.ContainsFunc(p.Runs, lacksApp)
}

// catchesUp reports whether a node that is left behind gets its run later.
func (p Progress) catchesUp() bool {
	last := p.Runs[len(p.Runs)-1].Action
	return last == revision.ActionApply || last == revision.ActionStop
}

func (p Progress) isRollback() bool { return p.Rollout.Cause == policy.Rollback }

// mayFail is how many nodes may be broken without that ending the rollout.
func (p Progress) mayFail() int {
	if !p.Rollout.CanaryPassed && p.Rollout.Pace.Canary > 0 {
		return 0
	}
	return p.Rollout.Pace.MaxFailures
}
