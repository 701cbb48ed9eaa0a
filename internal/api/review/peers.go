package review

import (
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Peers lists every group, changed or not, with the peers that come, go or change.
func Peers(before, after peers.Groups) (out []*deployv1.PeerGroupChange) {
	for _, name := range text.Keys(before, after) {
		was, existed := before[name]
		is, exists := after[name]
		c := &deployv1.PeerGroupChange{Name: name, Selector: is.String(), Count: int32(len(is.Nodes)), Unknown: is.Unknown}
		if !exists {
			c.Selector = was.String()
		}
		if !is.Unknown {
			c.Changes = wire.PeerChanges(peers.Compare(was.Nodes, is.Nodes))
		}
		c.Edit = Edit(existed, exists, was.SameNodes(is.Selector) && len(c.GetChanges()) == 0)
		out = append(out, c)
	}
	return out
}
