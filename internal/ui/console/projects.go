package console

import (
	"cmp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const historySize = 25

func (c *console) projects(v *visit) error {
	c.follow(v, "", "proposal.dispatched,rollout,drift,health,schedule,node,project")
	res, err := c.api.Projects.ListProjects(v.ctx, &deployv1.ListProjectsRequest{Org: v.Org, PageSize: mostListed, PageToken: v.Param("page")})
	if err != nil {
		return err
	}
	return v.render("projects", "Projects", res)
}

type projectPage struct {
	*deployv1.Project
	Head   projectHead
	Where  string
	Policy map[string]string
	// Instances that are not in sync come first.
	Instances     []*deployv1.Instance
	MoreInstances int
	History       *deployv1.ListRolloutsResponse
	Imported      *deployv1.ProjectImport
}

func (c *console) project(v *visit) error {
	c.follow(v, "", "proposal.dispatched,rollout,drift,health,schedule,node,project,policy")
	res, err := c.loadProjectHead(v)
	if err != nil {
		return err
	}
	history, err := c.api.Proposals.ListRollouts(v.ctx, &deployv1.ListRolloutsRequest{Org: v.Org, Project: res.GetProject().GetName(), PageSize: historySize, PageToken: v.Param("page")})
	if err != nil {
		return err
	}
	project, instances := res.GetProject(), res.GetInstances()
	placement, _ := wire.ReadPlacement(cmp.Or(project.GetCarriedPlacement(), project.GetPlacement()))
	own, _ := wire.ReadPolicy(project.GetPolicy())
	pool, _ := wire.ReadPolicy(project.GetPoolPolicy())
	gate := own.AtLeast(pool).Fields()
	delete(gate, "approvals")
	slices.SortStableFunc(instances, func(a, b *deployv1.Instance) int { return calmOf(a) - calmOf(b) })
	shown := min(len(instances), pageSize)
	return v.render("project", project.GetName(), projectPage{project, res, placement.String(), gate, instances[:shown], len(instances) - shown, history, res.GetImported()})
}

// calmOf ranks a node that is only in mid-run between those that need a look and those in sync.
func calmOf(i *deployv1.Instance) int {
	switch {
	case i.GetSync() == deployv1.Sync_SYNC_IN_SYNC || present.SyncState(i).Tone == present.Faint:
		return 2
	case present.LastRun(i).Tone == present.Busy:
		return 1
	}
	return 0
}
