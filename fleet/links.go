package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// links are the nodes connected to this server.
type links struct {
	mu     sync.Mutex
	byNode map[id.Node]*link
	// departed have closed since their last ping was noted.
	departed map[id.Node]*link
	// uncalled have come since the last delivery.
	// unlisted have come, or are nil and have gone, since etcd was last told.
	uncalled, unlisted map[id.Node]*link
	changed            wake.Signal
	// pace makes one change of many, while a fleet links all at once.
	pace    *rate.Limiter
	raising bool
}

// link is one node's open stream.
type link struct {
	peer
	protocol int32
	close    context.CancelFunc

	// What is to be sent waits here, so a slow node delays nobody.
	mu               sync.Mutex
	calls            []*deployv1.Call
	renew, tellAgain bool
	woken            chan struct{}
	// logAsks has the latest ask of each reading of app logs, until it is answered.
	logAsks map[string]*logAsk
}

func newLinks() *links {
	return &links{
		byNode: map[id.Node]*link{}, departed: map[id.Node]*link{},
		uncalled: map[id.Node]*link{}, unlisted: map[id.Node]*link{},
		pace: rate.NewLimiter(10, 50),
	}
}

// raise is for whoever has the lock.
func (ls *links) raise() {
	if ls.raising {
		return
	}
	ls.raising = true
	time.AfterFunc(ls.pace.Reserve().Delay(), func() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.raising = false
		ls.changed.Raise()
	})
}

// add registers a link. It replaces an older one, which the node has given up.
func (ls *links) add(node id.Node, p peer, protocol int32, closeLink context.CancelFunc) *link {
	l := &link{peer: p, protocol: protocol, close: closeLink, woken: make(chan struct{}, 1)}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if old := ls.byNode[node]; old != nil {
		old.close()
	}
	ls.byNode[node], ls.uncalled[node], ls.unlisted[node] = l, l, l
	ls.raise()
	return l
}

func (ls *links) remove(node id.Node, l *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byNode[node] == l {
		delete(ls.byNode, node)
		ls.departed[node], ls.unlisted[node] = l, nil
		ls.raise()
	}
}

// take empties uncalled or unlisted, and returns what it had.
func (ls *links) take(news *map[id.Node]*link) (taken map[id.Node]*link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	taken, *news = *news, map[id.Node]*link{}
	return taken
}

// relist is for a new lease, under which no node is listed.
func (ls *links) relist() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.unlisted = maps.Clone(ls.byNode)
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

func (l *link) queue(add func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	add()
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

func (l *link) askToRenew() { l.queue(func() { l.renew = true }) }

// askAgain has the node show its checkpoint and its report.
// An agent that is too old to be asked shows its checkpoint as it links.
func (l *link) askAgain() {
	if l.protocol < wire.ProtocolOfReports {
		l.close()
		return
	}
	l.queue(func() { l.tellAgain = true })
}

// offer takes the place of a call for the same run that has not been sent yet.
func (l *link) offer(call *deployv1.Call) {
	l.queue(func() {
		if at := slices.IndexFunc(l.calls, func(c *deployv1.Call) bool {
			return c.GetRunId() == call.GetRunId()
		}); at >= 0 {
			l.calls[at] = call
		} else {
			l.calls = append(l.calls, call)
		}
	})
}

func (l *link) takeQueued() (messages []*deployv1.LinkResponse) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renew {
		messages = append(messages, &deployv1.LinkResponse{Renew: true})
	}
	if l.tellAgain {
		messages = append(messages, &deployv1.LinkResponse{TellAgain: true})
	}
	for _, call := range l.calls {
		messages = append(messages, &deployv1.LinkResponse{Call: call})
	}
	l.calls, l.renew, l.tellAgain = nil, false, false
	return append(messages, l.takeLogAsks()...)
}

func (l *link) serve(ctx context.Context, send func(*deployv1.LinkResponse) error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-l.woken:
		}
		for _, message := range l.takeQueued() {
			if err := send(message); err != nil {
				return err
			}
		}
	}
}
