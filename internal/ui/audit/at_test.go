package audit

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestWhatRanAtATimeTakesInWhatTheNodeHadReported(t *testing.T) {
	var receipts []*deployv1.Receipt
	story := []struct{ kind, want string }{
		{"run.succeeded", "running "},
		{"health.failed", "running health.failed"},
		{"run.succeeded", "running health.failed"},
		{"health.recovered", "running "},
		{"node.reverted", "reverted "},
		{"run.succeeded", "running "},
	}
	for i, step := range story {
		r := &deployv1.Receipt{Kind: step.kind, Summary: step.kind, Project: "shop", Time: timestamppb.New(time.Unix(int64(i), 0))}
		if step.kind == "run.succeeded" {
			r.Action, r.State = deployv1.Action_ACTION_APPLY, deployv1.RunState_RUN_STATE_SUCCEEDED
		}
		receipts = append(receipts, r)
	}
	for i, step := range story {
		p := At(receipts, time.Unix(int64(i), 0))[0]
		testkit.Equal(t, "after "+step.kind, string(p.Standing)+" "+p.Trouble, step.want)
	}
}

func TestAnAppThatIsStoppedUnderANewNameNoLongerRuns(t *testing.T) {
	now := time.Now()
	run := func(action deployv1.Action, project string, former ...string) *deployv1.Receipt {
		return &deployv1.Receipt{
			Kind: "run.succeeded", Project: project, FormerNames: former, Action: action,
			State: deployv1.RunState_RUN_STATE_SUCCEEDED, Time: timestamppb.New(now),
		}
	}
	found := At([]*deployv1.Receipt{run(deployv1.Action_ACTION_APPLY, "shop"), run(deployv1.Action_ACTION_STOP, "store", "shop")}, now)
	if len(found) != 1 || found[0].Project != "store" || found[0].Standing != WasStopped {
		t.Errorf("found %+v", found)
	}
}
