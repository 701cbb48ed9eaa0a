// Package lanes bounds how many projects ask one host at once, so that a silent host delays only its own projects.
package lanes

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

const (
	// maxPolls is how many projects of a lane ask their host at once.
	maxPolls = 4
	// A poll that has taken slowPoll makes way for the next, since it may be waiting for another host, such as a
	// submodule's. maxSlowPolls bounds how many can be under way then.
	slowPoll     = time.Second
	maxSlowPolls = 64
)

// Key says which polls wait for each other: those at one host that last ended in the same way.
type Key struct {
	Host    string
	Failure fault.Reason
}

type lane struct{ asking, underWay *semaphore.Weighted }

// Lanes has a lane for each key. The zero value is ready to use.
type Lanes struct {
	mu    sync.Mutex
	byKey map[Key]lane
}

func (ls *Lanes) find(key Key) lane {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byKey == nil {
		ls.byKey = map[Key]lane{}
	}
	if _, known := ls.byKey[key]; !known {
		ls.byKey[key] = lane{semaphore.NewWeighted(maxPolls), semaphore.NewWeighted(maxSlowPolls)}
	}
	return ls.byKey[key]
}

// Run calls poll when its turn comes, unless ctx ends first. poll calls makeWay once it is done with the host.
func (ls *Lanes) Run(ctx context.Context, key Key, poll func(makeWay func())) {
	l := ls.find(key)
	if l.underWay.Acquire(ctx, 1) != nil {
		return
	}
	defer l.underWay.Release(1)
	if l.asking.Acquire(ctx, 1) != nil {
		return
	}
	makeWay := sync.OnceFunc(func() { l.asking.Release(1) })
	defer makeWay()
	// What failed last time keeps its place, so a host that stays silent costs only a few processes.
	if key.Failure == "" {
		defer time.AfterFunc(slowPoll, makeWay).Stop()
	}
	poll(makeWay)
}
