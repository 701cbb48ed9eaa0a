package store

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// LoadLastSuccesses returns the last success of each of the projects that has had one.
func LoadLastSuccesses(ctx context.Context, q db.Reader, projects ...int64) (map[int64]rollout.LastSuccess, error) {
	rows, err := q.LastSuccesses(ctx, projects)
	successes := map[int64]rollout.LastSuccess{}
	for _, row := range rows {
		last := rollout.LastSuccess{Proposal: row.ProposalID, IsBase: row.IsBase, Later: successes[row.ProjectID].Later}
		if row.LaterAction != "" {
			last.Later = append(last.Later, rollout.LaterRun{
				Action: revision.Action(row.LaterAction), Kind: revision.Kind(row.LaterKind),
			})
		}
		successes[row.ProjectID] = last
	}
	return successes, err
}

// loadOthers reads all the nodes of the projects, so ask once for a project, and not for each node.
func loadOthers(ctx context.Context, q db.Reader, projects []int64) (map[int64]rollout.Others, error) {
	if len(projects) == 0 {
		return nil, nil
	}
	successes, err := LoadLastSuccesses(ctx, q, projects...)
	if err != nil {
		return nil, err
	}
	rows, err := q.UnmetOutcomes(ctx, projects)
	if err != nil {
		return nil, err
	}
	outcomes := map[int64][]rollout.Outcome{}
	for _, row := range rows {
		outcomes[row.ProjectID] = append(outcomes[row.ProjectID], rollout.Outcome{
			Cause: row.Cause, Action: row.Action, Started: row.Started, Ended: row.Ended,
			Succeeded: row.Succeeded, Untouched: row.Untouched, DryRun: row.DryRun,
			Removed: row.Removed, Unreachable: row.Unreachable, Cordoned: row.Cordoned,
		})
	}
	others := make(map[int64]rollout.Others, len(projects))
	for _, project := range projects {
		others[project] = rollout.OthersOf(successes[project], outcomes[project])
	}
	return others, nil
}

// LoadSplits returns the change that stopped half way in each of the projects, which for most is zero.
func LoadSplits(ctx context.Context, q db.Reader, projects []int64) (map[int64]status.Split, error) {
	rows, err := q.UnresolvedChanges(ctx, projects)
	if err != nil {
		return nil, err
	}
	changes := map[int64][]status.Unresolved{}
	for _, row := range rows {
		changes[row.ProjectID] = append(changes[row.ProjectID], status.Unresolved{
			Split:   status.Split{Proposal: row.ID, At: row.EndedAt},
			Adopted: row.InDoubt, Nodes: int(row.Nodes), Runs: int(row.Runs),
		})
	}
	successes, err := LoadLastSuccesses(ctx, q, slices.Collect(maps.Keys(changes))...)
	if err != nil {
		return nil, err
	}
	splits := make(map[int64]status.Split, len(changes))
	for project, unresolved := range changes {
		splits[project] = status.LastSplit(unresolved, successes[project].Stands())
	}
	return splits, nil
}
