package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

func newRuns(to rollout.Rollout, planned rollout.Plan) []rollout.Run {
	runs := planned.Runs(to.Pace)
	for i := range runs {
		runs[i].ID = id.NewRun()
	}
	return runs
}

// AddRuns saves the runs of a rollout's plan, each under a new ID.
func (tx *Tx) AddRuns(ctx context.Context, to rollout.Rollout, planned rollout.Plan) error {
	return tx.SaveQueued(ctx, to, newRuns(to, planned))
}

// DraftRuns saves nothing. It returns the runs of a plan as LoadRuns would after AddRuns,
// but for Partial, which only a rollout's verdict reads.
func (tx *Tx) DraftRuns(ctx context.Context, to rollout.Rollout, planned rollout.Plan) ([]rollout.Run, error) {
	runs := newRuns(to, planned)
	if err := tx.PlanFor(ctx, len(runs)); err != nil {
		return nil, err
	}
	rows, err := tx.NodesForRuns(ctx, to.ProjectID, convert(runs, func(r rollout.Run) string { return string(r.NodeID) }))
	if err != nil {
		return nil, err
	}
	nodes := make(map[id.Node]rollout.Node, len(rows))
	for _, n := range rows {
		nodes[n.ID] = rollout.Node{
			Name: n.Name, LinkedAt: n.LinkedAt,
			Unreachable: n.Unreachable, Cordoned: n.Cordoned, Removed: n.Removed, OtherPool: n.OtherPool,
		}
	}
	for i, r := range runs {
		runs[i].Node = nodes[r.NodeID]
	}
	slices.SortFunc(runs, func(a, b rollout.Run) int {
		if a.Wave == b.Wave && a.Offline != b.Offline {
			if a.Offline {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Node.Name, b.Node.Name))
	})
	return runs, nil
}

// SaveQueued saves new runs that wait for their waves.
func (tx *Tx) SaveQueued(ctx context.Context, to rollout.Rollout, runs []rollout.Run) error {
	if len(runs) == 0 {
		return nil
	}
	_, err := tx.CreateRuns(ctx, convert(runs, func(r rollout.Run) db.CreateRunsParams {
		return db.CreateRunsParams{
			ID: r.ID, RolloutID: to.ID, NodeID: r.NodeID, ProposalID: r.ProposalID, Follower: r.Follower,
			Action: r.Action, Undo: r.Undo, Effect: r.Effect, Candidates: r.Candidates,
			Wave: r.Wave, Offline: r.Offline, Broken: r.Broken,
		}
	}))
	return err
}

// SaveFirstWave is SaveQueued and OpenWave in one write, for new runs that each have their node.
func (tx *Tx) SaveFirstWave(ctx context.Context, p rollout.Progress, wave []rollout.Run, hasSlot map[id.Run]bool) error {
	rows := db.CreateDueRunsParams{ProjectID: p.Rollout.ProjectID, RolloutID: p.Rollout.ID, Term: p.Term, Wave: wave[0].Wave}
	for _, r := range wave {
		rows.Ids, rows.Nodes = append(rows.Ids, string(r.ID)), append(rows.Nodes, string(r.NodeID))
		rows.Proposals, rows.Followers = append(rows.Proposals, string(r.ProposalID)), append(rows.Followers, r.Follower)
		rows.Actions, rows.Undos = append(rows.Actions, string(r.Action)), append(rows.Undos, r.Undo)
		rows.Offline, rows.Broken = append(rows.Offline, r.Offline), append(rows.Broken, r.Broken)
		rows.Effects, rows.Offered = append(rows.Effects, string(r.Effect)), append(rows.Offered, hasSlot[r.ID])
	}
	tx.notice.Called.Add(p.Rollout.ID)
	return tx.CreateDueRuns(ctx, rows)
}
