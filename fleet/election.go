package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/store"
)

const (
	leaseSeconds = 3
	// etcdTimeout bounds a call to etcd, to which a lack of quorum looks like a hang.
	etcdTimeout = 2 * time.Second
)

// leadership is this server's term as leader.
type leadership struct {
	term   int64
	resign context.CancelCauseFunc
}

// holdLease takes a lease, lists this server's nodes under it, and stands for
// election. It returns when the lease or the term is lost.
func (f *Fleet) holdLease(parent context.Context, duties []func(context.Context)) error {
	granting, cancel := context.WithTimeout(parent, etcdTimeout)
	defer cancel()
	lease, err := f.etcd.Grant(granting, leaseSeconds)
	if err != nil {
		return errors.New("etcd does not answer, or has no quorum")
	}
	defer func() {
		// Revoking hands over at once, where expiry would take the lease's whole time.
		revoking, cancel := context.WithTimeout(context.WithoutCancel(parent), etcdTimeout)
		defer cancel()
		_, _ = f.etcd.Revoke(revoking, lease.ID)
	}()

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	session, err := concurrency.NewSession(f.etcd, concurrency.WithLease(lease.ID), concurrency.WithContext(ctx))
	if err != nil {
		return err
	}
	wg.Go(func() {
		<-session.Done()
		end(errors.New("the lease in etcd ran out"))
	})
	wg.Go(func() { f.publishPresence(ctx, lease.ID) })

	term, err := f.campaign(ctx, session)
	if err != nil {
		return err
	}
	f.log.InfoContext(ctx, "elected leader", "term", term)
	f.leading.Store(&leadership{term: term, resign: end})
	defer f.leading.Store(nil)
	for _, duty := range duties {
		wg.Go(func() { duty(ctx) })
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// campaign waits to win the election, takes the next term from PostgreSQL, and publishes it.
func (f *Fleet) campaign(ctx context.Context, session *concurrency.Session) (term int64, err error) {
	election := concurrency.NewElection(session, f.prefix+"election")
	// Not waited for: a canceled Campaign tries to resign for as long as etcd is down.
	won := make(chan error, 1)
	go func() { won <- election.Campaign(ctx, f.cfg.Name) }()
	select {
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case err := <-won:
		if err != nil {
			return 0, fmt.Errorf("campaign: %w", err)
		}
	}

	// Campaign can succeed after our lease has died, so each step checks our key again.
	ifStillElected := func(then ...clientv3.Op) error {
		ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
		defer cancel()
		ours := clientv3.Compare(clientv3.CreateRevision(election.Key()), "=", election.Rev())
		res, err := f.etcd.Txn(ctx).If(ours).Then(then...).Commit()
		if err == nil && !res.Succeeded {
			err = errors.New("the election was won with a lease that has run out")
		}
		return err
	}
	if err := ifStillElected(); err != nil {
		return 0, err
	}
	err = f.store.Write(ctx, func(tx *store.Tx) (err error) {
		term, err = tx.NextTerm(ctx)
		tx.Record(ledger.Receipt{Kind: ledger.LeaderElected, Actor: ledger.Fleet,
			Subject: ledger.Subject{Org: id.Default, Fence: ledger.Fence{Term: term}},
			Summary: fmt.Sprintf("%s became leader for term %d", f.cfg.Name, term)})
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("take a term: %w", err)
	}
	record, err := json.Marshal(Leader{Name: f.cfg.Name, Node: f.cfg.OwnNode, Term: term})
	if err != nil {
		return 0, err
	}
	return term, ifStillElected(clientv3.OpPut(f.leaderKey(), string(record), clientv3.WithLease(session.Lease())))
}

// AsLeader runs change in a transaction, if this server is leader, has quorum,
// and still holds the current term in PostgreSQL. A leader whose term is refused resigns.
func (f *Fleet) AsLeader(ctx context.Context, change func(tx *store.Tx, term int64) error) error {
	leader, err := f.Leader(ctx)
	if err != nil {
		return err
	}
	ours := f.leading.Load()
	if ours == nil || ours.term != leader.Term {
		return fault.New(fault.NotLeader, "this server is not the leader; %s is", leader.Name)
	}
	err = f.store.WriteInTerm(ctx, ours.term, func(tx *store.Tx) error { return change(tx, ours.term) })
	if fault.Is(err, fault.NotLeader) {
		ours.resign(err)
	}
	return err
}
