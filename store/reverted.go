package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// compareWithRuns notes on each node's last successful runs what its report says of them: that they
// were reverted, or have drifted. Catch-ups, repairs and rollbacks then need read only the runs.
func (tx *Tx) compareWithRuns(ctx context.Context, nodes map[id.Node]*reporter) error {
	var changed []string
	for node, n := range nodes {
		if n.compare {
			changed = append(changed, string(node))
		}
	}
	if len(changed) == 0 {
		return nil
	}
	runs, err := tx.LastChanges(ctx, changed)
	if err != nil {
		return err
	}
	for _, run := range runs {
		n := nodes[run.NodeID]
		row, named := n.apps[run.Project]
		if !named {
			row.Phase = status.Absent
		}
		// A node whose records are damaged does not know what it has.
		if !run.Succeeded || (!named && !n.whole) || len(row.Damage) > 0 {
			continue
		}
		if err := tx.compareWithRun(ctx, n, row.App, run); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) compareWithRun(ctx context.Context, n *reporter, app status.App, run db.LastChangesRow) error {
	if !app.BearsOut(status.Success{
		Action: ActionOf(run.Action, run.Undo), Digest: run.Digest, Generation: run.Generation,
	}) {
		return tx.markReverted(ctx, n, app, run)
	}
	if run.Reverted {
		if err := tx.UnmarkReverted(ctx, run.ID); err != nil {
			return err
		}
	}
	if app.Phase != status.Applied || !app.DriftChecked || slices.Equal(app.Drift, run.Drift) {
		return nil
	}
	return tx.SaveDrift(ctx, run.NodeID, run.ID, app.Drift)
}

func (tx *Tx) markReverted(ctx context.Context, n *reporter, app status.App, run db.LastChangesRow) error {
	if !run.Reverted {
		tx.Record(n.receipt(ledger.NodeReverted, run.Project, fmt.Sprintf("%s is no longer as its %s of %s left it: %s",
			n.name, ActionOf(run.Action, run.Undo), text.Versioned(run.Version, run.Commit), app.Words())))
	}
	applied := app.Digest
	if app.Phase != status.Applied {
		applied = ""
	}
	return tx.MarkReverted(ctx, run.NodeID, run.ProjectID, string(applied))
}

// SaveDrift keeps drift with the run that it was measured against, so it says nothing of a later one.
func (tx *Tx) SaveDrift(ctx context.Context, node id.Node, run id.Run, tasks []string) error {
	if noted, err := tx.NoteDrift(ctx, append([]string{}, tasks...), run, node); noted == 0 {
		return err
	}
	runs, err := tx.LockRuns(ctx, run)
	if err != nil {
		return err
	}
	r := runs[run]
	receipt := ledger.Receipt{
		Kind: ledger.DriftCleared, Actor: ledger.NodeActor(r.Node), Subject: r.Subject(),
		Summary: r.Node + " is in sync again",
	}
	if receipt.Run = ""; len(tasks) > 0 {
		receipt.Kind, receipt.Summary = ledger.DriftFound, fmt.Sprintf("%s has drifted: %s", r.Node, text.List(tasks))
	}
	tx.Record(receipt)
	return nil
}
