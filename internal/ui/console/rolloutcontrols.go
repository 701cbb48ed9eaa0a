package console

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// rolloutControls are the buttons of a rollout's page. The API says which would work, and this only words them.
type rolloutControls struct {
	// Seen is the rollout that they act on, as their form carries it. It is in the id of each confirmation too,
	// so that one which is open closes when the rollout moves on.
	Seen    string
	Buttons []rolloutButton
	// Withheld says why a button that the visitor would look for is missing.
	Withheld []withheldMove
}

type rolloutButton struct {
	Move         rollout.Move
	Label, Style string
	// Warning is set if the button asks first, and Confirm is then the label of the one that acts.
	Warning, Confirm string
}

type withheldMove struct {
	Lead string
	*deployv1.SteeringOffer
}

const seenFormat = "%d-%d-%d"

func formatSeen(r *deployv1.Rollout) string {
	return fmt.Sprintf(seenFormat, r.GetId(), r.GetState(), r.GetPausedOver())
}

// parseSeen never returns nil, so that a form which does not say what it saw is refused.
func parseSeen(field string) *deployv1.SeenRollout {
	seen := new(deployv1.SeenRollout)
	if _, err := fmt.Sscanf(field, seenFormat, &seen.Id, &seen.State, &seen.PausedOver); err != nil {
		return new(deployv1.SeenRollout)
	}
	return seen
}

func rolloutControlsOf(p *deployv1.Proposal, steering *deployv1.GetSteeringResponse) rolloutControls {
	controls, words := rolloutControls{Seen: formatSeen(steering.GetRollout())}, moveWords{p, steering.GetRollout()}
	for _, offer := range steering.GetOffers() {
		move := rollout.Move(wire.Word(offer.GetMove()))
		switch {
		case offer.GetReason() != "":
			if lead := words.whyNot(move, fault.Reason(offer.GetReason())); lead != "" {
				controls.Withheld = append(controls.Withheld, withheldMove{lead, offer})
			}
		case !words.isClutter(move):
			button := words.button(move, text.Count(int(offer.GetNodes()), "node"))
			button.Move = move
			controls.Buttons = append(controls.Buttons, button)
		}
	}
	return controls
}

// moveWords words the moves on one rollout of a proposal.
type moveWords struct {
	p       *deployv1.Proposal
	steered *deployv1.Rollout
}

// isClutter leaves force for a cancel that does not end, and closing to a member's train. An operation that nobody
// approves has no approval to close.
func (w moveWords) isClutter(move rollout.Move) bool {
	if move == rollout.MoveKill {
		return w.steered.GetState() != deployv1.RolloutState_ROLLOUT_STATE_CANCELING
	}
	return move == rollout.MoveClose && (w.p.GetTrainId() != "" || present.IsPreapproved(w.p))
}

func (w moveWords) whyNot(move rollout.Move, reason fault.Reason) string {
	obvious := []fault.Reason{fault.PermissionDenied, fault.Closed, fault.NothingToRetry, fault.NothingToFinish}
	switch {
	case slices.Contains(obvious, reason):
		return ""
	case move == rollout.MoveResume:
		return "It cannot be resumed"
	case move == rollout.MoveFinishRollback:
		return "The rollback cannot be finished"
	case move == rollout.MoveRetry && !w.hasSucceeded():
		return "It cannot be retried"
	}
	return ""
}

func (w moveWords) hasSucceeded() bool {
	return w.p.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED
}

func (w moveWords) release() string { return text.Versioned(w.p.GetVersion(), w.p.GetCommit()) }

func (w moveWords) button(move rollout.Move, nodes string) rolloutButton {
	it := "the " + present.RolloutName(w.p, w.steered)
	switch move {
	case rollout.MovePause:
		return rolloutButton{Label: "Pause " + it + " after this wave"}
	case rollout.MoveResume:
		return w.resume(it)
	case rollout.MoveCancel:
		return rolloutButton{Label: "Cancel " + it, Style: "danger", Warning: w.cancelWarning(), Confirm: "Yes, cancel " + it}
	case rollout.MoveKill:
		return rolloutButton{
			Label: "Kill the tasks of " + it, Style: "danger", Confirm: "Yes, kill the tasks",
			Warning: "The tasks that still run get SIGKILL, and cannot clean up. Nothing is undone.",
		}
	case rollout.MoveClose:
		return rolloutButton{
			Label: "Close the proposal", Style: "danger", Confirm: "Yes, close the proposal",
			Warning: "Its approval ends, so that nobody can retry it. Nothing changes on the nodes.",
		}
	case rollout.MoveFinishRollback:
		return w.finish(nodes)
	default:
		return w.retry(nodes)
	}
}

func (w moveWords) finish(nodes string) rolloutButton {
	warning := fmt.Sprintf("This takes %s off the %s still to go back, and runs what was there before. "+
		"It needs no approval, and no freeze holds it.", w.release(), nodes)
	if w.steered.GetState() == deployv1.RolloutState_ROLLOUT_STATE_FAILED {
		warning += " If a node has said that it could not put something back, mend that by hand first: it does not try again."
	}
	return rolloutButton{Label: "Finish the rollback", Style: "primary", Warning: warning, Confirm: "Yes, roll back " + nodes}
}

func (w moveWords) resume(it string) rolloutButton {
	failed := int(w.steered.GetPausedOver())
	if failed == 0 {
		return rolloutButton{Label: "Resume " + it, Style: "primary"}
	}
	return rolloutButton{
		Label: "Resume past the failure", Style: "danger", Confirm: "Yes, resume " + it,
		Warning: fmt.Sprintf("%s goes on to the remaining nodes, although it did not succeed on %s. Nothing is tried again there.",
			w.release(), text.Count(failed, "node")),
	}
}

func (w moveWords) cancelWarning() string {
	warning := "Running tasks are interrupted, and nodes that have not started are skipped. "
	switch cause := w.steered.GetCause(); {
	case cause == deployv1.Cause_CAUSE_ROLLBACK:
		return warning + "The nodes that have not gone back stay on " + w.release() + ", the release that failed."
	case w.p.GetTrainId() != "" && (cause == deployv1.Cause_CAUSE_DISPATCH || cause == deployv1.Cause_CAUSE_RETRY):
		return warning + "Nothing is undone. The remaining stages of its train end too."
	}
	return warning + "Nothing is undone."
}

func (w moveWords) retry(nodes string) rolloutButton {
	release := w.release()
	switch {
	case w.p.GetKind() != deployv1.Kind_KIND_APPLY:
		it := "the " + present.TryName(w.p)
		return rolloutButton{
			Label: "Run " + it + " again", Style: "danger", Confirm: "Yes, run " + it + " again",
			Warning: fmt.Sprintf("This runs %s of %s on the %s where it has not succeeded, with no new approval.", it, release, nodes),
		}
	case w.hasSucceeded():
		return rolloutButton{
			Label: "Deploy " + release + " where it is missing", Confirm: "Yes, deploy to " + nodes,
			Warning: fmt.Sprintf("This deploys %s to the %s without it, with no new approval.", release, nodes),
		}
	}
	return rolloutButton{
		Label: "Deploy " + release + " again", Style: "danger", Confirm: "Yes, deploy " + release + " again",
		Warning: fmt.Sprintf("%s is the release that failed. This is no rollback: it deploys that release again, to %s, "+
			"with no new approval.", release, nodes),
	}
}
