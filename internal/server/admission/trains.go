package admission

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/store"
)

// RefuseOutOfTurn refuses a member of a train whose stage is not the one that runs.
func RefuseOutOfTurn(ctx context.Context, q db.Reader, p store.Proposal, resumes bool) error {
	if p.Train() == "" {
		return nil
	}
	row, err := q.GetTrain(ctx, p.Train())
	if err != nil {
		return err
	}
	return store.PositionOf(row).RefuseOutOfTurn(row.ID, int(p.Proposal.Stage), resumes)
}

func refuseIfTaken(p store.Proposal) error {
	taker := store.TrainID(p.Project.TakenBy)
	if taker == "" || taker == p.Train() {
		return nil
	}
	return fault.New(fault.RolloutInProgress, "train %[1]s has not ended; deployctl cancel %[1]s frees the project", taker)
}
