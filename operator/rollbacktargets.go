package operator

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func loadTargets(ctx context.Context, q db.Reader, project db.Project) ([]rollout.Target, error) {
	rows, err := q.DeployHistory(ctx, project.ID)
	if err != nil {
		return nil, err
	}
	history := make(rollout.Changes, len(rows))
	for i, row := range rows {
		intent := new(deployv1.ReconcileIntent)
		if err := proto.Unmarshal(row.Intent, intent); err != nil {
			return nil, err
		}
		history[i] = rollout.Change{
			Proposal: row.ID, Digest: row.Digest, Generation: row.Generation, Effect: row.Effect,
			Stop: row.Kind == revision.Stop, Succeeded: row.SucceededAt != nil, Drain: row.Drains, OnlyPeers: row.OnlyPeers,
		}
		if intent.GetRollback() {
			history[i].ReturnsTo = digest.Digest(intent.GetReuse())
		}
	}
	return history.Targets(), nil
}

func defaultOf(targets []rollout.Target) id.Proposal {
	for _, t := range targets {
		if t.Default {
			return t.Proposal
		}
	}
	return ""
}

// previousDeploy is where a rollback goes that names no target.
func (a api) previousDeploy(ctx context.Context, project db.Project) (id.Proposal, error) {
	targets, err := loadTargets(ctx, a.store.Read(), project)
	if previous := defaultOf(targets); previous != "" || err != nil {
		return previous, err
	}
	const none = "project %s has no earlier successful deploy to go back to"
	if slices.ContainsFunc(targets, func(t rollout.Target) bool { return t.Left }) {
		return "", fault.New(fault.NotFound, none+", other than what it was rolled back from", project.Name).
			WithHint("To return to that all the same, give --to an ID from: deployctl history %s", project.Name)
	}
	return "", fault.New(fault.NotFound, none, project.Name).
		WithHint("To take it off its nodes, run: deployctl stop %s", project.Name)
}

func (a api) ListRollbackTargets(
	ctx context.Context, req *deployv1.ListRollbackTargetsRequest,
) (*deployv1.ListRollbackTargetsResponse, error) {
	q := a.store.Read()
	project, err := call.CallerOf(ctx).FindProject(ctx, q, policy.Viewer, req.GetOrg(), req.GetProject())
	if err != nil {
		return nil, err
	}
	page, before, err := call.ReadNumberedPage(req)
	if err != nil {
		return nil, err
	}
	targets, err := loadTargets(ctx, q, project)
	if err != nil {
		return nil, err
	}
	rolledBack, err := store.IsRolledBack(ctx, q, project)
	if err != nil {
		return nil, err
	}
	if rolledBack && len(targets) > 0 {
		targets[0].Current = true
	}
	res := &deployv1.ListRollbackTargetsResponse{DefaultId: string(defaultOf(targets))}
	targets = slices.DeleteFunc(targets, func(t rollout.Target) bool { return before != 0 && t.Generation >= before })
	targets, res.NextPageToken = call.Cut(page, targets, func(t rollout.Target) string { return call.NumberKey(t.Generation) })
	res.Targets, err = describeTargets(ctx, q, project, targets)
	return res, err
}

func describeTargets(
	ctx context.Context, q db.Reader, project db.Project, targets []rollout.Target,
) ([]*deployv1.RollbackTarget, error) {
	ids := make([]string, len(targets))
	for i, t := range targets {
		ids[i] = string(t.Proposal)
	}
	rows, err := q.ProposalsAmong(ctx, ids)
	if err != nil {
		return nil, err
	}
	byID := make(map[id.Proposal]db.Proposal, len(rows))
	for _, row := range rows {
		byID[row.ID] = row
	}
	out, proposals := make([]*deployv1.RollbackTarget, len(targets)), make([]*deployv1.Proposal, len(targets))
	for i, t := range targets {
		proposals[i] = describe.Proposal(store.Proposal{Proposal: byID[t.Proposal], Project: project})
		out[i] = &deployv1.RollbackTarget{Proposal: proposals[i], Current: t.Current, RolledBackFrom: t.Left}
	}
	return out, reply.AddRollouts(ctx, q, reply.Bare, proposals...)
}
