package fleet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"filippo.io/age"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// A notification makes commits queue. So all that this server relays in relayPause goes as one statement.
	relayPause   = 20 * time.Millisecond
	relayTimeout = 5 * time.Second
	relayQueue   = 1024
)

// logRelay takes the asks for app logs to nodes and their answers back, through the database if the node is linked to
// another server. Nothing here waits, and what does not fit is dropped: every ask is repeated until it is answered.
type logRelay struct {
	fleet  *Fleet
	outbox chan *deployv1.RelayedAppLog

	mu    sync.Mutex
	pulls map[string]*logPull
}

func newLogRelay(f *Fleet) *logRelay {
	return &logRelay{fleet: f, outbox: make(chan *deployv1.RelayedAppLog, relayQueue), pulls: map[string]*logPull{}}
}

func (r *logRelay) run(ctx context.Context) {
	if r.fleet.cfg.isAlone() {
		return
	}
	r.fleet.store.HearRelayed(func(message []byte) {
		_ = panics.Catch(func() error { return r.hear(message) }) // a server of another version may say other things
	})
	for failing := false; wake.Wait(ctx, nil, relayPause); {
		select {
		case <-ctx.Done():
		case first := <-r.outbox:
			err := r.flush(ctx, first)
			if err != nil && !failing && ctx.Err() == nil {
				r.fleet.log.WarnContext(ctx, "cannot relay app logs", "error", err)
			}
			failing = err != nil
		}
	}
}

func (r *logRelay) flush(ctx context.Context, first *deployv1.RelayedAppLog) error {
	items := []*deployv1.RelayedAppLog{first}
	for size := proto.Size(first); len(r.outbox) > 0 && size < store.MaxRelayed/2; {
		item := <-r.outbox
		items, size = append(items, item), size+proto.Size(item)
	}
	message, err := proto.Marshal(&deployv1.AppLogRelay{Items: items})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, relayTimeout)
	defer cancel()
	return r.fleet.store.Relay(ctx, message)
}

func (r *logRelay) post(item *deployv1.RelayedAppLog) {
	if !r.fleet.cfg.isAlone() {
		offer(r.outbox, item)
	}
}

func offer[T any](queue chan<- T, item T) {
	select {
	case queue <- item:
	default:
	}
}

func (r *logRelay) hear(message []byte) error {
	var relay deployv1.AppLogRelay
	if err := proto.Unmarshal(message, &relay); err != nil {
		return err
	}
	for _, item := range relay.GetItems() {
		node := id.Node(item.GetNodeId())
		if item.GetAsk() == nil {
			if p := r.pull(item.GetReading()); p != nil && p.node == node {
				offer(p.sealed, item.GetAnswer())
			}
		} else if l := r.fleet.links.get(node); l != nil {
			l.askForLogs(item.GetAsk(), func(batch *deployv1.AppLogBatch) { r.answer(item, batch) })
		}
	}
	return nil
}

// answer encrypts to a key that ends with the reading, so that not even the master key opens what PostgreSQL has logged.
func (r *logRelay) answer(asked *deployv1.RelayedAppLog, batch *deployv1.AppLogBatch) {
	if sealed, err := sealBatch(batch, asked.GetRecipient()); err == nil {
		r.post(&deployv1.RelayedAppLog{NodeId: asked.GetNodeId(), Reading: asked.GetReading(), Answer: sealed})
	}
}

func (r *logRelay) pull(reading string) *logPull {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pulls[reading]
}

// register has answers passed to p, until the function that it returns is called.
func (r *logRelay) register(p *logPull) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pulls[p.reading] = p
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.pulls, p.reading)
	}
}

func sealBatch(batch *deployv1.AppLogBatch, to string) ([]byte, error) {
	recipient, err := age.ParseX25519Recipient(to)
	if err != nil {
		return nil, err
	}
	plain, err := proto.Marshal(batch)
	if err != nil {
		return nil, err
	}
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, recipient)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return sealed.Bytes(), err
}

func openBatch(sealed []byte, key age.Identity) (*deployv1.AppLogBatch, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), key)
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(r, wire.MaxAppLogBatch))
	if err != nil {
		return nil, err
	}
	batch := new(deployv1.AppLogBatch)
	return batch, proto.Unmarshal(plain, batch)
}
