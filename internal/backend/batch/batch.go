// Package batch lets many callers share a round trip to the database.
package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-deploy/countersign/internal/base/panics"
)

const (
	flushTimeout = 30 * time.Second
	// These keep each transaction short, since the receipt counter is one for all.
	maxBatch, maxBatchBytes = 1000, 8 << 20
	itemsPerTurn, maxTurns  = 16, 4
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

// New returns a Queue that, in a rush, calls flush at most so many times a second.
// If flush panics it is given the same items again, in smaller batches.
func New[T any](perSecond int, flush func(context.Context, []T) error) *Queue[T] {
	return &Queue[T]{flush: flush, pace: rate.NewLimiter(rate.Limit(perSecond), perSecond)}
}

type batch[T any] struct {
	items []T
	bytes int
	done  chan struct{}
	errs  []error
}

func (b *batch[T]) isFull() bool { return len(b.items) == maxBatch || b.bytes >= maxBatchBytes }

// turns is how many of the pace's turns the batch uses up. Most of what a flush costs is the same for any size,
// so in a crowd the next one waits to be larger still. A full one has nothing to gain by that.
func (b *batch[T]) turns() int {
	if b.isFull() {
		return 1
	}
	return min(1+len(b.items)/itemsPerTurn, maxTurns)
}

// Do returns when the item's batch has been committed, or has failed, or ctx ends.
func (q *Queue[T]) Do(ctx context.Context, item T, bytes int) error {
	q.mu.Lock()
	if len(q.waiting) == 0 || q.waiting[len(q.waiting)-1].isFull() {
		q.waiting = append(q.waiting, &batch[T]{done: make(chan struct{})})
	}
	ours := q.waiting[len(q.waiting)-1]
	place := len(ours.items)
	ours.items, ours.bytes = append(ours.items, item), ours.bytes+bytes
	if !q.flushing {
		q.flushing = true
		go q.drain(context.WithoutCancel(ctx)) // one caller that hangs up must not fail the rest
	}
	q.mu.Unlock()
	select {
	case <-ours.done:
		return ours.errs[place]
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
		q.pace.ReserveN(time.Now(), current.turns()-1)
		current.errs = q.commit(ctx, current.items)
		close(current.done)
	}
}

// commit returns an error for each item. It halves a batch that panics, so that only the item that meets the bug fails.
func (q *Queue[T]) commit(ctx context.Context, items []T) []error {
	err := panics.Catch(func() error {
		limited, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		return q.flush(limited, items)
	})
	if half := len(items) / 2; half > 0 && errors.Is(err, panics.ErrCaught) {
		return append(q.commit(ctx, items[:half]), q.commit(ctx, items[half:])...)
	}
	return slices.Repeat([]error{err}, len(items))
}

func (q *Queue[T]) hasMore() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.flushing = len(q.waiting) > 0
	return q.flushing
}
