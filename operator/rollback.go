package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a api) Rollback(ctx context.Context, req *deployv1.RollbackRequest) (*deployv1.RollbackResponse, error) {
	prepare := func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		earlier, err := a.rollbackTarget(ctx, project, id.Proposal(req.GetTo()))
		if err != nil {
			return nil, err
		}
		return a.rollbackPreparer(ctx, earlier, req.GetFreshData())(project, request)
	}
	proposal, err := a.propose(ctx, req, req.GetOrg(), req.GetProject(), prepare)
	return &deployv1.RollbackResponse{Proposal: proposal}, err
}

func (a api) rollbackPreparer(ctx context.Context, earlier db.Proposal, freshData []string) preparer {
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		intent := rollbackIntent(project, earlier)
		intent.FreshData = freshData
		return a.prepareRollback(ctx, intent, earlier, request)
	}
}

func (a api) prepareRollback(
	ctx context.Context, intent *deployv1.ReconcileIntent, earlier db.Proposal, request *propose.Request,
) (*deployv1.ReconcileRevision, error) {
	intent.EarlierMembers = request.EarlierMembers
	prepared, err := a.resolve(ctx, intent)
	if err == nil {
		request.Idle, err = a.idleTime(ctx, earlier, prepared)
	}
	return prepared, err
}

func (a api) rollbackTarget(ctx context.Context, project db.Project, named id.Proposal) (db.Proposal, error) {
	if named == "" {
		var err error
		if named, err = a.previousDeploy(ctx, project); err != nil {
			return db.Proposal{}, err
		}
	}
	p, err := lookup.Proposal(ctx, a.store.Read(), named)
	if err == nil &&
		(p.Project.ID != project.ID || p.Proposal.Kind != revision.Apply || p.Proposal.SucceededAt == nil) {
		err = fault.New(fault.InvalidArgument, "%s is not a deploy that succeeded in project %s", named, project.Name).
			WithHint("Choose one from: deployctl history %s", project.Name)
	}
	return p.Proposal, err
}

// rollbackIntent asks again for an earlier release and its images, and for the vars and placement that intents had
// set at the time, less those that a setting has since cleared. The project's own settings stay as they are now.
func rollbackIntent(project db.Project, earlier db.Proposal) *deployv1.ReconcileIntent {
	intent := &deployv1.ReconcileIntent{
		Org: project.Org, Project: project.Name, Reuse: string(earlier.Digest),
		Rollback: true, Vars: earlier.CarriedVars,
		Placement: wire.Placement(earlier.CarriedPlacement), UnsetPlacement: earlier.CarriedPlacement.IsZero(),
	}
	for _, name := range text.Keys(project.CarriedVars) {
		if _, wasSet := earlier.CarriedVars[name]; !wasSet {
			intent.UnsetVars = append(intent.UnsetVars, name)
		}
	}
	return intent
}
