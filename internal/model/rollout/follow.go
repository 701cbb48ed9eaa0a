package rollout

import (
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Following is the last success of a project that has no active rollout, where that proposal follows its placement.
type Following struct {
	Project  int64
	Proposal id.Proposal
	// InDoubt is set if a restored database cannot tell what the project's nodes ran.
	InDoubt bool
	Others  Others
}

// MayAddNodes reports whether the leader brings the proposal to nodes that have come to match its placement.
func (f Following) MayAddNodes() bool { return !f.InDoubt && f.Others.Standing && !f.Others.Halted }

// Attempt is a run in one of a proposal's rollouts.
type Attempt struct {
	Node   id.Node
	Action revision.Action
	State  RunState
	// WasDue is set if its wave opened.
	WasDue  bool
	EndedAt time.Time
	Rollout Origin
}

// FailedNodes returns the nodes that are not asked to follow a proposal again, given its attempts.
func FailedNodes(attempts []Attempt, now time.Time) map[id.Node]bool {
	failed := map[id.Node]bool{}
	for _, a := range attempts {
		if a.failed() || a.backsOff(now) {
			failed[a.Node] = true
		}
	}
	return failed
}

func (a Attempt) failed() bool {
	return a.State == RunFailed || a.State == RunLost || a.State == RunCanceled || a.Rollout.State == Canceled
}

// backsOff reports whether the node has lately let its turn in a catch-up pass.
func (a Attempt) backsOff(now time.Time) bool {
	passed := a.State == RunSkipped && a.WasDue && a.Action == revision.ActionApply && a.Rollout.Cause == policy.CatchUp
	return passed && now.Sub(a.EndedAt) < upkeepBackoff
}
