package rollout

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestWhichDesiredRunsAreOutdated(t *testing.T) {
	const apply, stop = revision.ActionApply, revision.ActionStop
	at := time.Unix(1000, 0)
	good, failed := Carried{Succeeded: true, DispatchedAt: at}, Carried{DispatchedAt: at}
	partial := Carried{Succeeded: true, DispatchedAt: at, Partial: true}
	run := func(cause policy.Cause, action revision.Action, carried Carried) Instance {
		return Instance{Cause: cause, Action: action, Carried: carried}
	}
	turn := func(action revision.Action, later time.Duration) Past {
		return Past{LastTurn: &Turn{Action: action, DispatchedAt: at.Add(later)}}
	}
	whole := func(w WholeDeploy) Past { return Past{LastWhole: &w, DeployedWhole: true} }
	caughtUp := Instance{Cause: policy.CatchUp, OwnProposal: true, Action: apply, Carried: good}
	tagged := run(policy.Dispatch, apply, partial)
	for _, c := range []struct {
		name     string
		instance Instance
		past     Past
		outdated bool
	}{
		{"a failed deploy that stays", run(policy.Dispatch, apply, failed), Past{}, false},
		{"one that its rollback missed", run(policy.Dispatch, apply, failed), Past{RolledBack: true}, true},
		{"one that has succeeded since", run(policy.Dispatch, apply, good), Past{RolledBack: true}, false},
		{"a stop that a rollback missed", run(policy.Dispatch, stop, failed), Past{RolledBack: true}, false},

		{"back to its last turn", run(policy.Rollback, apply, good), turn(apply, 0), false},
		{"back to before its last turn", run(policy.Rollback, apply, good), turn(apply, time.Hour), true},
		{"back to nothing, from an apply", run(policy.Rollback, stop, good), turn(apply, 0), true},
		{"back to the app, from a stop", run(policy.Rollback, apply, good), turn(stop, 0), true},
		{"back to an earlier stop", run(policy.Rollback, stop, good), turn(stop, time.Hour), false},
		{"back, with no turn", run(policy.Rollback, stop, good), Past{}, false},
		{"back to what has no time", run(policy.Rollback, apply, Carried{}), turn(apply, 0), false},
		{"a repair of what went back", run(policy.Repair, apply, good), turn(apply, time.Hour), true},
		{"a retry", run(policy.Retry, apply, good), turn(stop, time.Hour), false},
		{"a catch-up to its own proposal", caughtUp, turn(stop, time.Hour), false},
		{"a catch-up that goes back", run(policy.CatchUp, apply, good), turn(apply, time.Hour), true},

		{"tags, and never a whole deploy", tagged, Past{}, false},
		{"tags, and no part in a whole deploy", tagged, Past{DeployedWhole: true}, true},
		{"tags on top of a whole deploy", tagged, whole(WholeDeploy{Action: apply, Succeeded: true}), false},
		{"tags on top of a failure", tagged, whole(WholeDeploy{Action: apply}), true},
		{"tags on top of a stop", tagged, whole(WholeDeploy{Action: stop, Succeeded: true}), true},
		{"tags on top of an undo", tagged, whole(WholeDeploy{Action: apply, Succeeded: true, Undone: true}), true},
		{"a stop with tags", run(policy.Dispatch, stop, partial), Past{DeployedWhole: true}, false},
		{"no tags", run(policy.Dispatch, apply, good), Past{DeployedWhole: true}, false},
	} {
		testkit.Equal(t, c.name, c.instance.IsOutdated(c.past), c.outdated)
	}
}

func TestTheRepairLimitIsForANodeThatDriftsAgain(t *testing.T) {
	testkit.Equal(t, "after two repairs", Instance{Drifted: true}.HitRepairLimit(Past{Repairs: 2}), false)
	testkit.Equal(t, "after three", Instance{Drifted: true}.HitRepairLimit(Past{Repairs: 3}), true)
	testkit.Equal(t, "if the third lasts", Instance{}.HitRepairLimit(Past{Repairs: 3}), false)
}
