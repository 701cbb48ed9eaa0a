package peers

import (
	"fmt"
	"maps"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Change is a peer that has come, gone or changed. Before or After is zero where it is no peer.
type Change struct{ Before, After Peer }

// Compare returns the changes between two sorted lists, in order.
func Compare(before, after []Peer) (changes []Change) {
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || (len(before) > 0 && before[0].Name < after[0].Name):
			changes, before = append(changes, Change{Before: before[0]}), before[1:]
		case len(before) == 0 || after[0].Name < before[0].Name:
			changes, after = append(changes, Change{After: after[0]}), after[1:]
		default:
			if !before[0].equal(after[0]) {
				changes = append(changes, Change{before[0], after[0]})
			}
			before, after = before[1:], after[1:]
		}
	}
	return changes
}

// String words the change.
func (c Change) String() string {
	was, is := c.Before, c.After
	switch {
	case was.Name == "":
		return is.Name + " has joined"
	case is.Name == "":
		return was.Name + " has left"
	}
	var parts []string
	if was.Address != is.Address {
		parts = append(parts, fmt.Sprintf("has the address %s in place of %s", is.Address, was.Address))
	}
	if !maps.Equal(was.Labels, is.Labels) {
		parts = append(parts, fmt.Sprintf("was relabelled from {%s} to {%s}", text.Pairs(was.Labels), text.Pairs(is.Labels)))
	}
	return is.Name + " " + strings.Join(parts, " and ")
}

// Describe words the first few changes to a group.
func Describe(group string, changes []Change) string {
	words := make([]string, len(changes))
	for i, c := range changes {
		words[i] = c.String()
	}
	return fmt.Sprintf("in peers.%s, %s", group, text.List(words))
}

// Differences words how each group that both have differs.
func Differences(before, after Groups) (found []string) {
	for _, name := range text.Keys(before) {
		is, stays := after[name]
		if changes := Compare(before[name].Nodes, is.Nodes); stays && changes != nil {
			found = append(found, Describe(name, changes))
		}
	}
	return found
}
