package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/status"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// instance is one project on one node, with what is shown of it besides its status.
type instance struct {
	status.Instance
	node, hold string
	// installedBy is the proposal of what the node reports.
	installedBy      string
	forgotten, halts bool
}

// loadInstances returns those of each project, by the names of their nodes: on all nodes, or on the one that is named.
func loadInstances(
	ctx context.Context, q db.Reader, projects []int64, only id.Node, view fleet.View,
) (map[int64][]*instance, error) {
	splits, err := store.LoadSplits(ctx, q, projects)
	if err != nil {
		return nil, err
	}
	desired, err := q.ListInstances(ctx, projects, string(only))
	if err != nil {
		return nil, err
	}
	runs := make([]rollout.Instance, len(desired))
	for n, row := range desired {
		runs[n] = store.InstanceOf(row)
	}
	pasts, err := store.LoadPasts(ctx, q, runs)
	if err != nil {
		return nil, err
	}
	installs, err := q.ListInstalls(ctx, projects, string(only))
	if err != nil {
		return nil, err
	}
	type place struct {
		project int64
		node    id.Node
	}
	byPlace := make(map[place]*instance, len(desired))
	at := func(project int64, node db.NodeStanding) *instance {
		p := place{project, node.ID}
		if byPlace[p] == nil {
			byPlace[p] = newInstance(node, view)
		}
		return byPlace[p]
	}
	for n, row := range desired {
		i, run, past := at(row.ProjectID, row.NodeStanding), runs[n], pasts[row.RunID]
		i.Desired, i.Split = desiredOf(row, run.IsOutdated(past)), splits[row.ProjectID]
		i.forgotten, i.halts = row.Forgotten, store.OutcomeOf(row).Halts()
		if run.HitRepairLimit(past) && i.hold == "" {
			i.hold = fmt.Sprintf("it has drifted again after %d repairs in a day", rollout.RepairLimit)
		}
	}
	for _, row := range installs {
		i := at(row.ProjectID, row.NodeStanding)
		i.Report, i.installedBy = new(store.AppOf(row.AppReport)), row.ProposalID
		i.UnknownDigest, i.UnknownGeneration = row.UnknownDigest, row.UnknownGeneration
	}
	byProject := make(map[int64][]*instance, len(projects))
	for p, i := range byPlace {
		if i.IsShown() {
			byProject[p.project] = append(byProject[p.project], i)
		}
	}
	for _, instances := range byProject {
		slices.SortFunc(instances, func(a, b *instance) int { return cmp.Compare(a.node, b.node) })
	}
	return byProject, nil
}

func newInstance(node db.NodeStanding, view fleet.View) *instance {
	i := &instance{node: node.Name, hold: node.Hold}
	i.Node = status.Node{
		Connected: isConnected(view, string(node.ID), node.Unreachable),
		HeardAt:   node.HeardAt, Reports: node.Reports, Damage: node.Damage, DamageAt: node.DamageAt,
	}
	return i
}

// isConnected lets the leader's last word stand while there is no quorum.
func isConnected(view fleet.View, node string, unreachable bool) bool {
	return view.Connected(node) || (!view.Quorum && !unreachable)
}

func desiredOf(row db.ListInstancesRow, outdated bool) *status.Desired {
	return &status.Desired{
		Success: status.Success{
			Action: store.ActionOf(row.Action, row.Undo), Digest: row.Digest, Generation: row.Generation,
		},
		Proposal: row.ProposalID, Commit: row.Commit, Version: row.Version,
		RunState: string(row.State), Since: row.Since, Ended: row.Ended,
		Succeeded: row.Succeeded, DryRun: row.DryRun, Outdated: outdated,
		Drift: row.Drift, WhySkipped: row.WhySkipped,
	}
}

func describeInstances(p db.Project, instances []*instance) (described []*deployv1.Instance) {
	for _, i := range instances {
		verdict := i.Judge()
		out := &deployv1.Instance{
			Project: p.Name, Node: i.node, Hold: i.hold, Forgotten: i.forgotten, Installed: i.describeInstalled(),
			Sync:   wire.EnumOf[deployv1.Sync](verdict.State),
			Reason: verdict.Reason, Since: wire.TimeIfSet(verdict.Since),
			Drained: i.App().Drained,
		}
		if want := i.Desired; want != nil {
			out.ProposalId, out.Digest = string(want.Proposal), string(want.Digest)
			out.Commit, out.Version = want.Commit, want.Version
			out.Action = wire.EnumOf[deployv1.Action](want.Action)
			out.RunState, out.DryRun = wire.EnumOf[deployv1.RunState](want.RunState), want.DryRun
			out.Reached, out.DriftedTasks = i.HasReached(), want.Drift
		}
		described = append(described, out)
	}
	return described
}

func (i *instance) describeInstalled() *deployv1.Installed {
	if !i.HasWord() {
		return nil
	}
	app := i.App()
	return &deployv1.Installed{
		Phase: wire.EnumOf[deployv1.Phase](app.Phase), Digest: string(app.Digest),
		Commit: app.Commit, Version: app.Version, ProposalId: i.installedBy,
		Since: wire.TimeIfSet(app.InstalledAt), Health: wire.EnumOf[deployv1.Health](app.Health),
		HealthReason: app.HealthReason, Damage: app.Damage,
	}
}
