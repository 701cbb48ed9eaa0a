package console

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainControls are the buttons of a train that has left the gate. The API says which would work, and this words them.
type trainControls struct {
	// Seen is the train that they act on, as their form carries it. It is in the id of each confirmation too,
	// so that one which is open closes when the train moves on.
	Seen     string
	Finishes []finishButton
	Buttons  []trainButton
	// Withheld says why a button that the visitor would look for is missing.
	Withheld []string
}

// trainButton either asks first, with Warning and Confirm, or leads to the plan of a new train.
type trainButton struct {
	Move             train.Move
	Label, Style     string
	Warning, Confirm string
	Plan             string
}

// finishButton finishes the rollback of one member, and is bound to that rollback.
type finishButton struct {
	rolloutButton
	Member, Seen string
}

func formatSeenTrain(s *deployv1.SeenTrain) string {
	return fmt.Sprintf(seenFormat, s.GetState(), s.GetRetriedAfter(), s.GetLastRollback())
}

// parseSeenTrain never returns nil, so that a form which does not say what it saw is refused.
func parseSeenTrain(field string) *deployv1.SeenTrain {
	seen := new(deployv1.SeenTrain)
	if _, err := fmt.Sscanf(field, seenFormat, &seen.State, &seen.RetriedAfter, &seen.LastRollback); err != nil {
		return new(deployv1.SeenTrain)
	}
	return seen
}

func (c *console) loadTrainControls(
	v *visit, t *deployv1.Train, steering *deployv1.GetTrainSteeringResponse,
) (trainControls, error) {
	controls := trainControlsOf(t, steering)
	promote := slices.IndexFunc(controls.Buttons, func(b trainButton) bool { return b.Move == train.MovePromote })
	if promote >= 0 {
		projects, err := c.projectsWithoutNodes(v, v.Org)
		if err != nil {
			return controls, err
		}
		if members := present.Members(t); len(promotionTargets(v, members, projects)) < len(members) {
			controls.Buttons = slices.Delete(controls.Buttons, promote, promote+1)
		}
	}
	for _, m := range present.SeenMembers(t) {
		if !hasUnfinishedRollback(m) {
			continue
		}
		own, err := c.api.Proposals.GetSteering(v.ctx, &deployv1.GetSteeringRequest{Id: m.GetId()})
		if err != nil {
			return controls, err
		}
		controls.addFinish(m, own)
	}
	return controls, nil
}

func hasUnfinishedRollback(m *deployv1.Proposal) bool {
	back := m.GetRollout().GetRollback()
	isBehind := func(r *deployv1.Run) bool { return r.GetState() != deployv1.RunState_RUN_STATE_SUCCEEDED }
	return back.GetEndedAt() != nil &&
		(back.GetState() != deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED || slices.ContainsFunc(back.GetRuns(), isBehind))
}

func (controls *trainControls) addFinish(m *deployv1.Proposal, steering *deployv1.GetSteeringResponse) {
	steering = &deployv1.GetSteeringResponse{
		Rollout: steering.GetRollout(),
		Offers: slices.DeleteFunc(slices.Clone(steering.GetOffers()), func(o *deployv1.SteeringOffer) bool {
			return o.GetMove() != deployv1.RolloutMove_ROLLOUT_MOVE_FINISH_ROLLBACK
		}),
	}
	own := rolloutControlsOf(m, steering)
	for _, button := range own.Buttons {
		button.Label += " of " + m.GetProject()
		controls.Finishes = append(controls.Finishes, finishButton{button, m.GetId(), own.Seen})
	}
	for _, withheld := range own.Withheld {
		controls.Withheld = append(controls.Withheld,
			fmt.Sprintf("The rollback of %s cannot be finished: %s.", m.GetProject(), withheld.GetDetail()))
	}
}

func trainControlsOf(t *deployv1.Train, steering *deployv1.GetTrainSteeringResponse) trainControls {
	controls := trainControls{Seen: formatSeenTrain(steering.GetSeen())}
	for _, offer := range steering.GetOffers() {
		move := train.Move(wire.Word(offer.GetMove()))
		if refusal := offer.GetRefusal(); refusal != nil {
			controls.withhold(move, refusal)
			continue
		}
		button := trainButtonFor(move, t, steering.GetSeen())
		button.Move = move
		controls.Buttons = append(controls.Buttons, button)
	}
	return controls
}

