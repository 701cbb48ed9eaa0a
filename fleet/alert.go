package fleet

import (
	"context"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
)

// alert cuts off the nodes that were removed, transfers and all,
// and has those whose identity is contested change their key.
func (f *Fleet) alert(ctx context.Context) {
	wake.Loop(ctx, f.store.FleetChanged, 2*time.Second, func(ctx context.Context) error {
		nodes, err := f.store.Read().NodesToAlert(ctx)
		for _, n := range nodes {
			if l := f.links.get(n.ID); l != nil && n.Removed {
				_ = l.conn.Close()
			} else if l != nil {
				l.askToRenew()
			}
		}
		return err
	}, func(err error) { f.log.WarnContext(ctx, "cannot look for removed nodes", "error", err) })
}
