// Package peers finds the nodes that an app asks to know of, and tells how they have changed.
//
// Nothing here rests on a node's own word. Whether a node is connected, or well, does not count, so no node can change
// another project's peers, and one that is away for a while changes nobody's.
package peers

import (
	"maps"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Limits on an app's peers.
const (
	MaxGroups = 50
	maxPeers  = 10_000
	// maxPairs bounds the work of Prepare, which expands the app for each node with all its peers.
	maxPairs = 1_000_000
)

// Peer is a node as an app's expressions see it.
type Peer struct {
	Name    string            `json:"name"`
	Address string            `json:"address"`
	Labels  map[string]string `json:"labels,omitempty"`
}

func (p Peer) equal(other Peer) bool {
	return p.Name == other.Name && p.Address == other.Address && maps.Equal(p.Labels, other.Labels)
}

// Selector chooses nodes. It has a project or labels.
type Selector struct {
	Project string            `json:"project,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Pool is where the labels are looked for. Empty means the app's own.
	Pool       string `json:"pool,omitempty"`
	AllowEmpty bool   `json:"allow_empty,omitempty"`
}

// Check refuses a selector that is malformed.
func (s Selector) Check() error {
	switch {
	case (s.Project == "") == (len(s.Labels) == 0):
		return fault.New(fault.InvalidArgument, "give exactly one of project and labels")
	case s.Project != "" && s.Pool != "":
		return fault.New(fault.InvalidArgument, "pool goes only with labels")
	case s.Project != "":
		return id.ProjectName.Check(s.Project)
	}
	if err := id.CheckLabels(s.Labels); err != nil || s.Pool == "" {
		return err
	}
	return id.PoolName.Check(s.Pool)
}

// SameNodes reports whether two selectors of one app choose alike.
func (s Selector) SameNodes(other Selector) bool {
	return s.Project == other.Project && s.Pool == other.Pool && maps.Equal(s.Labels, other.Labels)
}

// String words the selector.
func (s Selector) String() string {
	switch {
	case s.Project != "":
		return "the nodes of project " + s.Project
	case s.Pool != "":
		return "the nodes of pool " + s.Pool + " with " + text.Pairs(s.Labels)
	}
	return "the nodes with " + text.Pairs(s.Labels)
}

// Group is a selector with the nodes that it chose, in the order of their names.
type Group struct {
	Selector
	Nodes []Peer `json:"nodes,omitempty"`
	// Unknown is set if nobody was asked, as in validate. No stored revision has such a group.
	Unknown bool `json:"unknown,omitempty"`
}

// Groups are an app's peers, by the names that its expressions use.
type Groups map[string]Group

// CheckSize refuses more peers than an app on so many nodes may have.
func (gs Groups) CheckSize(nodes int) error {
	count := 0
	for _, g := range gs {
		count += len(g.Nodes)
	}
	const hint = "Choose fewer with more labels, or split the project."
	switch {
	case count > maxPeers:
		return fault.New(fault.InvalidApp, "the app has %d peers, and may have %d", count, maxPeers).WithHint(hint)
	case count*nodes > maxPairs:
		return fault.New(fault.InvalidApp, "the app has %d peers on each of %d nodes, and peers times nodes may be %d at most",
			count, nodes, maxPairs).WithHint(hint)
	}
	return nil
}

// Summary stands for a Group where only a change matters, so that status reads no revision.
type Summary struct {
	Selector
	Sum digest.Digest `json:"sum"`
}

// Summaries are by the names of their groups.
type Summaries map[string]Summary

// Summaries returns one for each group.
func (gs Groups) Summaries() Summaries {
	summaries := Summaries{}
	for name, g := range gs {
		summaries[name] = Summary{g.Selector, sumOf(g.Nodes)}
	}
	return summaries
}

// sumOf needs no quoting, since no name, address or label has a space, a comma or a line break.
func sumOf(nodes []Peer) digest.Digest {
	sum := digest.NewWriter()
	for _, p := range nodes {
		_, _ = sum.Write([]byte(p.Name + " " + p.Address + " " + text.Pairs(p.Labels) + "\n"))
	}
	return sum.Digest()
}
