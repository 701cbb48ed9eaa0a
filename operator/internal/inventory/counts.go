package inventory

import (
	"cmp"
	"context"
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

// counter adds a project's instances to its description.
type counter struct{ out *deployv1.Project }

// summarise counts a project's nodes by what they report.
func summarise(instances []*instance, out *deployv1.Project) {
	c := counter{out}
	for _, i := range instances {
		c.add(i, 1)
	}
	c.sort()
}

// add counts an instance for so many nodes.
func (c counter) add(i *instance, nodes int32) {
	out, app := c.out, i.App()
	c.state(wire.EnumOf[deployv1.Sync](i.Judge().State)).Nodes += nodes
	if app.Phase == status.Applied {
		c.build(app).Nodes += nodes
	}
	if app.Phase == status.Applied && app.Health == status.Unprobed {
		out.Unprobed += nodes
	}
	if _, lags := i.Lag(); lags && i.Desired.Ended {
		out.Behind += nodes
	}
	if !i.Node.Connected && i.HasLeft() && !i.forgotten {
		out.StoppedUnreachable += nodes
	}
	if i.Desired != nil && len(i.Desired.Drift) > 0 {
		out.Drifted += nodes
	}
	if app.Health == status.Unhealthy {
		out.Unhealthy += nodes
	}
	if i.forgotten {
		out.Forgotten += nodes
	}
	out.UpkeepHalted = out.GetUpkeepHalted() || i.halts
}

func (c counter) state(sync deployv1.Sync) *deployv1.SyncCount {
	at, found := slices.BinarySearchFunc(c.out.GetStates(), sync, func(s *deployv1.SyncCount, sync deployv1.Sync) int {
		return cmp.Compare(s.GetSync(), sync)
	})
	if !found {
		c.out.States = slices.Insert(c.out.States, at, &deployv1.SyncCount{Sync: sync})
	}
	return c.out.GetStates()[at]
}

func (c counter) build(app status.App) *deployv1.Running {
	at, found := slices.BinarySearchFunc(c.out.GetRunning(), app, func(r *deployv1.Running, app status.App) int {
		return cmp.Or(cmp.Compare(r.GetCommit(), app.Commit), cmp.Compare(r.GetVersion(), app.Version))
	})
	if !found {
		c.out.Running = slices.Insert(c.out.Running, at, &deployv1.Running{Commit: app.Commit, Version: app.Version})
	}
	return c.out.GetRunning()[at]
}

// sort puts the most common build first. Nothing can be added after it.
func (c counter) sort() {
	slices.SortStableFunc(c.out.GetRunning(), func(a, b *deployv1.Running) int {
		return cmp.Compare(b.GetNodes(), a.GetNodes())
	})
}

// countAlike comes to the same as summarise does of loadInstances, and judges the nodes that are alike only once.
func countAlike(
	ctx context.Context, q db.Reader, projects []int64, view fleet.View, described map[int64]*deployv1.Project,
) error {
	groups, err := q.AlikeInstances(ctx, projects)
	if err != nil {
		return err
	}
	var runs []rollout.Instance
	var unresolved []int64
	for _, g := range groups {
		// Only a proposal that has had no success can have stopped half way.
		if g.Asked && !g.CarriedSucceeded {
			unresolved = append(unresolved, g.ProjectID)
		}
		for n := 0; g.Asked && n < len(g.Runs) && runOf(g, n).NeedsPast(); n++ {
			runs = append(runs, runOf(g, n))
		}
	}
	splits, err := store.LoadSplits(ctx, q, unresolved)
	if err != nil {
		return err
	}
	pasts, err := store.LoadPasts(ctx, q, runs)
	if err != nil {
		return err
	}
	for _, g := range groups {
		// What is left to tell the nodes apart is in etcd, or in their own history.
		nodes := map[alikeButFor]int32{}
		for n, node := range g.Nodes {
			run := runOf(g, n)
			nodes[alikeButFor{isConnected(view, node, g.Unreachable), g.Asked && run.IsOutdated(pasts[run.Run])}]++
		}
		for rest, count := range nodes {
			if i := instanceOf(g, rest, splits[g.ProjectID]); i.IsShown() {
				counter{described[g.ProjectID]}.add(&i, count)
			}
		}
	}
	for _, project := range projects {
		counter{described[project]}.sort()
	}
	return nil
}

type alikeButFor struct{ connected, outdated bool }

// runOf returns the desired run of one of a group's nodes.
func runOf(g db.AlikeInstancesRow, n int) rollout.Instance {
	return store.AlikeInstanceOf(g, id.Run(g.Runs[n]))
}

// instanceOf has all that decides the state, and nothing that only goes into its reason.
func instanceOf(g db.AlikeInstancesRow, rest alikeButFor, split status.Split) (i instance) {
	i.Node = status.Node{Connected: rest.connected, Reports: g.Reports, Damage: g.NodeDamage}
	if g.Asked {
		i.Desired, i.Split = store.AlikeDesiredOf(g), split
		i.Desired.Outdated = rest.outdated
		i.forgotten, i.halts = g.Forgotten, store.AlikeOutcomeOf(g).Halts()
	}
	if g.Told {
		i.Report, i.UnknownDigest, i.UnknownGeneration = store.AlikeAppOf(g), g.UnknownDigest, g.UnknownGeneration
	}
	return i
}
