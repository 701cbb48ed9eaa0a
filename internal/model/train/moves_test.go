package train

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

func TestARequestIsRefusedOnceItsTrainHasMovedOn(t *testing.T) {
	at := func(state State, stage int, retriedAfter, try, rollback int64) Train {
		return Train{
			Position: Position{State: state, Stage: stage, RetriedAfter: retriedAfter},
			Members:  []Member{{Try: rollout.Rollout{ID: try}, Rollback: rollout.Rollout{ID: rollback}}},
		}
	}
	for name, c := range map[string]struct {
		saw, is Train
		refusal string
	}{
		"the next stage has begun":        {at(Running, 1, 0, 1, 0), at(Running, 2, 0, 1, 0), ""},
		"its rollback has begun":          {at(Running, 1, 0, 1, 0), at(RollingBack, 1, 0, 1, 2), "it is rolling back"},
		"its rollback has gone further":   {at(RollingBack, 2, 0, 1, 0), at(RollingBack, 2, 0, 1, 2), ""},
		"a cancel would now close":        {at(RollingBack, 1, 0, 1, 2), at(Failed, 1, 0, 1, 2), "it has failed"},
		"a member of it has to roll back": {at(Canceled, 1, 0, 1, 0), at(Canceled, 1, 0, 1, 2), "the rollback of a member"},
		"someone else's retry has failed": {at(Failed, 1, 0, 1, 2), at(Failed, 1, 1, 3, 4), "it was retried, and has failed"},
		"a retried member has its turn":   {at(Running, 1, 1, 1, 2), at(Running, 1, 1, 3, 0), ""},
	} {
		err := c.is.CheckSeen(c.saw.Seen())
		if fault.Is(err, fault.MovedOn) != (c.refusal != "") || (err != nil && !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
