package publish

import (
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// deploy is all that a commit's status is worked out from. It has no text of a user's or of an error.
type deploy struct {
	state db.ProposalState
	// isRollback is set if the proposal goes back to this commit.
	isRollback bool
	// rollouts are its tries and their rollbacks, oldest first.
	rollouts []rollout.Rollout
	// succeeded is set while its success stands, and dryRun if its last try only checked.
	succeeded, dryRun bool
	// rolledBackTo is the commit of the next deploy that succeeded, if that was a rollback.
	rolledBackTo string
}

// reading is a status without its name and link.
type reading struct {
	state forge.State
	words string
}

var atTheGate = map[db.ProposalState]reading{
	db.ProposalStatePending:   {forge.Pending, "waits for approval"},
	db.ProposalStateApproved:  {forge.Pending, "is approved, and waits to start"},
	db.ProposalStateRejected:  {forge.Failure, "was rejected"},
	db.ProposalStateWithdrawn: {forge.Failure, "was withdrawn"},
	db.ProposalStateExpired:   {forge.Failure, "has expired"},
	db.ProposalStateStale:     {forge.Failure, "has gone stale"},
}

var inRollout = map[rollout.State]reading{
	rollout.Running:   {forge.Running, "is rolling out"},
	rollout.Paused:    {forge.Running, "is paused"},
	rollout.Canceling: {forge.Running, "is being canceled"},
	rollout.Canceled:  {forge.Failure, "was canceled"},
	rollout.Failed:    {forge.Failure, "has failed"},
	rollout.Succeeded: {forge.Success, "has succeeded"},
}

// status returns the state of the commit's status, and its description.
func (d deploy) status() (forge.State, string) {
	subject, r := "The deploy ", d.read()
	if d.isRollback {
		subject = "The rollback to this commit "
	}
	return r.state, subject + r.words
}

func (d deploy) read() reading {
	try, tried := rollout.LastTry(d.rollouts)
	if !tried {
		if r, known := atTheGate[d.state]; known {
			return r
		}
		return atTheGate[db.ProposalStateApproved]
	}
	switch last := d.rollouts[len(d.rollouts)-1]; {
	case last.Cause == policy.Rollback && last.State == rollout.Succeeded:
		return reading{forge.Failure, "was rolled back"}
	case last.Cause == policy.Rollback && !last.State.IsFinal():
		return reading{forge.Failure, "is being rolled back"}
	case last.Cause == policy.Rollback:
		return reading{forge.Failure, "could not be rolled back in full"}
	case try.State != rollout.Succeeded:
		return inRollout[try.State]
	case !d.succeeded && d.dryRun:
		return reading{forge.Success, "has passed as a dry run, and changed nothing"}
	case !d.succeeded:
		return reading{forge.Failure, "was rolled back"}
	case d.rolledBackTo != "":
		return reading{forge.Failure, "was rolled back to " + text.ShortCommit(d.rolledBackTo)}
	}
	return inRollout[rollout.Succeeded]
}
