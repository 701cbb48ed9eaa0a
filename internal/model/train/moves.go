package train

import (
	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// Move is what a person can ask of a train that has left the gate.
type Move string

// The moves.
const (
	MoveCancel Move = "cancel"
	// MoveKill is a cancel by force, and MoveClose a cancel of a train that has failed.
	MoveKill  Move = "kill"
	MoveClose Move = "close"
	MoveRetry Move = "retry"
	// These three open a new train.
	MovePromote  Move = "promote"
	MoveRollBack Move = "rollback"
	MoveAgain    Move = "again"
)

// Moves returns those that could change anything in this state. Each may yet be refused.
func (s State) Moves() []Move {
	switch s {
	case Running, RollingBack:
		return []Move{MoveCancel}
	case Paused:
		return []Move{MoveRetry, MoveRollBack, MoveAgain, MoveCancel}
	case Failed:
		return []Move{MoveRetry, MoveRollBack, MoveAgain, MoveClose}
	case Canceled:
		return []Move{MoveRollBack, MoveAgain, MoveCancel, MoveKill}
	case Succeeded:
		return []Move{MovePromote, MoveRollBack}
	case Stale, Expired:
		return []Move{MoveAgain}
	default:
		return nil
	}
}

// Seen is as much of a train as decides what a cancel or a retry would do to it. The stage is no part of it, so that
// a train of short stages can be stopped at all.
type Seen struct {
	State        State
	RetriedAfter int64
	// LastRollback is the latest rollback of any member. It is zero while the whole train is known to roll back.
	LastRollback int64
}

// Seen returns what a person sees of the train now.
func (t Train) Seen() Seen {
	seen := Seen{State: t.State, RetriedAfter: t.RetriedAfter}
	if t.State == RollingBack {
		return seen
	}
	for _, m := range t.Members {
		// A retry puts an earlier rollback out of sight only once the member has its turn, which is no news.
		if m.Try.ID > t.RetriedAfter {
			seen.LastRollback = max(seen.LastRollback, m.Rollback.ID)
		}
	}
	return seen
}

// CheckSeen refuses a request that was made in view of the train as it no longer is. It names no project.
func (t Train) CheckSeen(seen Seen) error {
	now := "it " + t.State.Verb()
	switch is := t.Seen(); {
	case is == seen:
		return nil
	case is.RetriedAfter != seen.RetriedAfter:
		now = "it was retried, and " + t.State.Verb()
	case is.State == seen.State:
		now = "the rollback of a member has begun"
	}
	return fault.New(fault.MovedOn, "train %s has moved on since you looked: %s", t.ID, now).
		WithHint("Nothing was changed. Look at how it stands now, and choose again.")
}
