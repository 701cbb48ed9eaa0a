package inventory

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// GetProject returns a project, with its state on each node.
func (s *Service) GetProject(
	ctx context.Context, req *deployv1.GetProjectRequest,
) (*deployv1.GetProjectResponse, error) {
	res, view := new(deployv1.GetProjectResponse), s.fleet.View(ctx)
	return res, s.store.Snapshot(ctx, func(q db.Reader) error {
		project, err := call.CallerOf(ctx).FindProject(ctx, q, policy.Viewer, req.GetOrg(), req.GetName())
		if err != nil {
			return err
		}
		o, err := loadOverview(ctx, q, []db.Project{project})
		if err != nil {
			return err
		}
		instances, err := loadInstances(ctx, q, []int64{project.ID}, "", view)
		if err != nil {
			return err
		}
		res.Project, res.Instances = o.described[project.ID], describeInstances(project, instances[project.ID])
		summarise(instances[project.ID], res.GetProject())
		if req.GetWithAbilities() {
			if err := s.addAbilities(ctx, q, project, res.GetInstances()); err != nil {
				return err
			}
		}
		if res.Imported, err = s.describeImport(ctx, q, project); err != nil {
			return err
		}
		if res.HasEarlierDeploy, err = hasEarlierDeploy(ctx, q, project); err != nil {
			return err
		}
		if res.PromotableFrom, err = promotionSources(ctx, q, project); err != nil {
			return err
		}
		return s.addPeerChanges(ctx, q, o, project)
	})
}

// hasEarlierDeploy does not count the deploy that an automatic rollback has already gone back to.
func hasEarlierDeploy(ctx context.Context, q db.Reader, project db.Project) (bool, error) {
	earlier, err := q.CountEarlierDeploys(ctx, project.ID)
	if err != nil || earlier != 1 {
		return earlier > 1, err
	}
	isBack, err := store.IsRolledBack(ctx, q, project)
	return !isBack, err
}

// promotionSources names only those that the caller may see.
func promotionSources(ctx context.Context, q db.Reader, to db.Project) ([]string, error) {
	names, err := q.PromotionSources(ctx, to.ID)
	return slices.DeleteFunc(names, func(name string) bool {
		return !call.CallerOf(ctx).Has(policy.Viewer, call.Scope(to.Org, name))
	}), err
}

// ListProjects lists those that the caller may see.
func (s *Service) ListProjects(
	ctx context.Context, req *deployv1.ListProjectsRequest,
) (*deployv1.ListProjectsResponse, error) {
	page, err := call.ReadPage(req)
	if err != nil {
		return nil, err
	}
	query := db.ListProjectsParams{
		Org: call.Org(req), After: page.After, IncludeArchived: req.GetIncludeArchived(), PageSize: page.Limit(),
	}
	if query.WholeOrg, query.Visible, err = call.CallerOf(ctx).Visible(query.Org); err != nil {
		return nil, err
	}
	res, view := new(deployv1.ListProjectsResponse), fleet.View{}
	if !req.GetWithoutNodes() {
		view = s.fleet.View(ctx)
	}
	return res, s.store.Snapshot(ctx, func(q db.Reader) error {
		rows, err := q.ListProjects(ctx, query)
		if err != nil {
			return err
		}
		rows, res.NextPageToken = call.Cut(page, rows, func(p db.Project) string { return p.Name })
		o, err := loadOverview(ctx, q, rows)
		if err != nil {
			return err
		}
		for _, row := range rows {
			res.Projects = append(res.Projects, o.described[row.ID])
		}
		if req.GetWithoutNodes() {
			return nil
		}
		if _, err := o.addOutdatedPeers(ctx, q); err != nil {
			return err
		}
		if err := o.countNodes(ctx, q, view); err != nil || !query.WholeOrg || page.After != "" {
			return err
		}
		unknown, err := q.UnknownAppsIn(ctx, query.Org)
		for _, app := range unknown {
			res.UnknownApps = append(res.UnknownApps, &deployv1.UnknownApp{Name: app.Project, Nodes: app.Nodes})
		}
		return err
	})
}
