package policy

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// Cause is why nodes are made to act.
type Cause string

// The causes.
const (
	Dispatch Cause = "dispatch"
	Retry    Cause = "retry"
	Rollback Cause = "rollback"
	Repair   Cause = "repair"
	CatchUp  Cause = "catch_up"
	// Stage writes a bundle, and is the cause of no rollout.
	Stage Cause = "stage"
)

// IsTry reports whether the rollout is an attempt to deploy the proposal, as opposed to undoing or upholding it.
func (c Cause) IsTry() bool { return c == Dispatch || c == Retry }

// Start is a request to make nodes act, for a proposal that has passed the gate.
type Start struct {
	Cause Cause
	// Resumes is set if the rollout of that cause has begun, and is paused.
	Resumes bool
	// PastFailure is set, with Resumes, if a failure has paused the rollout.
	PastFailure bool
	// Finishes is set if a person asks for the rest of a rollback. Unlike the rollback itself, that can come long after
	// the failure, when the project may have moved on.
	Finishes bool
	Policy   Policy
	Now      time.Time
	// NotBefore is when the proposal is scheduled for, and ExpiresAt when its approval ends.
	NotBefore *time.Time
	ExpiresAt time.Time
	// Again is the proposal, or its train, to prepare again once that time has passed.
	Again string
	// Exempt is set if it passed by an exception.
	Exempt bool
	// Succeeded is set once an apply or a stop has. To run it again only mends the nodes that lack it.
	Succeeded bool

	// Each of these is nil, or says how it is so. Admit decides whether that matters to the cause.
	Closed, Canceled, Superseded, Unapproved, Stale error
	Diverged, Unsigned, Busy                        error
	// OutOfTurn is about a member of a train, and Taken about a project whose base another train has.
	OutOfTurn, Taken error
	// Operating is about a runbook or a restart that has begun while the rollout was paused.
	Operating error
	// InDoubt is about a project whose past a restored database cannot tell.
	InDoubt error
}

// Admit says why nodes may not act now. Every cause asks it, and must obey whatever it says. The error has the
// reason of the first refusal and the words of all, so that none hides another.
func Admit(s Start) error {
	refusals := s.refusals()
	if len(refusals) == 0 {
		return nil
	}
	all := *fault.From(refusals[0])
	for _, refusal := range refusals[1:] {
		f := fault.From(refusal)
		all.Message += "; also, " + f.Message + " [" + string(f.Cause) + "]"
	}
	return &all
}

// refusals puts first those that no waiting will end.
func (s Start) refusals() (refusals []error) {
	// To go on past a failure is to try again.
	repeats := (!s.Resumes && (s.Cause == Retry || s.Cause == Stage)) || (s.PastFailure && s.Cause.IsTry())
	deploys := (!s.Resumes && s.Cause == Dispatch) || (repeats && !s.Succeeded)
	for _, rule := range []struct {
		applies bool
		refusal error
	}{
		{s.Cause.IsTry() || s.Cause == Stage, s.Closed},
		{repeats, s.Canceled},
		{repeats || s.Finishes, s.Superseded},
		{s.Finishes, s.InDoubt},
		{(s.Cause.IsTry() || s.Cause == Stage || s.Finishes) && !s.Succeeded, s.OutOfTurn},
		{deploys, s.expired()},
		{repeats, s.Unapproved},
		{deploys, s.Stale},
		{deploys, s.scheduled()},
		{s.Cause != Rollback, s.frozen()},
		{true, s.Diverged},
		{!s.Resumes && (repeats || s.Cause == CatchUp), s.Unsigned},
		{(s.Cause.IsTry() && !s.Resumes) || s.Finishes, s.Taken},
		{s.Cause != Stage && !s.Resumes, s.Busy},
		{s.Resumes, s.Operating},
	} {
		if rule.applies {
			refusals = append(refusals, rule.refusal)
		}
	}
	return slices.DeleteFunc(refusals, func(refusal error) bool { return refusal == nil })
}

const timeLayout = "Mon 2006-01-02 15:04:05 MST"

func (s Start) expired() error {
	if s.Now.Before(s.ExpiresAt) {
		return nil
	}
	return fault.New(fault.Expired, "the proposal has expired, as of %s", s.ExpiresAt.UTC().Format(timeLayout)).
		WithHint("%s", AgainHint(s.Again))
}

// AgainHint is the way on from a proposal or a train that is stale or has expired.
func AgainHint(ended string) string {
	return "Propose it anew with: deployctl prepare --again " + ended
}

func (s Start) scheduled() error {
	if s.NotBefore == nil || !s.Now.Before(*s.NotBefore) {
		return nil
	}
	return fault.New(fault.Scheduled, "it is scheduled for %s", s.NotBefore.UTC().Format(timeLayout))
}

// frozen lets an exception through only until its proposal expires.
func (s Start) frozen() error {
	fresh := s.Now.Before(s.ExpiresAt)
	words, thaw := s.Policy.Frozen(s.Now)
	if words == "" || (s.Exempt && fresh) {
		return nil
	}
	if s.Cause == Dispatch && !s.Resumes && fresh && !thaw.Before(s.ExpiresAt) {
		words += ", and the proposal EXPIRES FIRST; one prepared with --at lasts until its time"
	}
	return fault.New(fault.Frozen, "%s", words)
}
