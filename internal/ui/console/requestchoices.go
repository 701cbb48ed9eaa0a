package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const targetsListed = 20

// requestChoices are what a request's form offers.
type requestChoices struct {
	Sources []promotionSource
	Targets *deployv1.ListRollbackTargetsResponse
}

// promotionSource is a project to promote from.
type promotionSource struct {
	Name string
	// Build is empty unless its last change is the deploy that would be promoted.
	Build string
}

func (c *console) loadChoices(v *visit, page requestPage) (choices requestChoices, err error) {
	project := page.Head.GetProject()
	if page.Form.Kind == askPromote {
		choices.Sources, err = c.promotionSources(v, project, page.Head.GetPromotableFrom())
	}
	if page.Form.Kind == askRollback {
		choices.Targets, err = c.api.Plans.ListRollbackTargets(v.ctx, &deployv1.ListRollbackTargetsRequest{
			Org: project.GetOrg(), Project: project.GetName(), PageSize: targetsListed, PageToken: v.Param("page"),
		})
	}
	return choices, err
}

func (c *console) promotionSources(v *visit, to *deployv1.Project, names []string) ([]promotionSource, error) {
	if len(names) == 0 {
		return nil, nil
	}
	projects, err := c.projectsWithoutNodes(v, to.GetOrg())
	return sourcesAmong(projects, names, to.GetPolicy().GetPromote().GetFrom()), err
}

// sourcesAmong keeps the named projects. If the policy takes releases from only one, it keeps that alone.
func sourcesAmong(projects []*deployv1.Project, names []string, required string) (sources []promotionSource) {
	for _, p := range projects {
		if !slices.Contains(names, p.GetName()) || (required != "" && p.GetName() != required) {
			continue
		}
		source, last := promotionSource{Name: p.GetName()}, p.GetLastDispatched()
		if last.GetKind() == deployv1.Kind_KIND_APPLY && last.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED {
			source.Build = present.Versioned(last)
		}
		sources = append(sources, source)
	}
	return sources
}
