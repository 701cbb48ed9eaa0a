package console

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	appsPerPage = 40
	// mostDownNamed bounds the nodes that the overview names as down.
	mostDownNamed = 8
	// changingPace keeps up with a rollout's nodes, whose receipts are too many to follow.
	changingPace = 5 * time.Second
	// statusKinds are the receipts after which a project may stand otherwise.
	statusKinds = "proposal,train,rollout,drift,health,schedule,node,project,policy,pool,leader,log"
)

type overviewPage struct {
	board
	Pager       pager
	Down        downNodes
	UnknownApps []*deployv1.UnknownApp
}

type downNodes struct {
	Named []string
	Count int
	// AtLeast is set if there are more than were counted.
	AtLeast bool
}

// overview makes the same four calls however many rows it has, and one more for each 1,000 projects or proposals.
func (c *console) overview(v *visit) error {
	c.follow(v, "", statusKinds)
	c.askIfBlocked(v)
	var (
		page     overviewPage
		projects []*deployv1.Project
		open     []*deployv1.Proposal
		// Without quorum, the first and the last each wait for etcd.
		calls errgroup.Group
	)
	calls.Go(func() (err error) {
		projects, page.UnknownApps, err = c.allProjects(v, &deployv1.ListProjectsRequest{Org: v.Org})
		return err
	})
	calls.Go(func() (err error) {
		open, err = c.allProposals(v, &deployv1.ListProposalsRequest{Org: v.Org, States: statesAtTheGate})
		return err
	})
	calls.Go(func() (err error) {
		page.Down, err = c.downNodes(v)
		return err
	})
	if err := calls.Wait(); err != nil {
		return err
	}
	page.board = newBoard(projects, open, boardFilter(v.Param("show")), v.Param("find"))
	page.Rows, page.Pager = cutPage(v, "page", page.Rows, appsPerPage)
	page.offerPromotions(func(project string) bool { return v.hasRole(policy.Requester, v.Org, project) })
	if page.Counts.Changing > 0 || v.ChangesBlocked() != "" {
		v.Live.Pace = changingPace
	}
	return v.render("overview", "Overview", page)
}

func (c *console) downNodes(v *visit) (downNodes, error) {
	res, err := c.api.Fleet.ListNodes(v.ctx, &deployv1.ListNodesRequest{Org: v.Org, OnlyDown: true, PageSize: mostListed})
	down := downNodes{AtLeast: res.GetNextPageToken() != ""}
	for _, n := range res.GetNodes() {
		if wire.IsConnected(n) {
			continue // it is back, and the leader has yet to note that
		}
		if down.Count++; down.Count <= mostDownNamed {
			down.Named = append(down.Named, n.GetName())
		}
	}
	return down, err
}
