package policy

import (
	"time"

	"github.com/countersign-deploy/countersign/internal/fault"
)

// Cause is why a rollout is started.
type Cause string

// The causes.
const (
	Dispatch Cause = "dispatch"
	Retry    Cause = "retry"
	Rollback Cause = "rollback"
	Repair   Cause = "repair"
	CatchUp  Cause = "catch_up"
)

// IsTry reports whether the rollout is an attempt to deploy the proposal, as opposed to undoing or upholding it.
func (c Cause) IsTry() bool { return c == Dispatch || c == Retry }

// Start is a rollout that is about to begin, for a proposal that has passed the gate.
type Start struct {
	Cause  Cause
	Policy Policy
	Now    time.Time
	// NotBefore is when the proposal is scheduled for, and ExpiresAt when it would have expired.
	NotBefore *time.Time
	ExpiresAt time.Time
	// Exempt is set if it passed by an exception.
	Exempt bool
	// Superseded is set if it is an apply or a stop, and a later one has taken its place. Once is set if it is neither.
	Superseded, Once bool
}

// Admit says why a rollout may not start now. Every rollout asks it, whatever its cause.
func Admit(s Start) error {
	fresh := s.Now.Before(s.ExpiresAt)
	switch {
	case s.Cause == Rollback:
		return nil
	case !fresh && (s.Cause == Dispatch || s.Once):
		return fault.New(fault.Expired, "the proposal has expired").WithHint("Prepare the change again.")
	case s.Cause == Retry && s.Superseded:
		return fault.New(fault.Superseded, "a later proposal has been dispatched")
	case s.NotBefore != nil && s.Now.Before(*s.NotBefore):
		return fault.New(fault.Scheduled, "it is scheduled for %s", s.NotBefore.UTC().Format("Mon 2006-01-02 15:04:05 MST"))
	case s.Exempt && fresh:
		return nil
	}
	frozen, thaw := s.Policy.Frozen(s.Now)
	if frozen == "" {
		return nil
	} else if s.Cause == Dispatch && !thaw.Before(s.ExpiresAt) {
		frozen += ", and the proposal EXPIRES FIRST; one prepared with --at lasts until its time"
	}
	return fault.New(fault.Frozen, "%s", frozen)
}
