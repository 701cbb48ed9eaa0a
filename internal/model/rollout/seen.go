package rollout

import (
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// Steered returns the rollout that a person steers: the newest that has not ended, or else the latest try or rollback.
// Both lists are one proposal's, oldest first. It is zero if that has not been dispatched.
func Steered(tries, unended []Rollout) Rollout {
	switch {
	case len(unended) > 0:
		return unended[len(unended)-1]
	case len(tries) > 0:
		return tries[len(tries)-1]
	}
	return Rollout{}
}

// Seen is as much of a rollout as decides what a person's request would do to it.
type Seen struct {
	ID    int64
	State State
	// PausedOver tells a pause over a failure from an earlier pause, since to resume it accepts that failure.
	PausedOver int32
}

// Seen returns what a person sees of the rollout now.
func (r Rollout) Seen() Seen { return Seen{r.ID, r.State, r.AcceptedBroken + r.AcceptedBehind} }

// CheckSeen refuses a request that was made in view of another rollout, or of this one as it no longer is.
func (r Rollout) CheckSeen(seen Seen) error {
	now := r.words()
	switch {
	case r.Seen() == seen:
		return nil
	case r.ID == 0:
		now = "it has no rollout"
	case r.ID != seen.ID:
		now += ", and is not the one that you saw"
	case r.State == seen.State:
		now += ", after another failure"
	}
	return fault.New(fault.MovedOn, "%s has moved on since you looked: %s", r.ProposalID, now).
		WithHint("Nothing was changed. Look at how it stands now, and choose again.")
}

func (r Rollout) words() string {
	state := map[State]string{
		Running: "is running", Paused: "is paused", Canceling: "is being canceled",
		Succeeded: "has succeeded", Failed: "has failed", Canceled: "was canceled",
	}[r.State]
	return "its " + Noun(r.Cause) + " " + state
}

// Noun is what people call a rollout of this cause.
func Noun(cause policy.Cause) string {
	switch cause {
	case policy.Retry, policy.Rollback, policy.Repair:
		return string(cause)
	case policy.CatchUp:
		return "catch-up"
	default:
		return "rollout"
	}
}
