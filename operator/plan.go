package operator

import (
	"context"
	"slices"
	"sync"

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
	// Plan resolves an intent, and stores nothing. The revisions stand in for stored ones, for its earlier_members.
	Plan(context.Context, *deployv1.ReconcileIntent, ...*store.Revision) (propose.Preview, error)
}

// planning is the plan of one project in the making, or those of a train's members.
type planning struct {
	planner Planner

	mu       sync.Mutex
	previews []propose.Preview
}

func (p *planning) resolve(ctx context.Context, intent *deployv1.ReconcileIntent) (*deployv1.ReconcileRevision, error) {
	preview, err := p.planner.Plan(ctx, intent, p.revisions()...)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.previews = append(p.previews, preview)
	return preview.Prepared, nil
}

func (p *planning) revisions() (all []*store.Revision) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, preview := range p.previews {
		all = append(all, preview.Revision)
	}
	return all
}

// previewOf takes what resolve has returned.
func (p *planning) previewOf(prepared *deployv1.ReconcileRevision) propose.Preview {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.previews[slices.IndexFunc(p.previews, func(preview propose.Preview) bool { return preview.Prepared == prepared })]
}

// resolve is how a preparer asks the reconciler. In a plan it stores nothing, so a plan and a proposal share all the rest.
func (a api) resolve(ctx context.Context, intent *deployv1.ReconcileIntent) (*deployv1.ReconcileRevision, error) {
	if a.planning == nil {
		return a.reconciler.Prepare(ctx, intent)
	}
	return a.planning.resolve(ctx, intent)
}

// resolved returns the revision behind what resolve has returned.
func (a api) resolved(ctx context.Context, prepared *deployv1.ReconcileRevision) (*store.Revision, error) {
	if a.planning == nil {
		return a.store.Revision(ctx, digest.Digest(prepared.GetDigest()))
	}
	return a.planning.previewOf(prepared).Revision, nil
}

// beginPlanning returns the project, and what forPlanning does.
func (a api) beginPlanning(ctx context.Context, org, name string) (api, db.Project, error) {
	project, err := call.CallerOf(ctx).FindProject(ctx, a.store.Read(), policy.Requester, org, name)
	if err != nil {
		return a, project, err
	}
	dry, err := a.forPlanning(ctx)
	return dry, project, err
}

// forPlanning applies the caller's limit, and returns a copy of the API that stores nothing, not even a refusal.
func (a api) forPlanning(ctx context.Context) (api, error) {
	planner, canPlan := a.reconciler.(Planner)
	if !canPlan {
		return a, fault.New(fault.Unsupported, "this server's reconciler makes no plans")
	}
	a.planning = &planning{planner: planner}
	return a, a.plans.Allow(string(call.CallerOf(ctx).User))
}

// plan runs a preparer of the copy that forPlanning gave.
func (a api) plan(ctx context.Context, project db.Project, prepare preparer) (*deployv1.Plan, error) {
	request := requestBy(call.CallerOf(ctx), project.Org)
	prepared, err := prepare(project, &request)
	if err != nil {
		return nil, err
	}
	return a.planOf(ctx, draft{project: project, request: request, prepared: prepared})
}

// planOf stands in for draft.open.
func (a api) planOf(ctx context.Context, d draft) (plan *deployv1.Plan, err error) {
	if d.prepared.GetWidening() != nil && !d.request.ByOrgAdmin {
		return nil, refuseWidening(d.project, d.prepared)
	}
	if plan = a.planning.previewOf(d.prepared).Plan; plan.GetDigest() != "" {
		plan.Outlook, err = a.outlook(ctx, d.project, d.prepared, d.request)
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
