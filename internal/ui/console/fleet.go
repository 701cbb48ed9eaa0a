package console

import (
	"maps"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const fleetPace = 10 * time.Second

type fleetPage struct {
	Status *deployv1.GetStatusResponse
	// Counts, by state, and Total are of the org's nodes, or of the project's if one is asked for.
	Counts map[string]int
	Total  int
	// Nodes are one page of those that match. Those that are not connected come first.
	Nodes []*deployv1.Node
	Pager pager
	// Instances are those of the project that is asked for, by node. NoProject says why it cannot be shown.
	Instances map[string]*deployv1.Instance
	NoProject *fault.Error
}

func (c *console) fleet(v *visit) (err error) {
	c.follow(v, "", "node,leader")
	v.Live.Pace = fleetPace
	page := fleetPage{Counts: map[string]int{}}
	if page.Status, err = c.api.Fleet.GetStatus(v.ctx, new(deployv1.GetStatusRequest)); err != nil {
		return err
	}
	fetch := func(token string) (*deployv1.ListNodesResponse, error) {
		return c.api.Fleet.ListNodes(v.ctx, &deployv1.ListNodesRequest{Org: v.Org, PageSize: mostListed, PageToken: token})
	}
	nodes, _, err := client.Gather(0, (*deployv1.ListNodesResponse).GetNodes, fetch)
	if err != nil {
		return err
	}
	if v.Param("project") != "" {
		if err := c.addInstances(v, &page); err != nil {
			return err
		}
		nodes = slices.DeleteFunc(nodes, func(n *deployv1.Node) bool { return page.Instances[n.GetName()] == nil })
	}
	var away, here []*deployv1.Node
	for _, n := range nodes {
		switch page.Counts[wire.Word(n.GetState())]++; {
		case !matches(n, v.Param("state"), v.Param("find")):
		case wire.IsConnected(n):
			here = append(here, n)
		default:
			away = append(away, n)
		}
	}
	page.Total = len(nodes)
	page.Nodes, page.Pager = cutPage(v, "page", slices.Concat(away, here), pageSize)
	return v.render("fleet", "Fleet", page)
}

// addInstances keeps a refusal for the page, so that a mistyped name can be put right there.
func (c *console) addInstances(v *visit, page *fleetPage) error {
	res, err := c.api.Projects.GetProject(v.ctx, &deployv1.GetProjectRequest{Org: v.Org, Name: v.Param("project")})
	err = c.api.Explain(err)
	if isBadChoice(err) {
		page.NoProject = fault.From(err)
		return nil
	}
	page.Instances = map[string]*deployv1.Instance{}
	for _, i := range res.GetInstances() {
		page.Instances[i.GetNode()] = i
	}
	return err
}

// matches looks for each word in the node's name, pool, labels, facts and notes.
func matches(n *deployv1.Node, state, words string) bool {
	about := []string{n.GetName(), n.GetPool(), n.GetVersion(), n.GetPeerAddress(), text.Pairs(n.GetLabels())}
	about = slices.Concat(about, slices.Collect(maps.Values(n.GetFacts())), present.NodeNotes(n, time.Now()))
	return (state == "" || state == wire.Word(n.GetState())) && hasWords(words, about...)
}
