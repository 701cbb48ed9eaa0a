package local

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/peers"
)

// findPeers stands in for the server. Each peer is named by its address, and has the labels that were asked for.
func (l App) findPeers(q manifest.PeerQuery) (peers.Group, error) {
	g := peers.Group{Selector: q.Selector}
	var addresses []string
	for given := range strings.FieldsFuncSeq(l.Peers[q.Group], func(r rune) bool { return r == ',' || r == ' ' }) {
		address, err := peers.ParseAddress(given)
		if err != nil {
			return g, err
		}
		addresses = append(addresses, address)
	}
	if addresses == nil && !g.AllowEmpty {
		return g, fault.New(fault.InvalidArgument, "there is no server to ask for %s", q.Selector).
			WithHint("Give their addresses with: --peers %s=ADDRESS,ADDRESS", q.Group)
	}
	slices.Sort(addresses)
	for _, address := range slices.Compact(addresses) {
		g.Nodes = append(g.Nodes, peers.Peer{Name: address, Address: address, Labels: g.Labels})
	}
	return g, nil
}

func (l App) refuseUnknownPeers(groups peers.Groups) error {
	for _, name := range text.Keys(l.Peers) {
		if _, isKnown := groups[name]; !isKnown {
			return fault.New(fault.InvalidArgument, "the app has no peers named %.140q%s", name, text.Suggest(name, text.Keys(groups)))
		}
	}
	return nil
}
