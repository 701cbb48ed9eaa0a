package fleet

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const maxDrifted = 100

// ReportDrift keeps the report with the run that it was measured against, so it says nothing of a later one.
func (s *nodeService) ReportDrift(ctx context.Context, req *deployv1.ReportDriftRequest) (*deployv1.ReportDriftResponse, error) {
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	run, tasks := id.Run(req.GetRunId()), []string{}
	for _, key := range req.GetTasks()[:min(len(req.GetTasks()), maxDrifted)] {
		tasks = append(tasks, text.Storable(key, 200))
	}
	return &deployv1.ReportDriftResponse{}, s.store.Write(ctx, func(tx *store.Tx) error {
		if noted, err := tx.NoteDrift(ctx, tasks, run, caller(ctx)); noted == 0 {
			return err
		}
		runs, err := tx.HoldRuns(ctx, run)
		if err != nil {
			return err
		}
		r := runs[run]
		receipt := ledger.Receipt{Kind: ledger.DriftCleared, Actor: ledger.NodeActor(r.Node), Subject: r.Subject(), Summary: r.Node + " is in sync again"}
		if receipt.Run = ""; len(tasks) > 0 {
			receipt.Kind, receipt.Summary = ledger.DriftFound, fmt.Sprintf("%s has drifted: %s", r.Node, text.List(tasks))
		}
		tx.Record(receipt)
		return nil
	})
}

func (s *nodeService) ReportHold(ctx context.Context, req *deployv1.ReportHoldRequest) (*deployv1.ReportHoldResponse, error) {
	return &deployv1.ReportHoldResponse{}, s.store.Write(ctx, func(tx *store.Tx) error {
		n, err := tx.NoteHold(ctx, caller(ctx), text.Storable(req.GetReason(), 500))
		if store.IsMissing(err) {
			return nil
		}
		receipt := ledger.Receipt{Kind: ledger.NodeReleased, Actor: ledger.NodeActor(n.Name), Subject: store.NodeSubject(n), Summary: "repairs go on again on " + n.Name}
		if n.Hold != "" {
			receipt.Kind, receipt.Summary = ledger.NodeHeld, fmt.Sprintf("repairs are held on %s: %s", n.Name, n.Hold)
		}
		tx.Record(receipt)
		return err
	})
}
