package reconcile

import (
	"cmp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// rule returns the placement that applies, and notes where it came from.
func (r *resolution) rule() (revision.Placement, error) {
	pool := placing{pool: r.project.Pool, nodes: r.nodes}.inPool()
	switch {
	case r.intent.GetPlacement() != nil && !r.carried.placement.IsZero():
		r.placementOrigin = deployv1.Origin_ORIGIN_INTENT
		return r.carried.placement, nil
	case !r.carried.placement.IsZero():
		r.placementOrigin = deployv1.Origin_ORIGIN_CARRIED
		return r.carried.placement, nil
	case !r.project.Placement.IsZero():
		r.placementOrigin = deployv1.Origin_ORIGIN_PROJECT
		return r.project.Placement, nil
	case r.approved != nil && len(r.approved.Chosen.Names(r.approved.Kind.Action())) == 1:
		// The pool had one node. One that has joined since voids nothing.
		return revision.Placement{Nodes: r.approved.Chosen.Names(r.approved.Kind.Action())}, nil
	case len(pool) <= 1:
		r.placementOrigin = deployv1.Origin_ORIGIN_POOL
		return revision.Placement{Nodes: names(pool)}, nil
	}
	return revision.Placement{}, fault.New(fault.NoPlacement,
		"project %s has no placement, and pool %s has %d nodes", r.project.Name, r.project.Pool, len(pool)).
		WithHint("Say where it goes with --all, --node NAME, --label KEY=VALUE, --leader or, for a job, --any.")
}

func (r *resolution) targets(rev revision.Revision) (targets []revision.Target, warnings []string, err error) {
	switch {
	case r.relocated != nil:
		return r.relocated, nil, nil
	case r.approved != nil:
		return r.approvedTargetsNow(), nil, nil
	case rev.Kind == revision.Stop:
		for _, c := range r.nodes {
			if c.mayRun {
				targets = append(targets, c.target(revision.ActionStop))
			}
		}
		return targets, nil, nil
	case rev.Placement.Leader && r.view.Err() != nil:
		return nil, nil, r.view.Err()
	}
	targets, warnings, err = placing{
		project: r.project.OriginalName, pool: rev.Pool,
		rule: rev.Placement, stateful: rev.Stateful && rev.Kind != revision.Job,
		leaderNode: r.view.Leader.Node, nodes: r.nodes,
	}.place()
	var kept []revision.Target
	var leaving []string
	for _, t := range targets {
		if t.Action != revision.ActionStop {
			t.Action = rev.Kind.Action()
		} else if leaving = append(leaving, t.Name); rev.Kind != revision.Apply {
			continue
		}
		kept = append(kept, t)
	}
	if leaving != nil && rev.Kind == revision.Check {
		warnings = append(warnings,
			"An apply would also stop the app on "+text.List(leaving)+". This dry run leaves that out.")
	}
	return kept, warnings, err
}

// chosenNodes returns the targets that get the app's tasks.
func (r *resolution) chosenNodes(rev revision.Revision) (nodes []manifest.Node, err error) {
	targets, _, err := r.targets(rev)
	for _, t := range targets {
		if c, _ := r.node(t.Name); t.Action != revision.ActionStop {
			nodes = append(nodes, manifest.Node{Name: c.name, Labels: c.labels, Vars: c.vars})
		}
	}
	return nodes, err
}

func (r *resolution) node(name string) (candidate, bool) {
	i, found := slices.BinarySearchFunc(r.nodes, name, func(c candidate, name string) int {
		return cmp.Compare(c.name, name)
	})
	if !found {
		return candidate{}, false
	}
	return r.nodes[i], true
}

// approvedTargetsNow returns the approved targets with today's labels, less any that have left the pool.
func (r *resolution) approvedTargetsNow() []revision.Target {
	var targets []revision.Target
	for _, old := range r.approved.Chosen.List {
		if c, found := r.node(old.Name); found && (old.Action == revision.ActionStop || c.pool == r.project.Pool) {
			targets = append(targets, c.target(old.Action))
		}
	}
	return targets
}
