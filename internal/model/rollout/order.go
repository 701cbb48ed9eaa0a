package rollout

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

const outOfOrderWords = "the node must first catch up with another stage of the train"

// TrainPlace is where a node's run stands in the train of its proposal. It is zero if there is none.
type TrainPlace struct {
	Stage int32
	// GoesBack is set if the run is that of a rollback, or catches up with one.
	GoesBack bool
	// StagesOwed are those of the train that the node has yet to catch up with.
	StagesOwed []int32
}

// mustWait keeps a node to the order in which the train went, forward or back.
func (p TrainPlace) mustWait() bool {
	return slices.ContainsFunc(p.StagesOwed, func(other int32) bool {
		return (p.GoesBack && other > p.Stage) || (!p.GoesBack && other < p.Stage)
	})
}

// Turnstile keeps a rollout of a train's member off the nodes that have missed a stage which goes ahead of it.
// It is zero for any other rollout, and then lets every node pass.
type Turnstile struct {
	Cause policy.Cause
	Stage int32
	// Succeeded is about the member.
	Succeeded bool
	// StagesOwed has the nodes that have yet to catch up with any stage.
	StagesOwed map[id.Node][]int32
}

// holds leaves catch-ups and repairs to Backlog. The rollback of one takes no stage back, so it never waits.
func (t Turnstile) holds(node id.Node) bool {
	goesBack := t.Cause == policy.Rollback && !t.Succeeded
	place := TrainPlace{Stage: t.Stage, GoesBack: goesBack, StagesOwed: t.StagesOwed[node]}
	return (t.Cause.IsTry() || goesBack) && place.mustWait()
}

// waitsForStage reports whether only a catch-up of its node can let a run start. A job for any node takes another.
func (p Progress) waitsForStage(r Run) bool {
	return r.IsWaiting() && r.Candidates == nil && p.Turnstile.holds(r.NodeID)
}
