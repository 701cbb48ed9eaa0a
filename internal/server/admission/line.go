package admission

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/operation"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/store"
)

// addLine notes what else the project is busy with.
func addLine(ctx context.Context, q db.Reader, p store.Proposal, s *policy.Start) error {
	row, load := p.Proposal, store.LoadOccupants
	if row.Kind.IsOperation() || row.ClosedAt == nil {
		load = store.LoadLine
	}
	line, err := load(ctx, q, p.Project.ID)
	switch {
	case row.Kind.IsOperation():
		s.Busy = line.HoldsOperation(operation.Waiter{Proposal: row.ID, Scheduled: row.Scheduled})
		return err
	case row.ClosedAt == nil:
		s.Busy = line.HoldsDispatch()
	default:
		s.Busy = line.HoldsDeploy()
	}
	s.Operating, s.Taken = line.HoldsResume(), refuseIfTaken(p)
	return err
}
