package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// leave returns the nodes that run the project once it has left one, and which of them is new, if any.
// Only a rule with replicas replaces a node: any other has chosen every node that it may.
func (p placing) leave(node id.Node, running map[id.Node]bool) (chosen []candidate, replacement string) {
	chosen = p.where(func(c candidate) bool { return running[c.id] && c.id != node })
	spares := p.where(func(c candidate) bool {
		usable := c.connected && !c.cordoned && !c.facts.Has(facts.DryRun)
		return c.pool == p.pool && p.rule.Matches(c.labels) && usable && !running[c.id] && c.id != node
	})
	if len(chosen) >= p.rule.Replicas || len(spares) == 0 {
		return chosen, ""
	}
	spare := p.ranked(spares)[0]
	return append(chosen, spare), spare.name
}

// leftOnNode says why a drain leaves a project for a person.
func leftOnNode(format string, args ...any) error { return fault.New(fault.NodeInUse, format, args...) }

// planDrain chooses the nodes for a member of a drain, and writes into the intent what dispatch needs to do the same.
// It fails with not_running if the project has nothing on the node, and with node_in_use if a person must see to it.
func (r *resolution) planDrain(ctx context.Context, succeeded *store.Revision) error {
	step := r.intent.GetDrain()
	if err := r.loadNodes(ctx); err != nil {
		return err
	}
	desired, err := r.store.Read().NodesToRun(ctx, r.project.ID)
	if err != nil {
		return err
	}
	running := setOf(desired)
	node, found := r.node(step.GetNode())
	switch {
	case !found:
		return fault.New(fault.NotFound, "there is no node %.140q", step.GetNode())
	case step.GetBack():
		return r.planReturn(ctx, node, running)
	case !node.mayRun:
		return fault.New(fault.NotRunning, "%s does not run on %s", r.project.Name, node.name)
	}
	if err := r.refuseUnlessMovable(ctx, succeeded); err != nil {
		return err
	}
	if succeeded.Kind == revision.Apply {
		place := placing{project: succeeded.Project, pool: succeeded.Pool, rule: succeeded.Placement, nodes: r.nodes}
		r.afterDrain, step.Replacement = place.leave(node.id, running)
	}
	switch {
	case !node.connected && !running[node.id]:
		return leftOnNode("it is already to stop there, and the node is not connected")
	case !node.connected && len(r.afterDrain) == 0:
		return leftOnNode("it has no other node, and nothing can stop it while this one is not connected")
	case len(r.afterDrain) == 0:
		r.intent.Kind, r.intent.Forget = deployv1.Kind_KIND_STOP, true
		return nil
	case step.GetReplacement() != "" && succeeded.Tags.LeaveOut():
		return leftOnNode("tags left tasks out of its last deploy, so a new node would get only part of it. Deploy all its tasks first")
	}
	r.intent.Reuse = string(succeeded.Digest)
	r.warnOfDeferredStop(node.name)
	return nil
}

// refuseUnlessMovable refuses a project with data, and one of which it is not clear what it runs.
func (r *resolution) refuseUnlessMovable(ctx context.Context, succeeded *store.Revision) error {
	q := r.store.Read()
	active, err := q.ActiveRollout(ctx, r.project.ID)
	if err != nil && !store.IsMissing(err) {
		return err
	}
	isDeploying := err == nil && active.Cause.IsTry() && r.project.BaseProposalID != nil && active.ProposalID == *r.project.BaseProposalID
	successes, err := store.LoadLastSuccesses(ctx, q, r.project.ID)
	if err != nil {
		return err
	}
	switch {
	case r.project.TakenBy != nil:
		return leftOnNode("train %s has not ended. Drain the node again once it has", *r.project.TakenBy)
	case isDeploying:
		return leftOnNode("the rollout of %s has not ended. Drain the node again once it has", active.ProposalID)
	case r.project.InDoubt:
		return leftOnNode("the database was restored, and cannot tell what it runs. Deploy it or stop it")
	case succeeded == nil || !successes[r.project.ID].Stands():
		return leftOnNode("its last change has not succeeded, so its nodes may differ. Retry that, roll it back, or stop the app")
	case succeeded.Kind == revision.Stop:
		return nil
	case succeeded.Pool != r.project.Pool:
		return leftOnNode("it now belongs to pool %s. Deploy it there", r.project.Pool)
	}
	hasData, err := r.hasData(ctx, succeeded)
	if err == nil && hasData {
		err = leftOnNode("it is stateful, and data is never moved. Copy its data and move it with --node, or stop it")
	}
	return err
}

