package fleet

import (
	"context"
	"maps"
	"sync"

	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// links are the nodes connected to this server.
type links struct {
	mu      sync.Mutex
	byNode  map[id.Node]*link
	changed wake.Signal
}

// link is one node's open stream.
type link struct {
	close context.CancelFunc
	// calls holds the latest list of calls for the node, until its stream takes it.
	calls chan []*deployv1.Call
}

// add registers a link. It replaces an older one, which the node has given up.
func (ls *links) add(node id.Node, closeLink context.CancelFunc) *link {
	l := &link{close: closeLink, calls: make(chan []*deployv1.Call, 1)}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if old := ls.byNode[node]; old != nil {
		old.close()
	}
	ls.byNode[node] = l
	ls.changed.Raise()
	return l
}

func (ls *links) remove(node id.Node, l *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byNode[node] == l {
		delete(ls.byNode, node)
		ls.changed.Raise()
	}
}

func (ls *links) get(node id.Node) *link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.byNode[node]
}

func (ls *links) all() map[id.Node]*link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return maps.Clone(ls.byNode)
}

// offer replaces what the stream has not taken yet, so a slow node holds nobody up. It has one caller.
func (l *link) offer(calls []*deployv1.Call) {
	select {
	case <-l.calls:
	default:
	}
	l.calls <- calls
}

// serve sends each call once, and again whenever its term or its request to stop changes.
func (l *link) serve(ctx context.Context, send func(*deployv1.Call) error) error {
	type version struct {
		run  string
		term int64
		stop deployv1.Stop
	}
	var sent map[version]bool
	for {
		select {
		case <-ctx.Done():
			return nil
		case calls := <-l.calls:
			current := map[version]bool{}
			for _, call := range calls {
				v := version{call.GetRunId(), call.GetFence().GetTerm(), call.GetStop()}
				if current[v] = true; sent[v] {
					continue
				}
				if err := send(call); err != nil {
					return err
				}
			}
			sent = current
		}
	}
}
