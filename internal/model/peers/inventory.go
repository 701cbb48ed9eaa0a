package peers

import (
	"cmp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Node is one that has enrolled, and has not been removed.
type Node struct {
	Name, Pool string
	// Address is empty unless an admin has set it.
	Address string
	Labels  map[string]string
	Drained bool
}

// Project is one whose nodes may be asked for, or the one that asks.
type Project struct {
	// Name is the one that it has now.
	Name, Pool string
	// Nodes names those that are to run it.
	Nodes []string
}

// Inventory is what decides the peers of one org's apps. It is for one goroutine.
type Inventory struct {
	// Projects are by each name that they have had.
	Projects map[string]Project

	nodes   map[string]Node
	allowed map[string][]string
	// labelled has the names of the nodes that are not drained, so that no selector needs a pass over the fleet.
	labelled map[poolLabel][]string
	sums     map[string]digest.Digest
}

type poolLabel struct{ pool, key, value string }

// NewInventory takes the projects that each pool allows. Nil allows all.
func NewInventory(nodes []Node, allowed map[string][]string) *Inventory {
	inv := &Inventory{
		Projects: map[string]Project{}, nodes: make(map[string]Node, len(nodes)), allowed: allowed,
		labelled: map[poolLabel][]string{}, sums: map[string]digest.Digest{},
	}
	for _, n := range nodes {
		if inv.nodes[n.Name] = n; n.Drained {
			continue
		}
		for key, value := range n.Labels {
			at := poolLabel{n.Pool, key, value}
			inv.labelled[at] = append(inv.labelled[at], n.Name)
		}
	}
	return inv
}

// HasAddress reports whether an admin has set a node's address.
func (inv *Inventory) HasAddress(node string) bool { return inv.nodes[node].Address != "" }

// isOpenTo holds the boundary between teams: an app learns of no pool that its project could not be put in.
func (inv *Inventory) isOpenTo(asker Project, pool string) bool {
	allowed, exists := inv.allowed[pool]
	return exists && (pool == asker.Pool || allowed == nil || slices.Contains(allowed, asker.Name))
}

// Find returns the nodes that a selector chooses for a project's app, which may be none.
func (inv *Inventory) Find(asker Project, s Selector) ([]Peer, error) {
	nodes, err := inv.choose(asker, s)
	var found []Peer
	for _, n := range nodes {
		// Where a link comes from may be a proxy, and is the node's own choice. Its name is on record, and stays.
		found = append(found, Peer{Name: n.Name, Address: cmp.Or(n.Address, n.Name), Labels: n.Labels})
	}
	slices.SortFunc(found, func(a, b Peer) int { return cmp.Compare(a.Name, b.Name) })
	return found, err
}

func (inv *Inventory) choose(asker Project, s Selector) (nodes []Node, err error) {
	if s.Project == "" {
		return inv.withLabels(asker, cmp.Or(s.Pool, asker.Pool), s.Labels)
	}
	project, exists := inv.Projects[s.Project]
	isOpen := exists && inv.isOpenTo(asker, project.Pool)
	for _, name := range project.Nodes {
		// A project that has moved to another pool runs in the old one until its next deploy.
		if n, isThere := inv.nodes[name]; isThere {
			nodes, isOpen = append(nodes, n), isOpen && (project.Name == asker.Name || inv.isOpenTo(asker, n.Pool))
		}
	}
	// One answer for both, so that nobody learns which projects another team has.
	if !isOpen {
		return nil, fault.New(fault.NotFound, "there is no project %s in a pool that allows %s", s.Project, asker.Name).
			WithHint("Check the name. If it is in another pool, an admin runs: deployctl pool set POOL --allow %s", asker.Name)
	}
	return nodes, nil
}

func (inv *Inventory) withLabels(asker Project, pool string, labels map[string]string) (nodes []Node, err error) {
	if !inv.isOpenTo(asker, pool) {
		return nil, fault.New(fault.NotFound, "there is no pool %s that allows %s", pool, asker.Name).
			WithHint("Check the name, or have an admin run: deployctl pool set %s --allow %s", pool, asker.Name)
	}
	var fewest []string
	for i, key := range text.Keys(labels) {
		if names := inv.labelled[poolLabel{pool, key, labels[key]}]; i == 0 || len(names) < len(fewest) {
			fewest = names
		}
	}
	for _, name := range fewest {
		if n := inv.nodes[name]; hasAll(n.Labels, labels) {
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}

func hasAll(labels, wanted map[string]string) bool {
	for key, value := range wanted {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// Outdated names the groups that would now have other peers, or would be refused.
// Its cost for many projects with the same selector is that for one.
func (inv *Inventory) Outdated(asker Project, deployed Summaries) (groups []string) {
	for _, name := range text.Keys(deployed) {
		if inv.sum(asker, deployed[name].Selector) != deployed[name].Sum {
			groups = append(groups, name)
		}
	}
	return groups
}

// sum is empty for a selector that is refused.
func (inv *Inventory) sum(asker Project, s Selector) digest.Digest {
	key := s.String()
	for _, pool := range text.Keys(inv.allowed) {
		if inv.isOpenTo(asker, pool) {
			key += " " + pool
		}
	}
	key += " from " + asker.Pool
	if s.Project != "" && inv.Projects[s.Project].Name == asker.Name {
		key += " itself"
	}
	sum, isKnown := inv.sums[key]
	if !isKnown {
		if found, err := inv.Find(asker, s); err == nil {
			sum = sumOf(found)
		}
		inv.sums[key] = sum
	}
	return sum
}
