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
	mu     sync.Mutex
	byNode map[id.Node]*link
	// departed have closed since their last ping was noted.
	departed map[id.Node]*link
	changed  wake.Signal
}

// link is one node's open stream.
type link struct {
	process string
	conn    *heardConn
	close   context.CancelFunc
	// renew asks the node for a new key.
	renew chan struct{}
	// calls holds the latest list of calls for the node, until its stream takes it.
	calls chan []*deployv1.Call
}

// add registers a link. It replaces an older one, which the node has given up.
func (ls *links) add(node id.Node, p peer, closeLink context.CancelFunc) *link {
	l := &link{process: p.process, conn: p.conn, close: closeLink, renew: make(chan struct{}, 1), calls: make(chan []*deployv1.Call, 1)}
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
		ls.departed[node] = l
		ls.changed.Raise()
	}
}

func (ls *links) get(node id.Node) *link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.byNode[node]
}

func (ls *links) count() int {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return len(ls.byNode)
}

func (ls *links) all() map[id.Node]*link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return maps.Clone(ls.byNode)
}

// pings returns how long ago each node was last heard, for those that are linked or just were.
func (ls *links) pings() (nodes []string, seconds []float64) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	maps.Copy(ls.departed, ls.byNode)
	for node, l := range ls.departed {
		nodes, seconds = append(nodes, string(node)), append(seconds, l.conn.silence().Seconds())
	}
	clear(ls.departed)
	return nodes, seconds
}

func (l *link) askToRenew() {
	select {
	case l.renew <- struct{}{}:
	default:
	}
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
func (l *link) serve(ctx context.Context, send func(*deployv1.LinkResponse) error) error {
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
		case <-l.renew:
			if err := send(&deployv1.LinkResponse{Renew: true}); err != nil {
				return err
			}
		case calls := <-l.calls:
			current := map[version]bool{}
			for _, call := range calls {
				v := version{call.GetRunId(), call.GetFence().GetTerm(), call.GetStop()}
				if current[v] = true; sent[v] {
					continue
				}
				if err := send(&deployv1.LinkResponse{Call: call}); err != nil {
					return err
				}
			}
			sent = current
		}
	}
}
