package store

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/alike"
	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// DescribeRollout converts a rollout, without its runs.
func DescribeRollout(r db.Rollout) *deployv1.Rollout {
	return &deployv1.Rollout{
		State:     enum.Of[deployv1.RolloutState](r.State),
		Fence:     &deployv1.Fence{Term: r.Term, Generation: r.Generation},
		Detail:    r.Detail,
		DryRun:    r.DryRun,
		DryRuns:   r.DryRuns,
		StartedAt: timestamppb.New(r.StartedAt),
		EndedAt:   wire.Time(r.EndedAt),
	}
}

// HasNoNode reports whether a run is for any node, and has not been given to one.
func HasNoNode(r db.Run) bool { return r.Candidates != nil && r.OfferedAt == nil }

// LoadRollout returns a proposal's rollout with its runs, or nil if it has none.
func LoadRollout(ctx context.Context, q *db.Queries, proposal db.Proposal) (*deployv1.Rollout, error) {
	rollouts, err := q.ProposalRollouts(ctx, []string{string(proposal.ID)})
	if err != nil || len(rollouts) == 0 {
		return nil, err
	}
	out := DescribeRollout(rollouts[0])
	runs, err := q.ListRuns(ctx, rollouts[0].ID)
	for _, row := range runs {
		if HasNoNode(row.Run) {
			row.Node = ""
		}
		if row.Run.State == db.RunStateQueued && row.Run.DueAt != nil {
			row.Run.Detail = "waiting for a free slot"
		}
		out.Runs = append(out.Runs, &deployv1.Run{
			Id: string(row.Run.ID), Node: row.Node, Wave: row.Run.Wave, Detail: row.Run.Detail, DryRun: row.Run.DryRun,
			Action:    enum.Of[deployv1.Action](row.Run.Action),
			State:     enum.Of[deployv1.RunState](row.Run.State),
			StartedAt: wire.Time(row.Run.StartedAt), EndedAt: wire.Time(row.Run.EndedAt),
		})
	}
	return out, err
}

// LoadReports returns what a proposal's tasks did, with the nodes grouped whose tasks went the same way.
func LoadReports(ctx context.Context, q *db.Queries, proposal id.Proposal) (reports []*deployv1.TaskReport, err error) {
	rows, err := q.ListResults(ctx, proposal)
	var groups alike.Groups[task.State]
	for _, row := range rows {
		var signature strings.Builder
		for i, r := range row.Tasks {
			row.Tasks[i].Hash = ""
			fmt.Fprintf(&signature, "%q %s %q", r.Key, r.Status, strings.ReplaceAll(r.Detail, row.Node, ""))
		}
		groups.Add(row.Node, signature.String(), row.Tasks)
	}
	for _, g := range groups.Sorted() {
		reports = append(reports, &deployv1.TaskReport{Nodes: g.Nodes, Tasks: wire.Results(g.Value)})
	}
	return reports, err
}
