// Package batch lets many callers share a round trip to the database.
package batch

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

// Queue commits together whatever arrives while the last commit is under way.
// A lone item waits for nothing, and a thousand share a few transactions.
type Queue[T any] struct {
	flush func(context.Context, []T) error
	// pace lets the first few batches go at once. In a long rush it makes them fewer and larger, which costs less in all.
	pace *rate.Limiter

	mu       sync.Mutex
	waiting  []*batch[T]
	flushing bool
}

// New returns a Queue that, in a rush, calls flush so many times a second.
func New[T any](perSecond int, flush func(context.Context, []T) error) *Queue[T] {
	return &Queue[T]{flush: flush, pace: rate.NewLimiter(rate.Limit(perSecond), perSecond)}
}

type batch[T any] struct {
	items []T
	bytes int
	done  chan struct{}
	err   error
}

func (b *batch[T]) isFull() bool { return len(b.items) == maxBatch || b.bytes >= maxBatchBytes }

// Do returns when the item's batch has been committed, or has failed, or ctx ends.
func (q *Queue[T]) Do(ctx context.Context, item T, bytes int) error {
	q.mu.Lock()
	if len(q.waiting) == 0 || q.waiting[len(q.waiting)-1].isFull() {
		q.waiting = append(q.waiting, &batch[T]{done: make(chan struct{})})
	}
	ours := q.waiting[len(q.waiting)-1]
	ours.items, ours.bytes = append(ours.items, item), ours.bytes+bytes
	if !q.flushing {
		q.flushing = true
		go q.drain(context.WithoutCancel(ctx)) // one caller that hangs up must not fail the rest
	}
	q.mu.Unlock()
	select {
	case <-ours.done:
		return ours.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *Queue[T]) drain(ctx context.Context) {
	for q.hasMore() {
		_ = q.pace.Wait(ctx) // which cannot fail, as ctx never ends
		q.mu.Lock()
		current := q.waiting[0]
		q.waiting = slices.Delete(q.waiting, 0, 1)
		q.mu.Unlock()
		limited, cancel := context.WithTimeout(ctx, flushTimeout)
		current.err = q.flush(limited, current.items)
		cancel()
		close(current.done)
	}
}

func (q *Queue[T]) hasMore() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.flushing = len(q.waiting) > 0
	return q.flushing
}
