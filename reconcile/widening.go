package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// widening says how an intent's placement, or one that was carried, goes beyond the project's.
// It is nil if it does not.
func (r *resolution) widening(ctx context.Context) (*deployv1.Widening, error) {
	rev := r.result
	// A saved plan can be applied only on the node that was approved to make it, and a drain keeps an approved placement.
	if r.project.Placement.IsZero() || r.carried.placement.IsZero() ||
		rev.Kind == revision.Stop || rev.Plan.Saved != nil || r.intent.GetDrain() != nil {
		return nil, nil
	}
	var ranBefore []string
	if r.intent.GetRollback() {
		earlier, err := r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
		if err != nil {
			return nil, err
		}
		ranBefore = earlier.Chosen.Names(revision.ActionApply)
	}
	own := placing{
		project: r.project.Name, pool: rev.Pool, rule: r.project.Placement, leaderNode: r.view.Leader.Node,
		stateful: rev.Stateful && rev.Kind != revision.Job, nodes: r.nodes,
	}
	widening := own.widenedBy(rev.Placement, rev.Chosen.Names(rev.Kind.Action()), ranBefore)
	isInherited := r.intent.GetRollback() || sameJSON(rev.Placement, r.project.CarriedPlacement)
	if widening == nil || !isInherited {
		return widening, nil
	}
	if allowed, err := r.store.Read().AdminHasPlaced(ctx, r.project.ID, rev.Placement); err != nil || allowed {
		return nil, err
	}
	return widening, nil
}

// widenedBy compares another rule, and the nodes that it chose, with this placing's rule. It lets through the nodes
// that have a stateful project, since every rule keeps those, and the ones that a rollback goes back to.
func (p placing) widenedBy(other revision.Placement, chosen, ranBefore []string) *deployv1.Widening {
	homes := names(p.where(func(c candidate) bool { return p.stateful && c.home && len(p.rule.Nodes) == 0 }))
	allowed := setOf(slices.Concat(p.allowedNodes(), homes, ranBefore))
	w := &deployv1.Widening{
		Nodes: slices.DeleteFunc(slices.Clone(chosen), func(name string) bool { return allowed[name] }),
	}

	most := p.rule.Replicas
	if p.rule.Any {
		most = 1
	}
	if most > 0 && !other.Any && len(chosen) > max(most, len(homes), len(ranBefore)) {
		w.MostNodes = int32(most)
	}
	if other.Follow {
		byLabels := len(p.rule.Nodes) == 0 && !p.rule.Leader
		fewEnough := most == 0 || (other.Replicas > 0 && other.Replicas <= most)
		w.Follows = !byLabels || !fewEnough || !p.rule.Matches(other.Labels)
	}
	if len(w.GetNodes()) == 0 && w.GetMostNodes() == 0 && !w.GetFollows() {
		return nil
	}
	return w
}

// allowedNodes names every node that the rule could choose.
func (p placing) allowedNodes() []string {
	switch {
	case p.rule.Leader:
		return []string{p.leaderNode}
	case len(p.rule.Nodes) > 0:
		return p.rule.Nodes
	}
	return names(p.where(func(c candidate) bool { return p.rule.Matches(c.labels) }))
}
