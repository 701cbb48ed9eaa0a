package console

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestEachButtonNamesWhatItDoesAndAsksBeforeHarm(t *testing.T) {
	for _, c := range []struct {
		kind, cause, state string
		pausedOver         int32
		move               rollout.Move
		label, warning     string
	}{
		{"apply", "catch_up", "running", 0, rollout.MovePause, "Pause the catch-up after this wave", ""},
		{"apply", "rollback", "paused", 0, rollout.MoveResume, "Resume the rollback", ""},
		{"apply", "dispatch", "paused", 2, rollout.MoveResume, "Resume past the failure", "did not succeed on 2 nodes"},
		{"check", "dispatch", "running", 0, rollout.MoveCancel, "Cancel the dry run", "Nothing is undone"},
		{"apply", "rollback", "running", 0, rollout.MoveCancel, "Cancel the rollback", "stay on 1.4.2"},
		{"apply", "retry", "canceling", 0, rollout.MoveKill, "Kill the tasks of the retry", "SIGKILL"},
		{"apply", "dispatch", "failed", 0, rollout.MoveClose, "Close the proposal", "nobody can retry"},
		{"apply", "rollback", "failed", 0, rollout.MoveFinishRollback, "Finish the rollback", "mend that by hand"},
		{"apply", "dispatch", "failed", 0, rollout.MoveRetry, "Deploy 1.4.2 (0123456789) again", "the release that failed"},
		{"apply", "dispatch", "succeeded", 0, rollout.MoveRetry, "Deploy 1.4.2 (0123456789) where it is missing", "3 nodes"},
		{"stop", "dispatch", "failed", 0, rollout.MoveRetry, "Run the stop again", "3 nodes"},
	} {
		steered := &deployv1.Rollout{
			Id: 7, Cause: wire.EnumOf[deployv1.Cause](c.cause), State: wire.EnumOf[deployv1.RolloutState](c.state), PausedOver: c.pausedOver,
		}
		p := &deployv1.Proposal{
			Kind: wire.EnumOf[deployv1.Kind](c.kind), Version: "1.4.2", Commit: strings.Repeat("0123456789", 4), Rollout: steered,
		}
		controls := rolloutControlsOf(p, &deployv1.GetSteeringResponse{
			Rollout: steered, Offers: []*deployv1.SteeringOffer{{Move: wire.EnumOf[deployv1.RolloutMove](c.move), Nodes: 3}},
		})
		button, seen := controls.Buttons[0], parseSeen(controls.Seen)
		testkit.Equal(t, "the label", button.Label, c.label)
		testkit.Equal(t, c.label+" asks first", button.Confirm != "" && button.Warning != "", c.warning != "")
		testkit.Contains(t, button.Warning, c.warning)
		testkit.Equal(t, c.label+" is bound",
			seen.GetId() == 7 && seen.GetState() == steered.GetState() && seen.GetPausedOver() == c.pausedOver, true)
	}
}
