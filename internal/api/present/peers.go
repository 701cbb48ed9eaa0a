package present

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// maxPeerLines bounds the changes to one group that a page lists.
const maxPeerLines = 50

// PeerGroup words which nodes a group has.
func PeerGroup(g *deployv1.PeerGroupChange) string {
	switch {
	case g.GetUnknown():
		return g.GetSelector() + ", not looked up"
	case g.GetEdit() == deployv1.Edit_EDIT_REMOVED:
		return g.GetSelector()
	}
	return g.GetSelector() + ": " + text.Count(g.GetCount(), "node")
}

// PeerLine is one change to a group.
type PeerLine struct {
	Edit deployv1.Edit
	Text string
}

// PeerLines words the peers that come, go or change.
func PeerLines(g *deployv1.PeerGroupChange) (lines []PeerLine) {
	whole := func(p peers.Peer) string {
		return strings.TrimSuffix(fmt.Sprintf("%s at %s {%s}", p.Name, p.Address, text.Pairs(p.Labels)), " {}")
	}
	for i, m := range g.GetChanges() {
		switch c := wire.ReadPeerChange(m); {
		case i == maxPeerLines:
			rest := fmt.Sprintf("and %d more, which -o json lists", len(g.GetChanges())-i)
			return append(lines, PeerLine{deployv1.Edit_EDIT_CHANGED, rest})
		case m.GetBefore() == nil:
			lines = append(lines, PeerLine{deployv1.Edit_EDIT_ADDED, whole(c.After)})
		case m.GetAfter() == nil:
			lines = append(lines, PeerLine{deployv1.Edit_EDIT_REMOVED, whole(c.Before)})
		default:
			lines = append(lines, PeerLine{deployv1.Edit_EDIT_CHANGED, c.String()})
		}
	}
	return lines
}

// deployDue words why a project needs a deploy, and how to propose that.
func deployDue(project *deployv1.Project) string {
	var reasons []string
	for _, g := range project.GetOutdatedPeers() {
		var changes []peers.Change
		for _, c := range g.GetChanges() {
			changes = append(changes, wire.ReadPeerChange(c))
		}
		switch {
		case g.GetRefusal() != "":
			reasons = append(reasons, fmt.Sprintf("peers.%s no longer resolves: %s", g.GetName(), g.GetRefusal()))
		case changes != nil:
			reasons = append(reasons, peers.Describe(g.GetName(), changes))
		default:
			reasons = append(reasons, "peers."+g.GetName()+" has changed")
		}
	}
	return fmt.Sprintf("a deploy is due: %s. Propose it with: deployctl prepare %s --current", strings.Join(reasons, "; "), project.GetName())
}
