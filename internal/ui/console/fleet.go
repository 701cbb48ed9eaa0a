package console

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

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

// fleet reads the names and states of all nodes, and the rest only of those on the page.
func (c *console) fleet(v *visit) (err error) {
	c.follow(v, "", "node,leader")
	v.Live.Pace = fleetPace
	var (
		page   fleetPage
		groups []nodeGroup
		// Without quorum, each waits for etcd.
		calls errgroup.Group
	)
	list := c.groupedNodes
	if v.Param("find") != "" {
		list = c.searchedNodes
	}
	calls.Go(func() (err error) {
		page.Status, err = c.api.Fleet.GetStatus(v.ctx, new(deployv1.GetStatusRequest))
		return err
	})
	calls.Go(func() (err error) {
		groups, err = list(v)
		return err
	})
	if err := calls.Wait(); err != nil {
		return err
	}
	if v.Param("project") != "" {
		if err := c.addInstances(v, &page); err != nil {
			return err
		}
		for i, g := range groups {
			groups[i].names = slices.DeleteFunc(g.names, func(name string) bool { return page.Instances[name] == nil })
		}
	}
	page.Counts, page.Total = countByState(groups)
	var shown []string
	shown, page.Pager = cutPage(v, "page", matchingNames(groups, v.Param("state")), pageSize)
	if page.Nodes, err = c.namedNodes(v, shown); err != nil {
		return err
	}
	return v.render("fleet", "Fleet", page)
}

func countByState(groups []nodeGroup) (counts map[string]int, total int) {
	counts = map[string]int{}
	for _, g := range groups {
		if len(g.names) > 0 {
			counts[wire.Word(g.state)] += len(g.names)
			total += len(g.names)
		}
	}
	return counts, total
}

// matchingNames returns the nodes in a state, or in any. Those that are not connected come first.
func matchingNames(groups []nodeGroup, state string) []string {
	var away, here []string
	for _, g := range groups {
		switch {
		case !g.matches || (state != "" && state != wire.Word(g.state)):
		case wire.IsConnected(&deployv1.Node{State: g.state}):
			here = append(here, g.names...)
		default:
			away = append(away, g.names...)
		}
	}
	slices.Sort(away)
	slices.Sort(here)
	return slices.Concat(away, here)
}

// nodeGroup is nodes in one state, which all have the words that were searched for, or all lack them.
type nodeGroup struct {
	state   deployv1.NodeState
	matches bool
	names   []string
}

func (c *console) groupedNodes(v *visit) (groups []nodeGroup, _ error) {
	res, err := c.api.Fleet.GroupNodes(v.ctx, &deployv1.GroupNodesRequest{Org: v.Org})
	for _, g := range res.GetGroups() {
		groups = append(groups, nodeGroup{g.GetState(), true, g.GetNames()})
	}
	return groups, err
}

// searchedNodes reads all about every node, since the words may be anywhere.
func (c *console) searchedNodes(v *visit) (groups []nodeGroup, _ error) {
	fetch := func(token string) (*deployv1.ListNodesResponse, error) {
		return c.api.Fleet.ListNodes(v.ctx, &deployv1.ListNodesRequest{Org: v.Org, PageSize: mostListed, PageToken: token})
	}
	nodes, _, err := client.Gather(0, (*deployv1.ListNodesResponse).GetNodes, fetch)
	words := v.Param("find")
	for _, n := range nodes {
		state, matches := n.GetState(), nodeMatches(n, words)
		at := slices.IndexFunc(groups, func(g nodeGroup) bool { return g.state == state && g.matches == matches })
		if at < 0 {
			at, groups = len(groups), append(groups, nodeGroup{state: state, matches: matches})
		}
		groups[at].names = append(groups[at].names, n.GetName())
	}
	return groups, err
}

// namedNodes keeps the order of the names. It leaves out a node that has been removed meanwhile.
func (c *console) namedNodes(v *visit, names []string) ([]*deployv1.Node, error) {
	if len(names) == 0 {
		return nil, nil
	}
	res, err := c.api.Fleet.ListNodes(v.ctx, &deployv1.ListNodesRequest{Org: v.Org, Names: names, PageSize: pageSize})
	nodes := res.GetNodes()
	slices.SortFunc(nodes, func(a, b *deployv1.Node) int {
		return slices.Index(names, a.GetName()) - slices.Index(names, b.GetName())
	})
	return nodes, err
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

// nodeMatches looks for each word in the node's name, pool, labels, facts and notes.
func nodeMatches(n *deployv1.Node, words string) bool {
	about := []string{n.GetName(), n.GetPool(), n.GetVersion(), n.GetPeerAddress(), text.Pairs(n.GetLabels())}
	about = slices.Concat(about, slices.Collect(maps.Values(n.GetFacts())), present.NodeNotes(n, time.Now()))
	return hasWords(words, about...)
}
