package fleet

import (
	"context"
	"crypto/rand"
	"time"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// askAgain is when an ask counts as lost.
	askAgain = wire.AppLogHeartbeat + time.Second
	// firstAnswer is short, since the lines of the other nodes wait for it.
	firstAnswer = 10 * time.Second
	// earlierLimit is how long, in all, a node may keep them waiting.
	earlierLimit = time.Minute
)

// logPull is one node's share of a reading of app logs, on the server that the reader has reached.
type logPull struct {
	relay   *logRelay
	node    id.Node
	reading string
	query   *deployv1.AppLogQuery
	key     *age.X25519Identity
	// An answer comes on plain if the node is linked to this server, and otherwise on sealed.
	plain  chan *deployv1.AppLogBatch
	sealed chan []byte
	// relayed is set if the last answer came through another server.
	relayed bool
}

// PullAppLogs passes on a node's batches, through whichever server has its link. It asks for the next only once there is
// room for the last. It returns after the batch that ends the reading, and the node then stops reading.
func (f *Fleet) PullAppLogs(ctx context.Context, node id.Node, query *deployv1.AppLogQuery, into chan<- *deployv1.AppLogBatch) error {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	p := &logPull{
		relay: f.appLogs, node: node, reading: rand.Text(), query: query, key: key,
		plain: make(chan *deployv1.AppLogBatch, 2), sealed: make(chan []byte, 2),
	}
	defer f.appLogs.register(p)()
	defer p.send(&deployv1.AppLogAsk{Stop: true}, true)

	var waited time.Duration
	for number, caughtUp := int64(0), false; ; number++ {
		asked := time.Now()
		batch, err := p.fetch(ctx, number)
		if err != nil {
			return err
		}
		if waited += time.Since(asked); !caughtUp && waited > earlierLimit {
			return fault.New(fault.LogsUnreadable, "it has not read its logs in %s", text.Duration(earlierLimit))
		}
		caughtUp = caughtUp || batch.GetCaughtUp()
		isLast := wire.FailureIn(batch) != nil || (caughtUp && !query.GetFollow())
		if len(batch.GetLines())+len(batch.GetNotices()) == 0 && !batch.GetCaughtUp() {
			continue
		}
		if err := p.deliver(ctx, batch, into); err != nil || isLast {
			return err
		}
	}
}

// send takes the short way if the node is linked here. In doubt it also relays, since that link may be a dead one.
func (p *logPull) send(ask *deployv1.AppLogAsk, inDoubt bool) {
	ask.Reading = p.reading
	l := p.relay.fleet.links.get(p.node)
	if l != nil {
		l.askForLogs(ask, func(batch *deployv1.AppLogBatch) { offer(p.plain, batch) })
	}
	if l == nil || inDoubt || p.relayed {
		p.relay.post(&deployv1.RelayedAppLog{NodeId: string(p.node), Reading: p.reading, Ask: ask, Recipient: p.key.Recipient().String()})
	}
}

func (p *logPull) fetch(ctx context.Context, number int64) (*deployv1.AppLogBatch, error) {
	patience, query := wire.AppLogLapse, (*deployv1.AppLogQuery)(nil)
	if number == 0 {
		patience, query = firstAnswer, p.query
	}
	again, silent := time.NewTicker(askAgain), time.After(patience)
	defer again.Stop()
	p.send(&deployv1.AppLogAsk{Batch: number, Query: query}, false)
	for {
		var batch *deployv1.AppLogBatch
		select {
		case batch = <-p.plain:
			p.relayed = false
		case sealed := <-p.sealed:
			if opened, err := openBatch(sealed, p.key); err == nil {
				batch, p.relayed = opened, true
			}
		case <-again.C:
			p.send(&deployv1.AppLogAsk{Batch: number, Query: query}, true)
		case <-silent:
			return nil, fault.New(fault.NodeUnreachable, "it has not answered for %s", text.Duration(patience))
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if batch != nil && batch.GetBatch() == number {
			return batch, nil
		}
	}
}

// deliver keeps the reading alive on the node while the reader is slow.
func (p *logPull) deliver(ctx context.Context, batch *deployv1.AppLogBatch, into chan<- *deployv1.AppLogBatch) error {
	for {
		select {
		case into <- batch:
			return nil
		case <-time.After(askAgain):
			p.send(&deployv1.AppLogAsk{Idle: true}, true)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
