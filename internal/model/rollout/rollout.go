// Package rollout is the life of a rollout and its runs, as pure functions: who goes in which wave (Plan), what the
// leader does next (Progress.Next), who gets a slot (Slots.Allocate), what undoes a failure (Undo), what a retry has
// left to do (History.Remaining), which catch-ups and repairs are owed (Backlog.Next), and how a person may steer.
//
// Callers load the facts, and save what is decided. Whether nodes may act at all is for policy.Admit.
package rollout

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// State is how far a rollout has come.
type State string

// The states. A rollout ends in one of the last three.
const (
	Running   State = "running"
	Paused    State = "paused"
	Canceling State = "canceling"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Canceled  State = "canceled"
)

// IsActive reports whether the rollout's runs may still start.
func (s State) IsActive() bool { return s == Running || s == Paused }

// IsFinal reports whether a rollout ends in this state.
func (s State) IsFinal() bool { return s == Succeeded || s == Failed || s == Canceled }

// ReceiptKind returns the kind of receipt that records a final state.
func (s State) ReceiptKind() ledger.Kind { return endings[s] }

var endings = map[State]ledger.Kind{
	Succeeded: ledger.RolloutSucceeded,
	Failed:    ledger.RolloutFailed,
	Canceled:  ledger.RolloutCanceled,
}

// Rollout is one pass over a project's nodes, for one proposal and one cause.
type Rollout struct {
	ID         int64
	ProposalID id.Proposal
	ProjectID  int64
	Cause      policy.Cause
	// Term and Generation are the fence.
	Term, Generation int64
	Pace             plan.Pace

	State State
	// Detail is for people: why it is paused, or how it ended.
	Detail string
	// Kill is set if it was canceled by force.
	Kill         bool
	CanaryPassed bool
	// AcceptedBroken and AcceptedBehind count the nodes that had failed, or were left behind, when a failure last
	// paused it. Whoever resumes it accepts that many.
	AcceptedBroken, AcceptedBehind int32

	StartedAt time.Time
	EndedAt   *time.Time
}

// IsUnplanned reports whether it is a retry, or the rest of a rollback, that no leader has given its runs yet.
func (r Rollout) IsUnplanned() bool { return r.Term == 0 }

// NeedsRollback reports whether it has failed, and its settings ask for that to be undone.
func (r Rollout) NeedsRollback() bool { return r.State == Failed && r.Pace.OnFailure == plan.RollBack }

// LastTry returns the latest retry among a proposal's rollouts, or else its dispatch. They are given oldest first.
func LastTry(rollouts []Rollout) (last Rollout, found bool) {
	for _, r := range slices.Backward(rollouts) {
		if r.Cause.IsTry() {
			return r, true
		}
	}
	return Rollout{}, false
}

// WasCanceled reports whether a person has canceled any try among a proposal's rollouts.
func WasCanceled(rollouts []Rollout) bool {
	return slices.ContainsFunc(rollouts, func(r Rollout) bool {
		return r.Cause.IsTry() && (r.State == Canceled || r.State == Canceling)
	})
}
