package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

// OutputSource is a run, and the node that says it has it.
type OutputSource struct {
	Run  id.Run
	Node id.Node
}

// OutputPiece is a part of a run's output, with the step that the run has reached.
type OutputPiece struct {
	OutputSource
	Position int64
	Data     []byte
	Step     string
}

// SaveOutput returns how much is then stored of each run that is in progress on the node that sent it.
// Of several pieces of one run it takes the first: the size tells the node what to send again.
func (tx *Tx) SaveOutput(ctx context.Context, pieces []OutputPiece) (map[OutputSource]int64, error) {
	var rows db.AppendOutputParams
	taken := make(map[OutputSource]bool, len(pieces))
	for _, p := range pieces {
		if taken[p.OutputSource] {
			continue
		}
		taken[p.OutputSource] = true
		rows.Ids, rows.Nodes = append(rows.Ids, string(p.Run)), append(rows.Nodes, string(p.Node))
		rows.Positions, rows.Steps = append(rows.Positions, p.Position), append(rows.Steps, p.Step)
		rows.Data = append(rows.Data, append([]byte{}, p.Data...)) // nil would be NULL
	}
	if err := tx.PlanFor(ctx, len(pieces)); err != nil {
		return nil, err
	}
	stored, err := tx.AppendOutput(ctx, rows)
	sizes := make(map[OutputSource]int64, len(stored))
	for _, run := range stored {
		sizes[OutputSource{run.ID, run.NodeID}] = run.OutputSize
	}
	return sizes, err
}
