package train

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

func TestAMembersRollbackIsFinishedOnlyInItsTrainsOrder(t *testing.T) {
	back := func(state rollout.State, owesNodes bool) Member {
		return Member{
			Try: rollout.Rollout{ID: 1, State: rollout.Failed}, Rollback: rollout.Rollout{ID: 2, State: state}, OwesNodes: owesNodes,
		}
	}
	broken, partial := back(rollout.Failed, false), back(rollout.Succeeded, true)
	for name, c := range map[string]struct {
		state      State
		own, later Member
		refused    bool
	}{
		"the later stage is back":            {Failed, broken, back(rollout.Succeeded, false), false},
		"the later stage never started":      {RollingBack, broken, Member{}, false},
		"the later stage lacks a node":       {Failed, broken, partial, false},
		"both stages lack a node":            {Failed, partial, partial, true},
		"the later stage's rollback failed":  {Failed, broken, broken, true},
		"the later stage is on its way back": {Canceled, broken, back(rollout.Running, false), true},
		"the later stage is still deployed":  {Paused, broken, Member{Succeeded: true}, true},
		"the train is being retried":         {Running, broken, Member{}, true},
	} {
		c.own.Proposal, c.own.Stage, c.later.Stage = "own", 1, 2
		whole := Train{Position: Position{State: c.state}, Members: []Member{c.own, c.later}}
		if err := whole.RefuseToFinishRollback("own"); fault.Is(err, fault.InTrain) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
