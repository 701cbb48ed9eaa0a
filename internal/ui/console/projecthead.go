package console

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// projectHead is what the template "project-head" shows. A page under /projects/NAME has it in its field Head.
type projectHead struct {
	*deployv1.GetProjectResponse
	// Tab is what follows the project's name in the path, such as "logs".
	Tab string
	May projectOffers
}

// projectOffers are the pages that can work for this project and this visitor.
type projectOffers struct {
	Prepare, Promote, RollBack bool
	// Forget stands in for Stop where the app has no stop task.
	Stop, Forget            bool
	Logs, Runbooks, Restart bool
}

// loadProjectHead reads the project of the path, which may be a former name.
func (c *console) loadProjectHead(v *visit) (projectHead, error) {
	name := text.Storable(v.r.PathValue("name"), 100)
	res, err := c.api.Projects.GetProject(v.ctx, &deployv1.GetProjectRequest{Org: v.Org, Name: name, WithAbilities: true})
	if err != nil {
		return projectHead{}, err
	}
	_, tab, _ := strings.Cut(strings.TrimPrefix(v.r.URL.Path, "/projects/"), "/")
	return projectHead{res, tab, offersFor(res, v.grants)}, nil
}

func offersFor(res *deployv1.GetProjectResponse, grants policy.Grants) projectOffers {
	p := res.GetProject()
	if p.GetArchivedAt() != nil {
		return projectOffers{}
	}
	at := policy.Scope{Org: p.GetOrg(), Project: p.GetName()}
	mayRequest, isOnCall := grants.Allow(policy.Requester, at), grants.Allow(policy.OnCallRole, at)
	last, runs := p.GetLastDispatched(), len(p.GetRunning()) > 0
	isStopped := last.GetKind() == deployv1.Kind_KIND_STOP &&
		last.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED
	onAnyNode := func(can func(*deployv1.Abilities) bool) bool {
		return slices.ContainsFunc(res.GetInstances(), func(i *deployv1.Instance) bool { return can(i.GetAbilities()) })
	}
	mayEnd := mayRequest && last != nil && !isStopped && onAnyNode(func(a *deployv1.Abilities) bool { return a != nil })
	canStop := onAnyNode((*deployv1.Abilities).GetStop)
	return projectOffers{
		Prepare: mayRequest, Promote: mayRequest && canPromote(res), RollBack: mayRequest && res.GetHasEarlierDeploy(),
		Stop: mayEnd && canStop, Forget: mayEnd && !canStop,
		Logs: isOnCall && onAnyNode((*deployv1.Abilities).GetLogs), Runbooks: runs,
		Restart: isOnCall && onAnyNode((*deployv1.Abilities).GetRestart),
	}
}

// canPromote reports whether there is a project to promote from, and the policy names no other.
func canPromote(res *deployv1.GetProjectResponse) bool {
	if only := res.GetProject().GetPolicy().GetPromote().GetFrom(); only != "" {
		return slices.Contains(res.GetPromotableFrom(), only)
	}
	return len(res.GetPromotableFrom()) > 0
}

// Path is the address of one of the project's pages, without the org.
func (h projectHead) Path(tab string) string {
	return strings.TrimSuffix("/projects/"+h.GetProject().GetName()+"/"+tab, "/")
}
