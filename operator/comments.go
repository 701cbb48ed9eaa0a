package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// planForComment plans as for a requester who is no admin, since nobody has signed in.
func (s *Service) planForComment(
	ctx context.Context, project db.Project, intent *deployv1.ReconcileIntent,
) (*deployv1.Plan, error) {
	planner, canPlan := s.reconciler.(Planner)
	if !canPlan {
		return nil, fault.New(fault.Unsupported, "this server's reconciler makes no plans")
	}
	preview, err := planner.Plan(ctx, intent)
	plan := preview.Plan
	if plan.GetWidening() != nil {
		return nil, refuseWidening(project, &deployv1.ReconcileRevision{Intent: intent, Widening: plan.GetWidening()})
	}
	return plan, err
}
