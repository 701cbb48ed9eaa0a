package operator

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/panics"
)

const maxRetryDelay = 30 * time.Second

// attempts paces the leader's tries at each proposal, or each train, that is due.
type attempts[ID ~string] struct{ byID map[ID]*attempt[ID] }

// attempt paces the tries of one. Whoever has the lock is trying.
type attempt[ID ~string] struct {
	sync.Mutex
	delay     time.Duration
	notBefore time.Time
}

// work is what is tried, and how to tell people that it must wait.
type work[ID ~string] struct {
	log      *slog.Logger
	subject  string
	do       func(context.Context, ID) error
	noteHeld func(context.Context, ID, *fault.Error) error
}

// start tries each that is due and is not being tried, and forgets the rest.
func (as *attempts[ID]) start(ctx context.Context, running *sync.WaitGroup, due []ID, w work[ID]) {
	before := as.byID
	as.byID = make(map[ID]*attempt[ID], len(due))
	for _, subject := range due {
		a := before[subject]
		if a == nil {
			a = new(attempt[ID])
		}
		if as.byID[subject] = a; a.TryLock() {
			running.Go(func() {
				defer a.Unlock()
				a.try(ctx, subject, w)
			})
		}
	}
}

func (a *attempt[ID]) try(ctx context.Context, subject ID, w work[ID]) {
	if time.Now().Before(a.notBefore) {
		return
	}
	do := func() error { return w.do(ctx, subject) }
	err := panics.Catch(do)
	for fault.Is(err, fault.SettingsChanged) {
		err = panics.Catch(do)
	}
	if err == nil || ctx.Err() != nil {
		return
	}
	f := fault.From(err)
	switch f.Cause {
	case fault.StaleRevision, fault.NotApproved, fault.Expired, fault.InTrain, fault.NoQuorum, fault.NotLeader:
		return // it has ended, or the next pass or leader sees to it
	case fault.RolloutInProgress:
	case fault.Frozen, fault.Scheduled, fault.LogDiverged:
		a.notBefore = time.Now().Add(time.Second / 2) // only the clock or an admin ends these
	default:
		a.delay = min(max(2*a.delay, time.Second), maxRetryDelay)
		a.notBefore = time.Now().Add(a.delay)
		w.log.WarnContext(ctx, "cannot dispatch; will try again", w.subject, subject, "in", a.delay, "error", err)
	}
	if f.Cause == fault.Internal {
		f = fault.New(fault.Internal, "the server failed to dispatch it; its log has the cause")
	}
	if err := w.noteHeld(ctx, subject, f); err != nil {
		w.log.WarnContext(ctx, "cannot note why a change waits", w.subject, subject, "error", err)
	}
}
