package admission

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/store"
)

// AdmitFinish says why the automatic rollback of a failed proposal may not be run again now.
func AdmitFinish(ctx context.Context, q db.Reader, p store.Proposal) error {
	start, err := StartOf(ctx, q, p, policy.Rollback)
	if err != nil {
		return err
	}
	const anew = "To propose an earlier deploy, run: deployctl rollback %s"
	start.Finishes, start.OutOfTurn = true, nil
	// Even a later change that has failed may have left its own work on these nodes.
	if base := p.Project.BaseProposalID; base == nil || *base != p.Proposal.ID {
		start.Superseded = fault.New(fault.Superseded, "a later proposal has been dispatched").WithHint(anew, p.Project.Name)
	}
	if p.Project.InDoubt {
		start.InDoubt = fault.New(fault.NothingToFinish, "a restored database cannot tell what the nodes ran before").
			WithHint(anew, p.Project.Name)
	}
	if p.Train() != "" {
		t, err := store.LoadTrain(ctx, q, p.Train())
		if err != nil {
			return err
		}
		start.OutOfTurn = t.RefuseToFinishRollback(p.Proposal.ID)
	}
	return policy.Admit(start)
}
