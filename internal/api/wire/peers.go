package wire

import (
	"github.com/countersign-deploy/countersign/internal/model/peers"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// PeerChanges converts changes to messages.
func PeerChanges(changes []peers.Change) (out []*deployv1.PeerChange) {
	for _, c := range changes {
		out = append(out, &deployv1.PeerChange{Before: peer(c.Before), After: peer(c.After)})
	}
	return out
}

func peer(p peers.Peer) *deployv1.Peer {
	if p.Name == "" {
		return nil
	}
	return &deployv1.Peer{Name: p.Name, Address: p.Address, Labels: p.Labels}
}

// ReadPeerChange converts a message.
func ReadPeerChange(m *deployv1.PeerChange) peers.Change {
	read := func(p *deployv1.Peer) peers.Peer {
		return peers.Peer{Name: p.GetName(), Address: p.GetAddress(), Labels: p.GetLabels()}
	}
	return peers.Change{Before: read(m.GetBefore()), After: read(m.GetAfter())}
}
