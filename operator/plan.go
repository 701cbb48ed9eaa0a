package operator

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Planner is what a Reconciler must also be, for the API to show plans.
type Planner interface {
	// Plan resolves an intent, and stores nothing.
	Plan(context.Context, *deployv1.ReconcileIntent) (*deployv1.Plan, error)
}

// Plan writes nothing, and so leaves no receipt of a refusal either.
func (a api) Plan(ctx context.Context, req *deployv1.PlanRequest) (*deployv1.PlanResponse, error) {
	intent, c := proto.CloneOf(req.GetIntent()), call.CallerOf(ctx)
	if err := refuseGateFields(intent); err != nil {
		return nil, err
	}
	project, err := c.FindProject(ctx, a.store.Read(), policy.Requester, intent.GetOrg(), intent.GetProject())
	if err != nil {
		return nil, err
	}
	planner, canPlan := a.reconciler.(Planner)
	if !canPlan {
		return nil, fault.New(fault.Unsupported, "this server's reconciler makes no plans")
	}
	if err := a.plans.Allow(string(c.User)); err != nil {
		return nil, err
	}
	if err := edit.RefuseSecretVars(project.CarriedVars, intent.GetVars(), req.GetPublicVars()); err != nil {
		return nil, err
	}
	if intent.GetFrom() != "" {
		if _, err := a.promote(ctx, project, intent); err != nil {
			return nil, err
		}
	}
	plan, err := planner.Plan(ctx, intent)
	if err != nil {
		return nil, err
	}
	if plan.GetWidening() != nil && !c.Grants.Allow(policy.Admin, policy.Scope{Org: project.Org}) {
		return nil, refuseWidening(project, &deployv1.ReconcileRevision{Intent: intent, Widening: plan.GetWidening()})
	}
	return &deployv1.PlanResponse{Plan: plan}, nil
}
