package applogs

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/status"
	"github.com/countersign-deploy/countersign/store"
)

// node is one that has the project, has had it, or is to have it.
type node struct {
	id     id.Node
	name   string
	mayRun bool
	// change is the proposal of what it has, which it got at changedAt.
	change    id.Proposal
	changedAt time.Time
}

func (s *Service) nodesOf(ctx context.Context, project db.Project, named []string) ([]node, error) {
	desired, err := s.Store.Read().ListInstances(ctx, []int64{project.ID}, "")
	if err != nil {
		return nil, err
	}
	reported, err := s.Store.Read().ListInstalls(ctx, []int64{project.ID}, "")
	if err != nil {
		return nil, err
	}
	known := map[string]node{}
	for _, row := range desired {
		known[row.NodeStanding.Name] = node{
			id: row.NodeStanding.ID, name: row.NodeStanding.Name, change: row.ProposalID, changedAt: row.Since,
			mayRun: store.ActionOf(row.Action, row.Undo) == revision.ActionApply,
		}
	}
	for _, row := range reported {
		n, app := known[row.NodeStanding.Name], store.AppOf(row.AppReport)
		n.id, n.name = row.NodeStanding.ID, row.NodeStanding.Name
		n.mayRun = n.mayRun || app.Phase == status.Applied || app.Phase == status.Unfinished
		if row.ProposalID != "" {
			n.change, n.changedAt = id.Proposal(row.ProposalID), app.InstalledAt
		}
		known[n.name] = n
	}
	return choose(project.Name, known, named)
}

// choose returns the nodes that are named or, if none is, all on which the project may be running. They are in order.
func choose(project string, known map[string]node, named []string) (chosen []node, err error) {
	names := slices.Compact(slices.Sorted(slices.Values(named)))
	if len(named) == 0 {
		names = slices.DeleteFunc(text.Keys(known), func(name string) bool { return !known[name].mayRun })
	}
	switch {
	case len(names) == 0:
		return nil, fault.New(fault.NotFound, "%s runs on no node", project).
			WithHint("A deploy that was undone has the end of its logs in its output: deployctl logs ID")
	case len(names) > applog.MaxNodes:
		return nil, fault.New(fault.InvalidArgument, "logs are read from %d nodes at most, and these are %d", applog.MaxNodes, len(names)).
			WithHint("Choose some with --node. List them with: deployctl status %s", project)
	}
	for _, name := range names {
		n, found := known[name]
		if !found {
			return nil, fault.New(fault.NotFound, "%s is not on a node %.80q%s", project, name, text.Suggest(name, text.Keys(known)))
		}
		chosen = append(chosen, n)
	}
	return chosen, nil
}

func latestChange(nodes []node) id.Proposal {
	return slices.MaxFunc(nodes, func(a, b node) int { return a.changedAt.Compare(b.changedAt) }).change
}

func namesOf(nodes []node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.name)
	}
	return names
}

func idsOf(nodes []node) (ids []string) {
	for _, n := range nodes {
		ids = append(ids, string(n.id))
	}
	return ids
}
