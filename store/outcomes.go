package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// Report is what a node says as a run ends. Its run already has the state that was reported.
type Report struct {
	Locked *Run
	Detail string
	Tasks  plan.State
	// Saved is the plan that the run saved, if any.
	Saved *plan.SavedPlan
	// Output follows what is stored, and is not nil.
	Output []byte
}

// SaveReports ends the runs, and saves their results together with their nodes' states, so the two cannot disagree.
func (tx *Tx) SaveReports(ctx context.Context, outcomes []Report) error {
	if len(outcomes) == 0 {
		return nil
	}
	var rows db.NoteOutcomesParams
	for _, r := range outcomes {
		var tasks []byte
		if len(r.Tasks) > 0 {
			tasks, _ = json.Marshal(r.Tasks) // all strings
		}
		run := r.Locked.Run
		tx.notice.Moved.Add(run.RolloutID)
		if r.Saved != nil {
			if err := tx.PutSavedPlan(ctx, run.ID, *r.Saved); err != nil {
				return err
			}
		}
		rows.Ids, rows.States, rows.Details = append(rows.Ids, string(run.ID)), append(rows.States, string(*run.Reported)), append(rows.Details, r.Detail)
		rows.DryRuns, rows.Untouched, rows.Tasks = append(rows.DryRuns, run.DryRun), append(rows.Untouched, run.Untouched), append(rows.Tasks, string(tasks))
		rows.Positions, rows.Output = append(rows.Positions, run.OutputSize), append(rows.Output, r.Output)
		rows.Forgotten = append(rows.Forgotten, run.Forgotten)
	}
	if err := tx.NoteOutcomes(ctx, rows); err != nil {
		return err
	}
	return tx.saveTaskStates(ctx, slices.DeleteFunc(slices.Clone(outcomes), func(r Report) bool {
		return !r.changesState()
	}))
}

func (r Report) succeeded() bool { return *r.Locked.Run.Reported == rollout.RunSucceeded }

func (r Report) changesState() bool {
	run := r.Locked.Run
	return !run.DryRun && (run.Action == revision.ActionApply || (run.Action == revision.ActionStop && r.succeeded()))
}

// instanceKey is a project on a node.
type instanceKey struct {
	project int64
	node    id.Node
}

func (tx *Tx) saveTaskStates(ctx context.Context, outcomes []Report) error {
	if len(outcomes) == 0 {
		return nil
	}
	var rows db.PutTaskStatesParams
	for _, r := range outcomes {
		rows.Projects, rows.Nodes = append(rows.Projects, r.Locked.ProjectID), append(rows.Nodes, string(r.Locked.Run.NodeID))
	}
	stored, err := tx.LockTaskStates(ctx, rows.Projects, rows.Nodes)
	if err != nil {
		return err
	}
	states := make(map[instanceKey]db.TaskState, len(outcomes))
	for _, s := range stored {
		states[instanceKey{s.ProjectID, s.NodeID}] = s
	}
	// A late outcome and the next one may share a batch.
	slices.SortFunc(outcomes, func(a, b Report) int { return cmp.Compare(a.Locked.Generation, b.Locked.Generation) })
	for _, r := range outcomes {
		at, after := instanceKey{r.Locked.ProjectID, r.Locked.Run.NodeID}, plan.State{}
		if r.Locked.Run.Action == revision.ActionApply {
			after = states[at].Tasks.After(r.Tasks, r.succeeded())
		}
		if r.Locked.Generation > states[at].Generation {
			states[at] = db.TaskState{Generation: r.Locked.Generation, Tasks: after}
		}
	}
	rows = db.PutTaskStatesParams{}
	for at, s := range states {
		tasks, _ := json.Marshal(s.Tasks)
		rows.Projects, rows.Nodes = append(rows.Projects, at.project), append(rows.Nodes, string(at.node))
		rows.Generations, rows.Tasks = append(rows.Generations, s.Generation), append(rows.Tasks, string(tasks))
	}
	return tx.PutTaskStates(ctx, rows)
}