func (controls *trainControls) withhold(move train.Move, refusal *deployv1.Objection) {
	obvious := []fault.Reason{fault.PermissionDenied, fault.NotRunning}
	done := map[train.Move]string{
		train.MoveRetry: "retried", train.MovePromote: "promoted", train.MoveRollBack: "rolled back as one",
	}[move]
	if done != "" && !slices.Contains(obvious, fault.Reason(refusal.GetReason())) {
		controls.Withheld = append(controls.Withheld, fmt.Sprintf("It cannot be %s: %s.", done, refusal.GetMessage()))
	}
}

func trainButtonFor(move train.Move, t *deployv1.Train, seen *deployv1.SeenTrain) trainButton {
	planOf := func(kind requestKind) string {
		return link("/trains/plan", nil, []string{trainOrigins[kind], t.GetId()})
	}
	switch move {
	case train.MovePromote:
		return trainButton{Label: "Plan a promotion", Plan: planOf(askPromote)}
	case train.MoveRollBack:
		return trainButton{Label: "Plan a rollback", Plan: planOf(askRollback)}
	case train.MoveAgain:
		return trainButton{Label: "Plan it anew", Plan: planOf(askAgain)}
	case train.MoveRetry:
		return retryTrainButton(t)
	case train.MoveKill:
		return trainButton{
			Label: "Kill the running tasks", Style: "danger", Confirm: "Yes, kill the tasks",
			Warning: "The tasks that still run get SIGKILL, and cannot clean up. Nothing is undone.",
		}
	case train.MoveClose:
		return trainButton{
			Label: "Close the train", Style: "danger", Confirm: "Yes, close the train",
			Warning: "The members' approvals end, so that nobody can retry the train. Nothing changes on the nodes.",
		}
	default:
		return cancelTrainButton(t, seen.GetState())
	}
}

func retryTrainButton(t *deployv1.Train) trainButton {
	var failed []string
	for _, m := range present.SeenMembers(t) {
		hasSucceeded := m.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED
		if m.GetStage() == t.GetStage() && m.GetRollout() != nil && !hasSucceeded {
			failed = append(failed, m.GetProject()+" "+text.Versioned(m.GetVersion(), m.GetCommit()))
		}
	}
	warning := "This is no rollback. "
	if len(failed) > 0 {
		warning = "This is no rollback: it runs " + text.List(failed) + " again, which did not succeed. "
	}
	return trainButton{
		Label: "Run the failed train again", Style: "danger", Confirm: "Yes, run the train again",
		Warning: warning + "What was rolled back is deployed again, and the later stages follow, with no new approval.",
	}
}

// cancelTrainButton goes by the state that the button is bound to.
func cancelTrainButton(t *deployv1.Train, state deployv1.TrainState) trainButton {
	it, warning := "the train", "The remaining stages end, and so do the rollouts that you may cancel. "
	if state == deployv1.TrainState_TRAIN_STATE_CANCELED {
		it, warning = "the remaining rollouts", "The rollouts that you may cancel are interrupted. "
	}
	isGoingBack := func(m *deployv1.Proposal) bool {
		back := m.GetRollout().GetRollback()
		return back != nil && back.GetEndedAt() == nil
	}
	switch {
	case state == deployv1.TrainState_TRAIN_STATE_ROLLING_BACK:
		it = "the train's rollback"
		warning = "The rollback is cut short, and nodes that have not gone back stay on the release that failed. "
	case slices.ContainsFunc(present.Members(t), isGoingBack):
		it, warning = it+" and a rollback", warning+"A member's rollback is under way, and is cut short too. "
	}
	return trainButton{
		Label: "Cancel " + it, Style: "danger", Confirm: "Yes, cancel " + it,
		Warning: warning + "Nothing more is undone, and nobody can retry the train.",
	}
}
