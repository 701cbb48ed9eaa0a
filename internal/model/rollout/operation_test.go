package rollout

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestARestartTakesUnwellNodesFirstAndStopsAtAFailure(t *testing.T) {
	try := Try{Revision: revision.Revision{Kind: revision.Restart}, Nodes: map[id.Node]Presence{
		"a": {Name: "a"}, "b": {Name: "b", Connected: true}, "c": {Name: "c", Connected: true, Unwell: true},
	}}
	try.Revision.Plan.Rollout = plan.DefaultRollout
	try.Revision.Plan.Rollout.PauseAfterCanary = true
	for _, node := range []id.Node{"a", "b", "c"} {
		try.Chosen.List = append(try.Chosen.List, revision.Target{Name: string(node), ID: node, Action: revision.ActionRestart})
	}
	pace := PaceOf(try.Revision, try.Chosen, policy.Dispatch)
	testkit.Equal(t, "pace", pace, plan.Pace{Canary: 1, Batch: 1, MaxOffline: unlimited, OnFailure: plan.Halt, Limit: pace.Limit})
	planned, err := try.Plan()
	testkit.Must(t, err)
	order := ""
	for _, r := range planned.Runs(pace) {
		order += fmt.Sprint(r.NodeID, " ", r.Wave, "; ")
	}
	testkit.Equal(t, "waves", order, "c 1; b 2; a 3; ")
}
