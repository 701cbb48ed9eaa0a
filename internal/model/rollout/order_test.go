package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// inStageTwo is a rollout of a train's second stage, where the node b owes a stage.
func inStageTwo(cause policy.Cause, owed int32) Turnstile {
	return Turnstile{Cause: cause, Stage: 2, StagesOwed: map[id.Node][]int32{"b": {owed}}}
}

func TestANodeGetsNoSlotAheadOfAStageThatItOwes(t *testing.T) {
	afterCatchUp := inStageTwo(policy.Rollback, 1)
	afterCatchUp.Succeeded = true
	for _, c := range []struct {
		name       string
		turnstile  Turnstile
		candidates []string
		want       id.Node
	}{
		{"no train", Turnstile{}, nil, "b"},
		{"an earlier stage", inStageTwo(policy.Dispatch, 1), nil, ""},
		{"a retry", inStageTwo(policy.Retry, 1), nil, ""},
		{"its own stage", inStageTwo(policy.Dispatch, 2), nil, "b"},
		{"a later stage", inStageTwo(policy.Retry, 3), nil, "b"},
		{"back, and a later stage", inStageTwo(policy.Rollback, 3), nil, ""},
		{"back, and an earlier stage", inStageTwo(policy.Rollback, 1), nil, "b"},
		{"the rollback of a catch-up", afterCatchUp, nil, "b"},
		{"a job for any node", inStageTwo(policy.Dispatch, 1), []string{"b", "c"}, "c"},
	} {
		s := Slots{
			Claims:     []Claim{{RolloutID: 7, NodeID: "b", State: RunQueued, Candidates: c.candidates}},
			Nodes:      map[id.Node]Load{"b": {ID: "b", MaxJobs: 1}, "c": {ID: "c", MaxJobs: 1}},
			Turnstiles: map[int64]Turnstile{7: c.turnstile},
			Connected:  func(string) bool { return true },
		}
		var got id.Node
		for _, a := range s.Allocate() {
			got = a.To.ID
		}
		testkit.Equal(t, c.name, got, c.want)
	}
}

func TestANodeThatOwesAStageIsLeftBehindLikeOneThatIsOffline(t *testing.T) {
	const apply = revision.ActionApply
	well, owing := ended("a", apply, RunSucceeded), ended("b", apply, RunQueued)
	for _, c := range []struct {
		name       string
		maxOffline int
		runs       []Run
		waited     time.Duration
		want       State
	}{
		{"at once, if the rollout can bear it", 1, []Run{well, owing}, 0, Succeeded},
		{"else it has time to catch up", 0, []Run{well, owing}, time.Minute, Running},
		{"and so has a canary", 1, []Run{owing}, time.Minute, Running},
		{"but not for ever", 0, []Run{well, owing}, 3 * time.Minute, Failed},
	} {
		pace := plan.Pace{Batch: 1, MaxOffline: c.maxOffline, Limit: plan.Duration(time.Hour)}
		next := Progress{
			Rollout: Rollout{State: Running, Cause: policy.Dispatch, Pace: pace}, Runs: c.runs,
			Now: noon.Add(c.waited), NodeTimeout: time.Minute, Turnstile: inStageTwo(policy.Dispatch, 1),
		}.Next()
		testkit.Equal(t, c.name, next.Rollout.State, c.want)
		if c.want != Running {
			testkit.Equal(t, c.name, fmt.Sprint(next.End), fmt.Sprint([]Ending{{State: RunSkipped, Detail: outOfOrderWords}}))
		}
	}
}

func TestANodeThatOwesAStageIsNeitherTheCanaryNorChosenForBefore(t *testing.T) {
	try := Try{Turnstile: inStageTwo(policy.Dispatch, 1), Nodes: map[id.Node]Presence{}}
	try.Revision.Kind, try.Revision.Plan.Before = revision.Apply, []plan.Task{{ID: "migrate"}}
	for _, node := range []id.Node{"b", "c"} {
		try.Nodes[node] = Presence{Name: string(node), Connected: true}
		try.Chosen.List = append(try.Chosen.List, revision.Target{Name: string(node), ID: node, Action: revision.ActionApply})
	}
	planned, err := try.Plan()
	testkit.Must(t, err)
	order := ""
	for _, r := range planned.Runs(plan.Pace{Canary: 1, Batch: 1}) {
		order += fmt.Sprintf("%s on %s in wave %d; ", r.Action, r.NodeID, r.Wave)
	}
	testkit.Equal(t, "the runs", order, "apply on c in wave 1; apply on b in wave 2; before on c in wave 0; ")
}
