package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	flushTimeout = 30 * time.Second
	// These keep each transaction short, since the receipt counter is one for all.
	maxBatch, maxBatchBytes = 1000, 8 << 20
)

// batcher commits together whatever arrives while the last commit is under way.
// A lone item waits for nothing, and a thousand share a few transactions.
type batcher[T any] struct {
	flush func(context.Context, []T) error
	// pace lets the first few batches go at once. In a long rush it makes them fewer and larger, which costs less in all.
	pace *rate.Limiter

	mu       sync.Mutex
	waiting  []*batch[T]
	flushing bool
}

func (b *batcher[T]) setUp(perSecond int, flush func(context.Context, []T) error) {
	b.flush, b.pace = flush, rate.NewLimiter(rate.Limit(perSecond), perSecond)
}

type batch[T any] struct {
	items []T
	bytes int
	done  chan struct{}
	err   error
}

func (b *batch[T]) isFull() bool { return len(b.items) == maxBatch || b.bytes >= maxBatchBytes }

// do returns when the item's batch has been committed, or has failed, or ctx ends.
func (b *batcher[T]) do(ctx context.Context, item T, bytes int) error {
	b.mu.Lock()
	if len(b.waiting) == 0 || b.waiting[len(b.waiting)-1].isFull() {
		b.waiting = append(b.waiting, &batch[T]{done: make(chan struct{})})
	}
	ours := b.waiting[len(b.waiting)-1]
	ours.items, ours.bytes = append(ours.items, item), ours.bytes+bytes
	if !b.flushing {
		b.flushing = true
		go b.drain(context.WithoutCancel(ctx)) // one caller that hangs up must not fail the rest
	}
	b.mu.Unlock()
	select {
	case <-ours.done:
		return ours.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *batcher[T]) drain(ctx context.Context) {
	for b.hasMore() {
		_ = b.pace.Wait(ctx) // which cannot fail, as ctx never ends
		b.mu.Lock()
		current := b.waiting[0]
		b.waiting = slices.Delete(b.waiting, 0, 1)
		b.mu.Unlock()
		limited, cancel := context.WithTimeout(ctx, flushTimeout)
		current.err = b.flush(limited, current.items)
		cancel()
		close(current.done)
	}
}

func (b *batcher[T]) hasMore() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flushing = len(b.waiting) > 0
	return b.flushing
}
