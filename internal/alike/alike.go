// Package alike groups nodes of which the same is true, so that a thousand read like one.
package alike

import (
	"cmp"
	"slices"
)

// Group is nodes with one signature, and the value of the first of them.
type Group[T any] struct {
	Nodes []string
	Value T
}

// Groups collects nodes. The zero value is ready to use.
type Groups[T any] struct {
	groups []*Group[T]
	bySign map[string]*Group[T]
}

// Add puts a node in the group of its signature.
func (g *Groups[T]) Add(node, signature string, value T) {
	group := g.bySign[signature]
	if group == nil {
		if g.bySign == nil {
			g.bySign = map[string]*Group[T]{}
		}
		group = &Group[T]{Value: value}
		g.bySign[signature], g.groups = group, append(g.groups, group)
	}
	group.Nodes = append(group.Nodes, node)
}

// Sorted returns the groups, largest first.
func (g *Groups[T]) Sorted() []*Group[T] {
	return slices.SortedStableFunc(slices.Values(g.groups), func(a, b *Group[T]) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
}
