package rollout

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

func TestARequestIsRefusedOnceItsRolloutHasMovedOn(t *testing.T) {
	try := Rollout{ID: 1, Cause: policy.Dispatch, State: Running}
	in := func(state State, broken int32) Rollout {
		r := try
		r.State, r.AcceptedBroken = state, broken
		return r
	}
	back := Rollout{ID: 2, Cause: policy.Rollback, State: Running}
	catchUp := Rollout{ID: 3, Cause: policy.CatchUp, State: Running}
	for name, c := range map[string]struct {
		saw            Rollout
		tries, unended []Rollout
		refusal        string
	}{
		"nothing has changed":       {try, []Rollout{try}, []Rollout{try}, ""},
		"it has stayed failed":      {in(Failed, 0), []Rollout{in(Failed, 0)}, nil, ""},
		"a catch-up was seen":       {catchUp, []Rollout{in(Succeeded, 0)}, []Rollout{catchUp}, ""},
		"a rollback has begun":      {try, []Rollout{in(Failed, 0), back}, []Rollout{back}, "its rollback is running"},
		"a catch-up has begun":      {try, []Rollout{in(Succeeded, 0)}, []Rollout{catchUp}, "its catch-up is running"},
		"a cancel would now close":  {try, []Rollout{in(Failed, 0)}, nil, "its rollout has failed"},
		"a failure has paused it":   {in(Paused, 0), nil, []Rollout{in(Paused, 1)}, "after another failure"},
		"it was never dispatched":   {try, nil, nil, "it has no rollout"},
		"someone else has resumed":  {in(Paused, 0), nil, []Rollout{try}, "its rollout is running"},
		"someone else has canceled": {try, nil, []Rollout{in(Canceling, 0)}, "is being canceled"},
	} {
		err := Steered(c.tries, c.unended).CheckSeen(c.saw.Seen())
		if fault.Is(err, fault.MovedOn) != (c.refusal != "") || (err != nil && !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
