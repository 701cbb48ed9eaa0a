package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/wake"
	"github.com/countersign-deploy/countersign/store"
)

// maxTxnOps is etcd's default limit.
const maxTxnOps = 128

// publishPresence keeps this server's linked nodes listed in etcd, under its lease.
func (f *Fleet) publishPresence(ctx context.Context, lease clientv3.LeaseID) {
	// The lease is in the key, so that a node that moves between servers is not unlisted by the one it left.
	key := func(node id.Node) string { return fmt.Sprintf("%s%s/%x", f.presencePrefix(), node, lease) }
	published := map[id.Node]*link{}
	wake.Loop(ctx, f.links.changed.Next, time.Minute, func(ctx context.Context) error {
		linked := f.links.all()
		var ops []clientv3.Op
		for node := range linked {
			if published[node] == nil {
				ops = append(ops, clientv3.OpPut(key(node), "", clientv3.WithLease(lease)))
			}
		}
		for node := range published {
			if linked[node] == nil {
				ops = append(ops, clientv3.OpDelete(key(node)))
			}
		}
		for batch := range slices.Chunk(ops, maxTxnOps) {
			// A write that timed out may have been applied, so it is repeated until it is known to be.
			for f.commit(ctx, batch) != nil {
				if !wake.Wait(ctx, nil, 100*time.Millisecond) {
					return nil
				}
			}
		}
		published = linked
		return nil
	}, nil)
}

func (f *Fleet) commit(ctx context.Context, ops []clientv3.Op) error {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	_, err := f.etcd.Txn(ctx).Then(ops...).Commit()
	return err
}

// sweep is the leader's duty of marking nodes unreachable. It counts only absence
// that it saw itself, under quorum, so an outage of the servers is not blamed on nodes.
func (f *Fleet) sweep(ctx context.Context) {
	absentSince := map[id.Node]time.Time{}
	wake.Every(ctx, min(f.cfg.NodeTimeout/4, 5*time.Second), func(ctx context.Context) error {
		view := f.View(ctx)
		nodes, err := f.store.Read().ReachableNodes(ctx)
		if !view.Quorum || err != nil {
			clear(absentSince)
			return err
		}
		var overdue []id.Node
		before := absentSince
		absentSince = map[id.Node]time.Time{}
		for _, node := range nodes {
			if view.connected[node] {
				continue
			}
			since, seen := before[node]
			if !seen {
				since = time.Now()
			}
			if absentSince[node] = since; time.Since(since) >= f.cfg.NodeTimeout {
				overdue = append(overdue, node)
			}
		}
		if len(overdue) == 0 {
			return nil
		}
		return f.markUnreachable(ctx, overdue)
	}, func(err error) { f.log.Warn("cannot sweep nodes", "error", err) })
}

func (f *Fleet) markUnreachable(ctx context.Context, nodes []id.Node) error {
	return f.AsLeader(ctx, func(tx *store.Tx, term int64) error {
		marked, err := tx.MarkUnreachable(ctx, id.Strings(nodes), f.cfg.NodeTimeout.Seconds())
		for _, node := range marked {
			tx.Record(ledger.Receipt{Kind: ledger.NodeUnreachable, Actor: ledger.Fleet,
				Subject: ledger.Subject{Org: node.Org, Node: node.Name, Fence: ledger.Fence{Term: term}},
				Summary: fmt.Sprintf("%s has had no link for %s", node.Name, f.cfg.NodeTimeout)})
		}
		return err
	})
}
