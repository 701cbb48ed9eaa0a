// Package reply turns stored rollouts into messages of the API, for the operator and the reconciler alike.
package reply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Rollout converts a rollout, without its runs.
func Rollout(r db.Rollout) *deployv1.Rollout {
	return &deployv1.Rollout{
		Id:            r.ID,
		State:         wire.EnumOf[deployv1.RolloutState](r.State),
		PausedOver:    store.RolloutOf(r).Seen().PausedOver,
		Fence:         &deployv1.Fence{Term: r.Term, Generation: r.Generation},
		Detail:        r.Detail,
		StartedBy:     r.StartedBy,
		FailedByTrain: r.FailedByTrain,
		Cause:         wire.EnumOf[deployv1.Cause](r.Cause),
		DryRun:        r.DryRun,
		DryRuns:       r.DryRuns,
		ForgottenRuns: r.ForgottenRuns,
		StartedAt:     timestamppb.New(r.StartedAt),
		EndedAt:       wire.Time(r.EndedAt),
	}
}

// Extent is how much of a rollout to load.
type Extent int

// The extents.
const (
	Bare Extent = iota
	WithRuns
	WithReports
)

// MaxOthers is how many repairs and catch-ups are shown with a proposal.
const MaxOthers = 10

// AddRollouts gives each proposal the rollout of its latest try, with the rollback if there was one.
// Unless they are bare, it adds the others too.
func AddRollouts(ctx context.Context, q db.Reader, much Extent, proposals ...*deployv1.Proposal) error {
	byID, others := map[string]*deployv1.Proposal{}, int32(0)
	for _, p := range proposals {
		if p != nil {
			byID[p.GetId()] = p
		}
	}
	if much > Bare {
		others = MaxOthers
	}
	rollouts, err := q.ProposalRollouts(ctx, text.Keys(byID), others)
	previous := map[id.Proposal]*deployv1.Rollout{}
	for i := 0; i < len(rollouts) && err == nil; i++ {
		r, out := rollouts[i], Rollout(rollouts[i])
		p := byID[string(r.ProposalID)]
		if place(p, r, out, previous[r.ProposalID]); much == Bare {
			p.OtherRollouts = nil
		}
		previous[r.ProposalID] = out
		if much > Bare {
			err = addRuns(ctx, q, r.ID, out)
		}
		if much == WithReports && r.Cause.IsTry() && err == nil {
			out.Reports, err = loadReports(ctx, q, r.ID)
		}
	}
	return err
}

// WholeRollout returns any rollout of a proposal, however old, with its rollback and their runs.
// Once it has ended, it has its results too.
func WholeRollout(ctx context.Context, q db.Reader, train id.Train, wanted db.Rollout) (*deployv1.Rollout, error) {
	rows, err := q.ProposalRollouts(ctx, []string{string(wanted.ProposalID)}, 0)
	if err != nil {
		return nil, err
	}
	at, isListed := slices.BinarySearchFunc(rows, wanted.ID, func(r db.Rollout, rolloutID int64) int {
		return cmp.Compare(r.ID, rolloutID)
	})
	if !isListed {
		rows = slices.Insert(rows, at, wanted)
	}
	p, all := &deployv1.Proposal{TrainId: string(train)}, make([]*deployv1.Rollout, len(rows))
	var previous *deployv1.Rollout
	for i, r := range rows {
		all[i] = Rollout(r)
		place(p, r, all[i], previous)
		previous = all[i]
	}
	for r := all[at]; r != nil; r = r.GetRollback() {
		if err := addRuns(ctx, q, r.GetId(), r); err != nil {
			return nil, err
		}
	}
	if wanted.EndedAt != nil {
		all[at].Reports, err = loadReports(ctx, q, wanted.ID)
	}
	return all[at], err
}

// place puts a rollout where it belongs among those of its proposal that came before it, of which previous is the last.
func place(p *deployv1.Proposal, r db.Rollout, out, previous *deployv1.Rollout) {
	displaced := out
	switch failed := undone(p, r, previous); {
	case failed != nil:
		displaced, failed.Rollback = failed.GetRollback(), out
	case r.Cause.IsTry():
		displaced, p.Rollout = p.GetRollout(), out
	}
	if displaced != nil {
		p.OtherRollouts = append(p.OtherRollouts, displaced)
	}
}

// undone finds what a rollback undoes: the failed rollout just before it. Generations cannot tell, since an operation
// renews that of a paused rollout. A train fails a try after the fact, and a catch-up or a repair may have come between.
func undone(p *deployv1.Proposal, r db.Rollout, previous *deployv1.Rollout) *deployv1.Rollout {
	if r.Cause != policy.Rollback {
		return nil
	}
	// A person starts one only to finish that of the latest try.
	if r.StartedBy != "" && r.StartedBy != ledger.Reconciler.Name {
		return p.GetRollout()
	}
	// The first to outlast a try that its train failed is the train's, even if a catch-up had failed just before.
	try := p.GetRollout()
	if try.GetFailedByTrain() && try.GetRollback() == nil && (r.EndedAt == nil || r.EndedAt.After(try.GetEndedAt().AsTime())) {
		return try
	}
	const failed = deployv1.RolloutState_ROLLOUT_STATE_FAILED
	isShown := previous == p.GetRollout() || slices.Contains(p.GetOtherRollouts(), previous)
	if isShown && previous.GetState() == failed {
		return previous
	}
	if p.GetTrainId() != "" && p.GetRollout().GetState() == failed {
		return p.GetRollout()
	}
	return nil
}

func addRuns(ctx context.Context, q db.Reader, rolloutID int64, out *deployv1.Rollout) error {
	runs, err := q.ShowRuns(ctx, rolloutID)
	for _, r := range runs {
		if r.State == rollout.RunQueued && r.Due {
			if r.Detail = "waiting for a free slot"; r.HasNoNode {
				r.Detail += " on a node that is connected and not cordoned"
			}
		}
		if r.HasNoNode {
			r.Node = ""
		}
		out.Runs = append(out.Runs, &deployv1.Run{
			Id: string(r.ID), Node: r.Node, Wave: r.Wave,
			Detail: r.Detail, DryRun: r.DryRun, ProposalId: string(r.ProposalID), Version: r.Version,
			Action:    wire.EnumOf[deployv1.Action](store.ActionOf(r.Action, r.Undo)),
			State:     wire.EnumOf[deployv1.RunState](r.State),
			StartedAt: wire.Time(r.StartedAt), EndedAt: wire.Time(r.EndedAt), Forgotten: r.Forgotten,
		})
	}
	return err
}

// loadReports returns what a rollout's tasks did, with the nodes grouped whose tasks went the same way.
func loadReports(ctx context.Context, q db.Reader, rolloutID int64) (reports []*deployv1.TaskReport, err error) {
	rows, err := q.ListResults(ctx, rolloutID)
	var groups review.NodeGroups[plan.State]
	for _, row := range rows {
		var signature strings.Builder
		for i, r := range row.Tasks {
			row.Tasks[i].Hash = ""
			fmt.Fprintf(&signature, "%q %s %q", r.Key, r.Status, strings.ReplaceAll(r.Detail, row.Node, ""))
			for _, part := range r.Parts {
				fmt.Fprintf(&signature, "%q %s", strings.ReplaceAll(part.Name, row.Node, ""), part.Status)
			}
		}
		groups.Add(row.Node, signature.String(), row.Tasks)
	}
	for _, g := range groups.Sorted() {
		reports = append(reports, &deployv1.TaskReport{Nodes: g.Nodes, Tasks: wire.Results(g.Value)})
	}
	return reports, err
}
