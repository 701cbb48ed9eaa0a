package console

import (
	"cmp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	historySize = 25
	// instancesPerPage keeps the history, which is below them, within reach.
	instancesPerPage = 20
	mostOpenShown    = 3
)

type projectsPage struct {
	Projects      []*deployv1.Project
	Pager         pager
	UnknownApps   []*deployv1.UnknownApp
	ShowsArchived bool
}

func (c *console) projects(v *visit) error {
	c.follow(v, "", statusKinds)
	page := projectsPage{ShowsArchived: v.Param("show") == "archived"}
	projects, unknown, err := c.allProjects(v, &deployv1.ListProjectsRequest{Org: v.Org, IncludeArchived: page.ShowsArchived})
	if err != nil {
		return err
	}
	projects = slices.DeleteFunc(projects, func(p *deployv1.Project) bool {
		return (p.GetArchivedAt() != nil) != page.ShowsArchived || !projectMatches(p, v.Param("find"))
	})
	page.UnknownApps = unknown
	page.Projects, page.Pager = cutPage(v, "page", projects, pageSize)
	return v.render("projects", "Projects", page)
}

// projectMatches looks for each word in the project's names, its place, its pool and what it runs.
func projectMatches(p *deployv1.Project, words string) bool {
	about := []string{p.GetName(), p.GetApp(), p.GetEnvironment(), p.GetPool(), present.Running(p)}
	return hasWords(words, slices.Concat(about, p.GetFormerNames())...)
}

type projectPage struct {
	*deployv1.Project
	Head   projectHead
	Where  string
	Policy map[string]string
	// Instances are one page of those that match. Those that are not in sync come first.
	Instances []*deployv1.Instance
	Pager     pager
	History   *deployv1.ListRolloutsResponse
	// Open are the newest of its proposals that are at the gate.
	Open        []*deployv1.Proposal
	HasMoreOpen bool
}

func (c *console) project(v *visit) error {
	c.follow(v, "", statusKinds)
	c.askIfBlocked(v)
	head, err := c.loadProjectHead(v)
	if err != nil {
		return err
	}
	project := head.GetProject()
	page := projectPage{Project: project, Head: head, Policy: policyFields(project)}
	page.History, err = c.api.Proposals.ListRollouts(v.ctx, &deployv1.ListRolloutsRequest{
		Org: v.Org, Project: project.GetName(), PageSize: historySize, PageToken: v.Param("page"),
	})
	if err != nil {
		return err
	}
	open, err := c.api.Proposals.ListProposals(v.ctx, &deployv1.ListProposalsRequest{
		Org: v.Org, Project: project.GetName(), States: statesAtTheGate, PageSize: mostOpenShown,
	})
	if err != nil {
		return err
	}
	page.Open, page.HasMoreOpen = open.GetProposals(), open.GetNextPageToken() != ""
	placement, _ := wire.ReadPlacement(cmp.Or(project.GetCarriedPlacement(), project.GetPlacement()))
	page.Where = placement.String()
	instances := findInstances(head.GetInstances(), v.Param("state"), v.Param("find"))
	page.Instances, page.Pager = cutPage(v, "nodes", instances, instancesPerPage)
	if present.IsChanging(project) {
		v.Live.Pace = changingPace
	}
	return v.render("project", project.GetName(), page)
}

// HasManyNodes reports whether they take more than a page, and so are worth a search.
func (p projectPage) HasManyNodes() bool { return len(p.Head.GetInstances()) > instancesPerPage }

// MayGoBackTo reports whether to offer a rollback to the deploy of a row in the history.
func (p projectPage) MayGoBackTo(e *deployv1.HistoryEntry) bool {
	r, deploy := e.GetRollout(), e.GetProposal()
	isTry := r.GetCause() == deployv1.Cause_CAUSE_DISPATCH || r.GetCause() == deployv1.Cause_CAUSE_RETRY
	runsNow := len(p.GetRunning()) == 1 && slices.ContainsFunc(p.Head.GetInstances(), func(i *deployv1.Instance) bool {
		return i.GetInstalled().GetPhase() == deployv1.Phase_PHASE_APPLIED && i.GetInstalled().GetDigest() == deploy.GetDigest()
	})
	return p.Head.May.RollBack && isTry && !runsNow && !r.GetDryRun() && deploy.GetKind() == deployv1.Kind_KIND_APPLY &&
		r.GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED && deploy.GetId() != p.GetLastDispatched().GetId()
}

// policyFields has the pool's counted in. It leaves out the approvals, which have a line of their own.
func policyFields(project *deployv1.Project) map[string]string {
	own, _ := wire.ReadPolicy(project.GetPolicy())
	pool, _ := wire.ReadPolicy(project.GetPoolPolicy())
	fields := own.AtLeast(pool).Fields()
	delete(fields, "approvals")
	return fields
}

// findInstances returns those in a state, or in any, that have the words. The most troubled come first.
func findInstances(all []*deployv1.Instance, state, words string) []*deployv1.Instance {
	found := slices.DeleteFunc(slices.Clone(all), func(i *deployv1.Instance) bool {
		return (state != "" && state != word(i.GetSync())) ||
			!hasWords(words, i.GetNode(), present.Installed(i).Text, present.SyncReason(i))
	})
	slices.SortStableFunc(found, func(a, b *deployv1.Instance) int { return calmOf(a) - calmOf(b) })
	return found
}

// calmOf ranks a node that is only in mid-run between those that need a look and those in sync. What is stopped is last.
func calmOf(i *deployv1.Instance) int {
	switch tone := present.SyncState(i).Tone; {
	case tone == present.Bad:
		return 0
	case tone == present.Good && i.GetAction() == deployv1.Action_ACTION_APPLY:
		return 3
	case tone == present.Good || tone == present.Faint:
		return 4
	case present.LastRun(i).Tone == present.Busy:
		return 2
	}
	return 1
}
