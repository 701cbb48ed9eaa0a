package fleet

import (
	"context"
	"sync"
	"time"
)

const flushTimeout = 30 * time.Second

// batcher commits together whatever arrives while the last commit is under way.
// A lone item waits for nothing, and a thousand share a few transactions.
type batcher[T any] struct {
	flush func(context.Context, []T) error

	mu       sync.Mutex
	next     *batch[T]
	flushing bool
}

type batch[T any] struct {
	items []T
	done  chan struct{}
	err   error
}

// do returns when the item's batch has been committed, or has failed.
func (b *batcher[T]) do(ctx context.Context, item T) error {
	b.mu.Lock()
	if b.next == nil {
		b.next = &batch[T]{done: make(chan struct{})}
	}
	ours := b.next
	ours.items = append(ours.items, item)
	if !b.flushing {
		b.flushing = true
		go b.drain(context.WithoutCancel(ctx)) // one caller that hangs up must not fail the rest
	}
	b.mu.Unlock()
	<-ours.done
	return ours.err
}

func (b *batcher[T]) drain(ctx context.Context) {
	for {
		b.mu.Lock()
		current := b.next
		b.next, b.flushing = nil, current != nil
		b.mu.Unlock()
		if current == nil {
			return
		}
		limited, cancel := context.WithTimeout(ctx, flushTimeout)
		current.err = b.flush(limited, current.items)
		cancel()
		close(current.done)
	}
}
