package store

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// LoadSlots returns the runs that want a slot, with their nodes. It puts those that are about to be due last.
func LoadSlots(ctx context.Context, q db.Reader, due ...rollout.Claim) (rollout.Slots, error) {
	waiting, err := q.RunsToAllocate(ctx)
	if err != nil || len(waiting)+len(due) == 0 {
		return rollout.Slots{}, err
	}
	claims := append(convert(waiting, claimOf), due...)
	var wanted []string
	var inTrains []int64
	for _, c := range claims {
		wanted = append(append(wanted, string(c.NodeID)), c.Candidates...)
		if c.InTrain && !slices.Contains(inTrains, c.RolloutID) {
			inTrains = append(inTrains, c.RolloutID)
		}
	}
	turnstiles, err := LoadTurnstiles(ctx, q, inTrains...)
	if err != nil {
		return rollout.Slots{}, err
	}
	rows, err := q.NodeLoads(ctx, wanted)
	nodes := make(map[id.Node]rollout.Load, len(rows))
	for _, n := range rows {
		nodes[n.ID] = rollout.Load(n)
	}
	return rollout.Slots{Claims: claims, Nodes: nodes, Turnstiles: turnstiles}, err
}

// LoadTurnstiles returns one for each of the rollouts in whose train any node owes another stage.
func LoadTurnstiles(ctx context.Context, q db.Reader, rollouts ...int64) (map[int64]rollout.Turnstile, error) {
	turnstiles := map[int64]rollout.Turnstile{}
	if len(rollouts) == 0 {
		return turnstiles, nil
	}
	rows, err := q.StagesOwed(ctx, rollouts)
	for _, row := range rows {
		t, found := turnstiles[row.RolloutID]
		if !found {
			t = rollout.Turnstile{Cause: row.Cause, Stage: row.Stage, Succeeded: row.OwnSucceeded, StagesOwed: map[id.Node][]int32{}}
			turnstiles[row.RolloutID] = t
		}
		t.StagesOwed[row.NodeID] = append(t.StagesOwed[row.NodeID], row.StageOwed)
	}
	return turnstiles, err
}

func claimOf(r db.RunsToAllocateRow) rollout.Claim {
	return rollout.Claim{
		ID: r.ID, RolloutID: r.RolloutID, ProjectID: r.ProjectID, NodeID: r.NodeID,
		State: r.State, Action: r.Action, Candidates: r.Candidates, InTrain: r.InTrain,
	}
}
