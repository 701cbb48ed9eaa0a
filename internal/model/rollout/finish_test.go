package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func reasonOf(err error) fault.Reason {
	if err == nil {
		return ""
	}
	return fault.From(err).Cause
}

func TestOnlyTheEndedRollbackOfTheLatestTryCanBeFinished(t *testing.T) {
	try := Rollout{Cause: policy.Dispatch, State: Failed}
	back := func(state State) Rollout { return Rollout{Cause: policy.Rollback, State: state} }
	for name, c := range map[string]struct {
		tries     []Rollout
		succeeded bool
		want      fault.Reason
	}{
		"failed":                {[]Rollout{try, back(Failed)}, false, ""},
		"canceled":              {[]Rollout{try, back(Canceled)}, false, ""},
		"may have left some":    {[]Rollout{try, back(Succeeded)}, false, ""},
		"still being canceled":  {[]Rollout{try, back(Canceling)}, false, fault.RolloutInProgress},
		"never rolled back":     {[]Rollout{try}, false, fault.NothingToFinish},
		"tried again since":     {[]Rollout{try, back(Failed), {Cause: policy.Retry, State: Canceled}}, false, fault.NothingToFinish},
		"only a catch-up's own": {[]Rollout{try, back(Failed)}, true, fault.NothingToFinish},
	} {
		if _, err := RollbackToFinish(c.tries, c.succeeded); reasonOf(err) != c.want {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestARollbackIsFinishedOnTheNodesThatAreNotBack(t *testing.T) {
	run := func(node id.Node, to id.Proposal) Run {
		return Run{Work: Work{NodeID: node, ProposalID: to, Action: revision.ActionApply}, Node: Node{Name: string(node)}}
	}
	wasBroken, added, gone := run("was-broken", "good"), run("added", "bad"), run("gone", "good")
	wasBroken.Broken, gone.Node.Removed = true, true
	added.Action, added.Undo = revision.ActionStop, true
	undone := added
	undone.NodeID = "undone"
	way := WayBack{
		Failed: "bad",
		Runs: []Run{
			wasBroken, run("back", "good"), run("broke", "good"), run("unreached", "older"), run("caught-up", "older"),
			run("bad-again", "good"), gone, added, undone,
		},
		Since: []Run{run("back", "good"), run("caught-up", "good"), run("bad-again", "bad"), undone},
	}
	var got []string
	for _, r := range way.Plan().Runs(plan.Pace{Batch: 1}) {
		got = append(got, fmt.Sprintf("%s %s %s %t", r.NodeID, r.Call(), r.ProposalID, r.Broken))
	}
	const want = "was-broken apply good true, broke apply good false, unreached apply older false, " +
		"bad-again apply good false, added undo bad false"
	if strings.Join(got, ", ") != want || way.Check() != nil {
		t.Errorf("got %q and %v, want %q", got, way.Check(), want)
	}

	away, cordoned := run("away", "good"), run("cordoned", "good")
	away.Node.Unreachable, cordoned.Node.Cordoned, cordoned.State = true, true, RunSkipped
	for want, runs := range map[fault.Reason][]Run{
		fault.NothingToFinish: {run("back", "good"), gone},
		fault.NodesAway:       {run("back", "good"), away, cordoned},
		"":                    {away, wasBroken},
	} {
		if way.Runs = runs; reasonOf(way.Check()) != want {
			t.Errorf("got %v, want %q", way.Check(), want)
		}
	}
}
