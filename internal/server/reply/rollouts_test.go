package reply

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestATrainsRollbackIsNotTakenForThatOfAFailedCatchUp(t *testing.T) {
	at := func(second int64) *time.Time { return new(time.Unix(second, 0)) }
	p := &deployv1.Proposal{TrainId: "tr-1"}
	var previous *deployv1.Rollout
	for _, r := range []db.Rollout{
		{ID: 1, Cause: policy.Dispatch, State: rollout.Failed, FailedByTrain: true, EndedAt: at(4)},
		{ID: 2, Cause: policy.CatchUp, State: rollout.Failed, EndedAt: at(1)},
		{ID: 3, Cause: policy.Rollback, State: rollout.Succeeded, EndedAt: at(2)},
		// This one changed no node, and so has no rollback.
		{ID: 4, Cause: policy.CatchUp, State: rollout.Failed, EndedAt: at(3)},
		{ID: 5, Cause: policy.Rollback, State: rollout.Succeeded, EndedAt: at(5)},
	} {
		out := Rollout(r)
		place(p, r, out, previous)
		previous = out
	}
	testkit.Equal(t, "the rollback of the try", p.GetRollout().GetRollback().GetId(), 5)
	testkit.Equal(t, "that of the first catch-up", p.GetOtherRollouts()[0].GetRollback().GetId(), 3)
	testkit.Equal(t, "that of the second", p.GetOtherRollouts()[1].GetRollback().GetId(), 0)
}
