package publish

import (
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// deploy is all that a commit's status is worked out from. Its only text of a user's is the version, which has
// none but the plainest characters.
type deploy struct {
	state   db.ProposalState
	version string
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

// maxDescription is GitHub's limit, which is the lowest of the forges'.
const maxDescription = 140

// status returns the state of the commit's status, and its description.
func (d deploy) status() (forge.State, string) {
	r := d.read()
	description := d.subject() + " " + r.words
	if excess := len(description) - maxDescription; excess > 0 {
		d.version = d.version[:len(d.version)-excess-len("…")] + "…"
		description = d.subject() + " " + r.words
	}
	return r.state, description
}

func (d deploy) subject() string {
	switch {
	case d.isRollback && d.version != "":
		return "The rollback to version " + d.version + " of this commit"
	case d.isRollback:
		return "The rollback to this commit"
	case d.version != "":
		return "The deploy of version " + d.version
	}
	return "The deploy"
}

func (d deploy) read() reading {
	try, tried := rollout.LastTry(d.rollouts)
	if !tried {
		if r, known := atTheGate[d.state]; known {
			return r
		}
		return atTheGate[db.ProposalStateApproved]
	}
	undone := "rolled back"
	if d.isRollback {
		undone = "undone"
	}
	switch last := d.rollouts[len(d.rollouts)-1]; {
	case last.Cause == policy.Rollback && last.State == rollout.Succeeded:
		return reading{forge.Failure, "was " + undone}
	case last.Cause == policy.Rollback && !last.State.IsFinal():
		return reading{forge.Failure, "is being " + undone}
	case last.Cause == policy.Rollback:
		return reading{forge.Failure, "could not be " + undone + " in full"}
	case try.State != rollout.Succeeded:
		return inRollout[try.State]
	case !d.succeeded && d.dryRun:
		return reading{forge.Success, "has passed as a dry run, and changed nothing"}
	case !d.succeeded:
		return reading{forge.Failure, "was " + undone}
	case d.rolledBackTo != "" && d.isRollback:
		return reading{forge.Failure, "succeeded, but a later one went to " + text.ShortCommit(d.rolledBackTo)}
	case d.rolledBackTo != "":
		return reading{forge.Failure, "was rolled back to " + text.ShortCommit(d.rolledBackTo)}
	}
	return inRollout[rollout.Succeeded]
}
