package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) Rollback(ctx context.Context, req *deployv1.RollbackRequest) (*deployv1.RollbackResponse, error) {
	proposal, err := a.propose(ctx, req, req.GetOrg(), req.GetProject(), func(project db.Project, request *store.Request) (*deployv1.ReconcileRevision, error) {
		earlier, err := a.rollbackTarget(ctx, project, id.Proposal(req.GetTo()))
		if err != nil {
			return nil, err
		}
		intent, err := a.rollbackIntent(ctx, project, earlier)
		if err != nil {
			return nil, err
		}
		intent.FreshData = req.GetFreshData()
		prepared, err := a.reconciler.Prepare(ctx, intent)
		if err == nil {
			request.Idle, err = a.idleTime(ctx, earlier, prepared)
		}
		return prepared, err
	})
	return &deployv1.RollbackResponse{Proposal: proposal}, err
}

func (a api) rollbackTarget(ctx context.Context, project db.Project, named id.Proposal) (db.Proposal, error) {
	if named == "" {
		earlier, err := a.store.Read().RollbackTarget(ctx, project.ID)
		if store.IsMissing(err) {
			err = fault.New(fault.NotFound, "project %s has no earlier successful deploy to go back to", project.Name).
				WithHint("To take it off its nodes, run: deployctl stop %s", project.Name)
		}
		return earlier, err
	}
	p, err := store.FindProposal(ctx, a.store.Read(), named)
	if err == nil && (p.Project.ID != project.ID || p.Proposal.Kind != revision.Apply || p.Proposal.SucceededAt == nil) {
		err = fault.New(fault.InvalidArgument, "%s is not a deploy that succeeded in project %s", named, project.Name).
			WithHint("Choose one from: deployctl history %s", project.Name)
	}
	return p.Proposal, err
}

// rollbackIntent asks again for an earlier release and its images, and for the vars and placement
// that intents had set at the time. The project's own settings stay as they are now.
func (a api) rollbackIntent(ctx context.Context, project db.Project, earlier db.Proposal) (*deployv1.ReconcileIntent, error) {
	rev, err := a.store.Revision(ctx, earlier.Digest)
	if err != nil {
		return nil, err
	}
	review, err := loadReview(ctx, a.store.Read(), earlier.ID)
	intent := &deployv1.ReconcileIntent{
		Org: project.Org, Project: project.Name, Reuse: string(rev.Digest), Vars: rev.Vars.Intent.Plain(), UnsetPlacement: true, Rollback: true,
	}
	if origin := review.GetPlacementOrigin(); origin == deployv1.Origin_ORIGIN_INTENT || origin == deployv1.Origin_ORIGIN_CARRIED {
		intent.Placement, intent.UnsetPlacement = wire.Placement(rev.Placement), false
	}
	for _, name := range text.Keys(project.CarriedVars) {
		if rev.Vars.Intent[name] == nil {
			intent.UnsetVars = append(intent.UnsetVars, name)
		}
	}
	return intent, err
}
