// Package memo keeps the latest results of work whose input never changes.
package memo

import (
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Cache does the work once for all who ask at the same time. It keeps no failure.
type Cache[K comparable, V any] struct{ entries *lru.Cache[K, *entry[V]] }

type entry[V any] struct {
	sync.Mutex
	value V
	known atomic.Bool
}

// New returns a cache of a size above zero.
func New[K comparable, V any](size int) Cache[K, V] {
	entries, _ := lru.New[K, *entry[V]](size)
	return Cache[K, V]{entries}
}

// Get returns the value for a key, from load if need be. It is shared, so nobody may change it.
func (c Cache[K, V]) Get(key K, load func() (V, error)) (_ V, err error) {
	e, found := c.entries.Get(key)
	if !found {
		e = new(entry[V])
		if rival, lost, _ := c.entries.PeekOrAdd(key, e); lost {
			e = rival
		}
	}
	e.Lock()
	defer e.Unlock()
	if !e.known.Load() {
		e.value, err = load()
		e.known.Store(err == nil)
	}
	return e.value, err
}

// GetWithoutWaiting is Get for a caller that has locked something which another's load may be waiting for.
// If that load is under way, it makes its own.
func (c Cache[K, V]) GetWithoutWaiting(key K, load func() (V, error)) (V, error) {
	if e, found := c.entries.Get(key); found && e.known.Load() {
		return e.value, nil
	}
	value, err := load()
	if err == nil {
		e := &entry[V]{value: value}
		e.known.Store(true)
		c.entries.Add(key, e)
	}
	return value, err
}
