package rollout

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// RunState is how far a run has come.
type RunState string

// The states. A run ends in one of the last five.
const (
	RunQueued    RunState = "queued"
	RunAllocated RunState = "allocated"
	RunRunning   RunState = "running"
	RunSucceeded RunState = "succeeded"
	RunFailed    RunState = "failed"
	RunCanceled  RunState = "canceled"
	RunLost      RunState = "lost"
	RunSkipped   RunState = "skipped"
)

// Work is what one node is asked to do.
type Work struct {
	NodeID id.Node
	// ProposalID names the revision. In a rollback it is not the rollout's own.
	ProposalID id.Proposal
	Action     revision.Action
	// Undo makes a stop an undo. To desired state the two are the same: both leave the node with no revision.
	Undo   bool
	Effect digest.Digest
	// Follower is the encoded target of a node that follows a placement, and that the revision does not name.
	Follower []byte
}

// Call returns the action as the node is told it.
func (w Work) Call() revision.Action {
	if w.Undo {
		return revision.ActionUndo
	}
	return w.Action
}

// Run is one node's part in a rollout.
type Run struct {
	ID id.Run
	Work
	// Candidates is set for a job that any one node may run. It lists the nodes that the job can still move to.
	Candidates []string
	// Wave is zero for the before tasks.
	Wave int32
	// Offline and Broken are how the node was when the rollout was planned.
	Offline, Broken bool

	State RunState
	// Term is that of the leader who last offered it.
	Term int64
	// Reported is what the node said became of it, if anything. It can differ from State if it came late.
	Reported RunState
	// DryRun is set if the node only checked, and Forgotten if a stop had no task to run.
	DryRun, Forgotten bool
	// Reverted is set if it succeeded, and the node has since reported that it no longer has the result.
	Reverted bool

	// DueAt is when its wave opened. AwayUntil is when a node that announced a reboot should be back.
	DueAt, OfferedAt, StartedAt, EndedAt, AwayUntil *time.Time

	// Node and Partial are loaded only for the rules that read them: those of Progress, and of Backlog.
	Node Node
	// Partial is set if a rollback or a catch-up brings a revision whose tags left tasks out.
	Partial bool
}

// Node is a run's node as it is now.
type Node struct {
	Name                           string
	LinkedAt                       time.Time
	Unreachable, Cordoned, Removed bool
	// OtherPool is set if the project has moved out of the node's pool.
	OtherPool bool
}

// HasNoNode reports whether the run is for any node, and has not been given to one.
func (r Run) HasNoNode() bool { return r.Candidates != nil && r.OfferedAt == nil }

// IsWaiting reports whether its wave has opened, and it has no slot yet.
func (r Run) IsWaiting() bool { return r.State == RunQueued && r.DueAt != nil }

// wasRefused reports whether the node would not take the call, which is the one way for a node to report a skip.
func (r Run) wasRefused() bool { return r.Reported == RunSkipped }

func (r Run) isBefore() bool { return r.Action == revision.ActionBefore }

// isMain is false for the before tasks, whose node has a second run.
func (r Run) isMain() bool { return !r.isBefore() }

// tookEffect reports whether it succeeded, and did more than check.
func (r Run) tookEffect() bool { return r.State == RunSucceeded && !r.DryRun }

// Ending is how a run ends that has no outcome from its node.
type Ending struct {
	Run    id.Run
	State  RunState
	Reason fault.Reason
	Detail string
}

// NodeNames returns the names of the runs' nodes, each once.
func NodeNames(runs []Run) []string {
	names, seen := make([]string, 0, len(runs)), map[string]bool{}
	for _, r := range runs {
		name := r.Node.Name
		if r.HasNoNode() {
			name = revision.AnyNode
		}
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

// ReachedEveryNode reports whether a rollout with these runs has taken effect on all its nodes.
func ReachedEveryNode(runs []Run) bool {
	return len(runs) > 0 && !slices.ContainsFunc(runs, func(r Run) bool { return r.isMain() && !r.tookEffect() })
}

func where[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
