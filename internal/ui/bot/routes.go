package bot

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Routes say which channels get which projects' proposals and health.
type Routes []route

type route struct{ pattern, channel string }

var routePattern = regexp.MustCompile(`^((?:[a-z0-9*-]+/)?[a-z0-9*-]+)=([CG][A-Z0-9]{2,}|#[^\s#=]+)$`)

// ParseRoutes reads [ORG/]PROJECT=CHANNEL.
func ParseRoutes(given []string) (routes Routes, err error) {
	for _, one := range given {
		parts := routePattern.FindStringSubmatch(strings.TrimSpace(one))
		if parts == nil {
			return nil, fault.New(fault.InvalidArgument, "%q is not [ORG/]PROJECT=CHANNEL", one).
				WithHint("Name a channel by its ID or with #: shop=C0123456789, 'shop-*=#shop' or '*/*=#deploys'.")
		}
		org, project := splitProject(parts[1])
		routes = append(routes, route{org + "/" + project, parts[2]})
	}
	return routes, nil
}

func splitProject(name string) (org, project string) {
	if org, project, hasOrg := strings.Cut(name, "/"); hasOrg {
		return org, project
	}
	return id.Default, name
}

func joinProject(org, project string) string {
	return id.InOrg(org, project)
}

func (r Routes) channels() []string {
	var channels []string
	for _, route := range r {
		channels = append(channels, route.channel)
	}
	return slices.Compact(slices.Sorted(slices.Values(channels)))
}

// channelsOf keeps a renamed project in the channels that any of its former names goes to.
func (r Routes) channelsOf(org, project string, formerNames ...string) []string {
	return slices.DeleteFunc(slices.Clone(r), func(route route) bool {
		return !slices.ContainsFunc(append([]string{project}, formerNames...), func(name string) bool {
			matches, _ := path.Match(route.pattern, org+"/"+name)
			return matches
		})
	}).channels()
}

// unreadable returns the patterns that match nothing on which the bot has a role.
func (r Routes) unreadable(self *deployv1.WhoAmIResponse) (patterns []string) {
	for _, route := range r {
		if !mayRead(self, route.pattern) {
			patterns = append(patterns, route.pattern)
		}
	}
	return patterns
}

func mayRead(self *deployv1.WhoAmIResponse, pattern string) bool {
	org, project := splitProject(pattern)
	return slices.ContainsFunc(self.GetGrants(), func(g *deployv1.Grant) bool {
		inOrg, _ := path.Match(org, g.GetOrg())
		isProject, _ := path.Match(project, g.GetProject())
		return inOrg && (isProject || g.GetProject() == "")
	})
}

func hasRoleOnOrg(self *deployv1.WhoAmIResponse, org string) bool {
	return slices.ContainsFunc(self.GetGrants(), func(g *deployv1.Grant) bool { return g.GetOrg() == org && g.GetProject() == "" })
}