// hasData also counts the volumes that images declare, as a move by hand does.
func (r *resolution) hasData(ctx context.Context, rev *store.Revision) (bool, error) {
	if is := r.isStateful(rev.Stateful); is || r.project.Stateful == db.StatefulNo || len(r.volumeServices) == 0 {
		return is, nil
	}
	app, err := r.loadStored(ctx, rev, nil)
	return !app.SaysStateless, err
}

// planReturn gives the drained node its place back. The intent names the revision from before the drain.
func (r *resolution) planReturn(ctx context.Context, node candidate, running map[id.Node]bool) error {
	before, err := r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
	if err != nil {
		return err
	}
	_, wasChosen := followerTarget(before, node)
	returns := wasChosen || (before.Placement.Follow && before.Placement.Matches(node.labels))
	for _, c := range r.nodes {
		isReplacement := returns && c.name == r.intent.GetDrain().GetReplacement()
		if (c.id == node.id && returns) || (running[c.id] && !isReplacement) {
			r.afterDrain = append(r.afterDrain, c)
		}
	}
	return nil
}

func (r *resolution) warnOfDeferredStop(node string) {
	away := slices.DeleteFunc(slices.Clone(r.afterDrain), func(c candidate) bool { return c.connected && !c.cordoned })
	if len(away) > 0 {
		r.warn("It keeps running on %s until this has also reached %s.", node, text.List(names(away)))
	}
}

// relocating gives the revision that runs now to other nodes. It reads neither git nor the project's vars,
// so nothing goes out with a drain that has not been deployed before.
func (r *resolution) relocating(ctx context.Context) (revision.Revision, error) {
	from, err := r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
	if err != nil {
		return revision.Revision{}, err
	}
	rev := from.Revision
	rev.Pool, rev.Stateful = r.project.Pool, r.isStateful(from.Stateful)
	rev.Rerun, rev.FreshData, rev.Plan.Before = false, nil, nil
	r.storage.waived, r.placementOrigin = !rev.Stateful, deployv1.Origin_ORIGIN_DEPLOYED
	r.relocated = r.relocatedTargets(from)

	step, nodes := r.intent.GetDrain(), []manifest.Node{}
	r.nodeVars = map[string]expr.Vars{}
	for _, t := range r.relocated {
		n := manifest.Node{Name: t.Name, Labels: t.Labels, Vars: t.Vars.Plain()}
		if c, _ := r.node(t.Name); t.Name == step.GetReplacement() {
			n.Vars = c.vars
		}
		if t.Action == revision.ActionApply {
			nodes, r.nodeVars[t.Name] = append(nodes, n), t.Vars
		}
	}
	// Only the app can say which types a new node's vars have.
	app, err := r.loadStored(ctx, from, nodes)
	if err != nil {
		return rev, err
	}
	r.nodeVars[step.GetReplacement()], r.composeWarnings = app.NodeVars[step.GetReplacement()], app.ComposeWarnings
	r.files, err = r.store.Release(ctx, rev.Release)
	return rev, err
}

// relocatedTargets leaves each node that the revision had chosen with the labels and the vars that it runs with.
func (r *resolution) relocatedTargets(from *store.Revision) (targets []revision.Target) {
	if r.approved != nil {
		targets = r.approvedTargetsNow()
	} else {
		isChosen := setOf(names(r.afterDrain))
		for _, c := range r.nodes {
			if isChosen[c.name] {
				targets = append(targets, c.target(revision.ActionApply))
			} else if c.mayRun {
				targets = append(targets, c.target(revision.ActionStop))
			}
		}
	}
	earlier := make(map[id.Node]revision.Target, len(from.Chosen.List))
	for _, t := range from.Chosen.List {
		earlier[t.ID] = t
	}
	for i, t := range targets {
		if was := earlier[t.ID]; was.Action == t.Action && t.Name != r.intent.GetDrain().GetReplacement() {
			targets[i] = was
		}
	}
	return targets
}

// isDrainedAway reports whether a drain's node is not connected. Its stop then waits for it, whatever max_offline says:
// the node is out of service already, and its app must not be kept from another.
func (r *resolution) isDrainedAway() bool {
	step := r.intent.GetDrain()
	node, found := r.node(step.GetNode())
	return found && !step.GetBack() && !node.connected
}
