package train

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// Member is one proposal of a train, and what has come of it.
type Member struct {
	Proposal id.Proposal
	Project  string
	Stage    int
	// Job is set if it runs once, and changes no desired state.
	Job bool

	// Pending is set while it lacks approvals.
	Pending bool
	// Dropped is why it ended short of dispatch, if it has, and DroppedDetail the same for people.
	Dropped       fault.Reason
	DroppedDetail string
	// Closed is set if a person has ended its approval after a failure.
	Closed bool

	// Try is its latest try, and Rollback what undoes that. Each is zero if there is none.
	Try, Rollback rollout.Rollout
	// Succeeded is unset after a try that only nodes with --dry-run have run, and after its train has rolled it back.
	Succeeded bool
	// Idle is set if it changes no node: it is a dry run, or had nothing to do.
	Idle bool
	// Irreversible is set if a failure of its own would not be rolled back either.
	Irreversible bool

	// These are what its failure and its rollback have left: the effect of its before tasks,
	// nodes that the rollback could not reach, and nodes that are out of service.
	RanBefore, OwesNodes, Drained bool
}

// IsOpen reports whether it is still at the gate.
func (m Member) IsOpen() bool { return !m.IsDispatched() && m.Dropped == "" }

// IsDispatched reports whether it has had a try.
func (m Member) IsDispatched() bool { return m.Try.ID != 0 }

func (m Member) isDropped() bool { return m.Dropped != "" }

func (m Member) wasCanceled() bool {
	return !m.Succeeded && (m.Try.State == rollout.Canceling || m.Try.State == rollout.Canceled)
}

// hasEndedBadly is also true of a member that its train has rolled back.
func (m Member) hasEndedBadly() bool { return !m.Succeeded && m.Try.State.IsFinal() }

func (m Member) isBeingRolledBack() bool {
	return !m.Succeeded && m.Rollback.ID != 0 && !m.Rollback.State.IsFinal()
}

func (m Member) hasBrokenRollback() bool {
	return !m.Succeeded && (m.Rollback.State == rollout.Failed || m.Rollback.State == rollout.Canceled)
}

func (m Member) wasRolledBack() bool { return !m.Succeeded && m.Rollback.State == rollout.Succeeded }

// isAhead reports whether it has changed nodes, or is changing them, and no failure has ended it.
func (m Member) isAhead() bool { return !m.Idle && (m.Succeeded || m.Try.State.IsActive()) }

func (m Member) cannotBeUndone() bool { return m.IsDispatched() && m.Irreversible && !m.Idle }

// mayBeOnNodes reports whether some of what it changed may still be there.
func (m Member) mayBeOnNodes() bool {
	undone := m.wasRolledBack() || (m.hasEndedBadly() && !m.wasCanceled() && !m.Irreversible && m.Rollback.ID == 0)
	return m.IsDispatched() && !m.Idle && !undone
}

func (m Member) String() string { return fmt.Sprintf("%s (%s)", m.Project, m.Proposal) }

func (m Member) describeDrop() string {
	if m.Dropped == fault.StaleRevision {
		return fmt.Sprintf("%s is stale: %s", m, m.DroppedDetail)
	}
	return fmt.Sprintf("%s ended as %s", m, text.StateWith(string(m.Dropped), m.DroppedDetail))
}

func (m Member) describeFailure() string {
	if m.Try.State == rollout.Succeeded {
		return fmt.Sprintf("%s ran only as a dry run in stage %d", m, m.Stage)
	}
	return fmt.Sprintf("%s failed in stage %d", m, m.Stage)
}

func projects(members []Member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Project
	}
	return strings.Join(names, ", ")
}
