package console

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestTheButtonUnderATrainsPlanSaysWhatFollows(t *testing.T) {
	free := &deployv1.Plan{Outlook: new(deployv1.Outlook)}
	for name, c := range map[string]struct {
		kind   requestKind
		second *deployv1.Plan
		button string
	}{
		"no member needs approval":  {askRollback, free, "Start the rollback now"},
		"one member needs approval": {askPrepare, &deployv1.Plan{Outlook: &deployv1.Outlook{Approvals: 1}}, "Propose the train"},
		"a policy refuses one":      {askPromote, &deployv1.Plan{Outlook: &deployv1.Outlook{Refusal: new(deployv1.Objection)}}, ""},
		"a commit is not signed":    {askAgain, &deployv1.Plan{Standing: deployv1.Standing_STANDING_UNSIGNED}, ""},
	} {
		stages := []*deployv1.StagePlans{{Plans: []*deployv1.Plan{free}}, {Plans: []*deployv1.Plan{c.second}}}
		testkit.Equal(t, "the button when "+name, showTrainPlan(c.kind, &deployv1.PlanTrainResponse{Stages: stages}).Button, c.button)
	}
}
