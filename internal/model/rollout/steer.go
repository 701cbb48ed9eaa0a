package rollout

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// Cancel asks the rollout to stop. A second cancel changes it only by adding force.
func (r Rollout) Cancel(force bool) (next Rollout, changed bool) {
	if r.State == Canceling && (!force || r.Kill) {
		return r, false
	}
	r.State, r.Kill, r.Detail = Canceling, force, ""
	return r, true
}

// RefuseToCutRollback is for a cancel that was not meant for a rollback. One that is already being canceled has
// nothing left to lose. canceled is the ID of the proposal or the train that the cancel names.
func (r Rollout) RefuseToCutRollback(canceled string) error {
	if r.Cause != policy.Rollback || !r.State.IsActive() {
		return nil
	}
	return RollbackUnderWay(canceled)
}

// RollbackUnderWay refuses a cancel that would leave nodes on a change that has failed.
func RollbackUnderWay(canceled string) error {
	return fault.New(fault.MovedOn, "a rollback of %s is under way, and a cancel would leave nodes on the change that failed", canceled).
		WithHint("Nothing was changed. Follow it with deployctl wait %[1]s, or stop it all the same with: deployctl cancel %[1]s --rollback", canceled)
}

// Pause keeps further waves from opening. A rollout that is paused already stays as it is.
func (r Rollout) Pause(why string) (Rollout, error) { return r.moveTo(Paused, why) }

// Resume lets waves open again. Ask policy.Admit first, with Resuming.
func (r Rollout) Resume() (Rollout, error) { return r.moveTo(Running, "") }

func (r Rollout) moveTo(state State, detail string) (Rollout, error) {
	if r.State == Canceling {
		return r, fault.New(fault.NotRunning, "the rollout of %s is being canceled", r.ProposalID)
	}
	if r.State != state {
		r.State, r.Detail = state, detail
	}
	return r, nil
}

// IsPausedOverFailure is also true of a rollout that has gone on past a failure, and been paused again.
func (r Rollout) IsPausedOverFailure() bool { return r.State == Paused && r.hasAcceptedFailures() }

func (r Rollout) hasAcceptedFailures() bool { return r.AcceptedBroken+r.AcceptedBehind > 0 }

// Resuming makes a request to start into one to resume this rollout. If that goes on past the failure of a try,
// it is as good as a retry, and the caller must add the votes and the staleness.
func (r Rollout) Resuming(start policy.Start) (resume policy.Start, isRetry bool) {
	start.Resumes, start.PastFailure = true, r.IsPausedOverFailure()
	return start, start.PastFailure && r.Cause.IsTry()
}

// GiveUp returns how a try's runs end to make way for a retry.
// Only a try that is paused over a failure, and has no run under way, gives way.
func (r Rollout) GiveUp(runs []Run) (endings []Ending, givesWay bool) {
	if !r.IsPausedOverFailure() {
		return nil, false
	}
	return SkipTheRest(runs, "left to the retry")
}

// SkipTheRest returns how the remaining runs of a paused rollout end, unless a wave is still under way.
func SkipTheRest(runs []Run, why string) (endings []Ending, betweenWaves bool) {
	open := where(runs, func(run Run) bool { return run.EndedAt == nil })
	if slices.ContainsFunc(open, func(run Run) bool { return run.DueAt != nil }) {
		return nil, false
	}
	for _, run := range open {
		endings = append(endings, Ending{Run: run.ID, State: RunSkipped, Detail: why})
	}
	return endings, true
}

// CheckRetry refuses a retry that would have nothing to do.
func (l Remaining) CheckRetry(proposal id.Proposal) error {
	if len(l.Owed) > 0 {
		return nil
	}
	return fault.New(fault.NothingToRetry, "%s has reached every node", proposal).
		WithHint("To run its tasks again, ask anew: for a deploy, prepare with --rerun.")
}

// MayClose reports whether the approval can be closed: the proposal has not succeeded, and could yet be tried again.
func (h History) MayClose(lastTry Rollout) bool {
	if h.Succeeded {
		return false
	}
	// A job, or a dry run, can succeed and still leave nodes to a retry.
	return lastTry.State == Failed || lastTry.State == Paused ||
		(lastTry.State == Succeeded && len(h.Remaining().Owed) > 0)
}
