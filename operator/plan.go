package operator

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Planner is what a Reconciler must also be, for the API to show plans.
type Planner interface {
	// Plan resolves an intent, and stores nothing.
	Plan(context.Context, *deployv1.ReconcileIntent) (propose.Preview, error)
}

// planning is one plan in the making.
type planning struct {
	planner Planner
	preview propose.Preview
}

// resolve is how a preparer asks the reconciler. In a plan it stores nothing, so a plan and a proposal share all the rest.
func (a api) resolve(ctx context.Context, intent *deployv1.ReconcileIntent) (_ *deployv1.ReconcileRevision, err error) {
	if a.planning == nil {
		return a.reconciler.Prepare(ctx, intent)
	}
	a.planning.preview, err = a.planning.planner.Plan(ctx, intent)
	return a.planning.preview.Prepared, err
}

// resolved returns the revision behind what resolve has just returned.
func (a api) resolved(ctx context.Context, prepared *deployv1.ReconcileRevision) (*store.Revision, error) {
	if a.planning == nil {
		return a.store.Revision(ctx, digest.Digest(prepared.GetDigest()))
	}
	return a.planning.preview.Revision, nil
}

// beginPlanning applies the caller's limit, and returns the project and a copy of the API whose preparers store nothing.
func (a api) beginPlanning(ctx context.Context, org, name string) (api, db.Project, error) {
	c := call.CallerOf(ctx)
	project, err := c.FindProject(ctx, a.store.Read(), policy.Requester, org, name)
	if err != nil {
		return a, project, err
	}
	planner, canPlan := a.reconciler.(Planner)
	if !canPlan {
		return a, project, fault.New(fault.Unsupported, "this server's reconciler makes no plans")
	}
	a.planning = &planning{planner: planner}
	return a, project, a.plans.Allow(string(c.User))
}

// plan runs a preparer of the copy that beginPlanning gave. It writes nothing, and so leaves no receipt of a refusal either.
func (a api) plan(ctx context.Context, project db.Project, prepare preparer) (*deployv1.Plan, error) {
	request := requestBy(call.CallerOf(ctx), project.Org)
	prepared, err := prepare(project, &request)
	if err != nil {
		return nil, err
	}
	plan := a.planning.preview.Plan
	if prepared.GetWidening() != nil && !request.ByOrgAdmin {
		return nil, refuseWidening(project, prepared)
	}
	if plan.GetDigest() != "" {
		plan.Outlook, err = a.outlook(ctx, project, prepared, request)
	}
	return plan, err
}

func (a api) Plan(ctx context.Context, req *deployv1.PlanRequest) (*deployv1.PlanResponse, error) {
	intent := proto.CloneOf(req.GetIntent())
	if err := refuseGateFields(intent); err != nil {
		return nil, err
	}
	if req.GetAgain() != "" {
		plan, err := a.planAgain(ctx, req)
		return &deployv1.PlanResponse{Plan: plan}, err
	}
	dry, project, err := a.beginPlanning(ctx, intent.GetOrg(), intent.GetProject())
	if err != nil {
		return nil, err
	}
	plan, err := dry.plan(ctx, project, dry.intentPreparer(ctx, intent, req.GetPublicVars()))
	return &deployv1.PlanResponse{Plan: plan}, err
}

func (a api) planAgain(ctx context.Context, req *deployv1.PlanRequest) (*deployv1.Plan, error) {
	ended, err := a.findToAskAgain(ctx, req.GetAgain(), req.GetIntent())
	if err != nil {
		return nil, err
	}
	dry, project, err := a.beginPlanning(ctx, ended.Project.Org, ended.Project.Name)
	if err != nil {
		return nil, err
	}
	prepare := dry.againPreparer(ctx, ended, req.GetIntent(), req.GetPublicVars())
	plan, err := dry.plan(ctx, project, dry.onlyIfEnded(ctx, ended, prepare))
	if outlook := plan.GetOutlook(); outlook != nil {
		// Prepare takes no on-call exception, even for what was a rollback.
		isOnCall := func(e deployv1.Exception) bool { return e == deployv1.Exception_EXCEPTION_ON_CALL }
		outlook.Exceptions, outlook.OnCallRefusal = slices.DeleteFunc(outlook.Exceptions, isOnCall), nil
	}
	return plan, err
}

func (a api) PlanRollback(ctx context.Context, req *deployv1.PlanRollbackRequest) (*deployv1.PlanRollbackResponse, error) {
	dry, project, err := a.beginPlanning(ctx, req.GetOrg(), req.GetProject())
	if err != nil {
		return nil, err
	}
	earlier, err := dry.rollbackTarget(ctx, project, id.Proposal(req.GetTo()))
	if err != nil {
		return nil, err
	}
	plan, err := dry.plan(ctx, project, dry.rollbackPreparer(ctx, earlier, req.GetFreshData()))
	return &deployv1.PlanRollbackResponse{Plan: plan, To: string(earlier.ID)}, err
}
