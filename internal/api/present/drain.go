package present

import (
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// DrainApps says what a drain does with each app of its node. It is empty for any other train.
func DrainApps(t *deployv1.Train) (lines []Said) {
	for _, app := range t.GetDrain().GetApps() {
		line := Said{Caution, app.GetProject() + " " + app.GetDetail()}
		if app.GetFate() == deployv1.DrainFate_DRAIN_FATE_MOVES {
			line.Tone = ""
		}
		lines = append(lines, line)
	}
	return lines
}

// DrainCordon says what a drain, or its rollback, does to the node itself. It is empty if that no longer matters.
func DrainCordon(t *deployv1.Train) string {
	node := t.GetDrain().GetNode()
	switch {
	case node == "":
		return ""
	case t.GetDrain().GetBack() && TrainIsOpen(t):
		return fmt.Sprintf("When this starts, it lifts the drain's cordon from %s.", node)
	case t.GetDrain().GetBack():
		return ""
	case TrainIsOpen(t):
		return fmt.Sprintf("When this starts, it cordons %s, so that no app comes back. No placement is changed.", node)
	case t.GetStartedAt() == nil || t.GetState() == deployv1.TrainState_TRAIN_STATE_FAILED ||
		t.GetState() == deployv1.TrainState_TRAIN_STATE_ROLLING_BACK:
		return ""
	}
	return fmt.Sprintf("It cordoned %[1]s. To put the apps back, roll this train back. "+
		"To only let the node take work again, an admin runs: deployctl node uncordon %[1]s", node)
}

// DrainRemaining names what a drain that has succeeded did not get off its node. It is empty if that is nothing.
func DrainRemaining(t *deployv1.Train) string {
	drain := t.GetDrain()
	if len(drain.GetRemaining()) == 0 {
		return ""
	}
	return fmt.Sprintf("When this ended, %s could STILL RUN %s.", drain.GetNode(), text.List(drain.GetRemaining()))
}
