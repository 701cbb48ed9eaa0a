package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wake"
	"github.com/countersign-deploy/countersign/store"
)

// sweep is the leader's duty of marking nodes unreachable. It counts only absence
// that it saw itself, under quorum, so an outage of the servers is not blamed on nodes.
func (f *Fleet) sweep(ctx context.Context) {
	absentSince := map[id.Node]time.Time{}
	wake.Every(ctx, min(f.cfg.NodeTimeout/4, 5*time.Second), func(ctx context.Context) error {
		nodes, err := f.store.Read().SweptNodes(ctx)
		view := f.View(ctx)
		if !view.Quorum || err != nil {
			clear(absentSince)
			return err
		}
		var overdue, back []id.Node
		before := absentSince
		absentSince = map[id.Node]time.Time{}
		for _, n := range nodes {
			switch since, seen := before[n.ID]; {
			case view.connected[n.ID] && n.Unreachable:
				back = append(back, n.ID) // it kept its link to a server that was cut off from etcd
			case view.connected[n.ID] || n.Unreachable:
			case !seen:
				absentSince[n.ID] = time.Now()
			case time.Since(since) >= f.cfg.NodeTimeout:
				overdue = append(overdue, n.ID)
				fallthrough
			default:
				absentSince[n.ID] = since
			}
		}
		if overdue == nil && back == nil {
			return nil
		}
		return f.mark(ctx, overdue, back)
	}, func(err error) { f.log.Warn("cannot sweep nodes", "error", err) })
}

func (f *Fleet) mark(ctx context.Context, overdue, back []id.Node) error {
	return f.AsLeader(ctx, func(tx *store.Tx, term int64) error {
		gone, err := tx.MarkUnreachable(ctx, id.Strings(overdue), f.cfg.NodeTimeout.Seconds())
		if err != nil {
			return err
		}
		for _, n := range gone {
			subject := store.NodeSubject(n)
			subject.Fence.Term = term
			tx.Record(ledger.Receipt{Kind: ledger.NodeUnreachable, Actor: ledger.Fleet, Subject: subject,
				Summary: fmt.Sprintf("%s has had no link for %s", n.Name, text.Duration(f.cfg.NodeTimeout))})
		}
		returned, err := tx.MarkReachable(ctx, id.Strings(back))
		for _, n := range returned {
			recordReturn(tx, n)
		}
		return err
	})
}

func recordReturn(tx *store.Tx, n db.Node) {
	tx.Record(ledger.Receipt{Kind: ledger.NodeReturned, Actor: ledger.NodeActor(n.Name), Subject: store.NodeSubject(n), Summary: n.Name + " has a link again"})
}
