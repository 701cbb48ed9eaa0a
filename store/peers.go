package store

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/peers"
)

// LoadInventory returns an org's nodes and pools, and as yet no project.
func LoadInventory(ctx context.Context, q db.Reader, org string) (*peers.Inventory, error) {
	nodes, err := q.PeerNodes(ctx, org)
	if err != nil {
		return nil, err
	}
	pools, err := q.PoolAllowances(ctx, org)
	if err != nil {
		return nil, err
	}
	allowed := make(map[string][]string, len(pools))
	for _, pool := range pools {
		allowed[pool.Name] = pool.AllowedProjects
	}
	return peers.NewInventory(convert(nodes, func(n db.PeerNodesRow) peers.Node {
		return peers.Node{Name: n.Name, Pool: n.Pool, Address: n.PeerAddress, Labels: n.Labels, Drained: n.Drained}
	}), allowed), nil
}

// AddPeerProjects adds to an org's inventory those of the named projects that exist, and that it lacks.
func AddPeerProjects(ctx context.Context, q db.Reader, org string, inv *peers.Inventory, names ...string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" || inv.Projects[name].Name != "" })
	if len(names) == 0 {
		return nil
	}
	rows, err := q.PeerProjects(ctx, org, names)
	for _, row := range rows {
		for _, name := range append(row.FormerNames, row.Name) {
			inv.Projects[name] = peers.Project{Name: row.Name, Pool: row.Pool, Nodes: row.Nodes}
		}
	}
	return err
}
