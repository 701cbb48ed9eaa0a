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
	if row := p.Proposal; row.Kind.IsOperation() {
		line, err := store.LoadLine(ctx, q, p.Project.ID)
		s.Busy = line.HoldsOperation(operation.Waiter{Proposal: row.ID, Scheduled: row.Scheduled})
		return err
	}
	line, err := store.LoadOccupants(ctx, q, p.Project.ID)
	s.Busy, s.Operating, s.Taken = line.HoldsDeploy(), line.HoldsResume(), refuseIfTaken(p)
	return err
}
