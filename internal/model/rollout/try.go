package rollout

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Try is what a dispatch or a retry is planned from.
type Try struct {
	Proposal id.Proposal
	Revision revision.Revision
	Chosen   revision.Targets
	Nodes    map[id.Node]Presence
	// Retry is nil for a dispatch.
	Retry *Remaining
	// Turnstile is zero unless the proposal is in a train.
	Turnstile Turnstile
}

// Presence is what decides a node's place in the waves.
type Presence struct {
	Name                        string
	Labels                      map[string]string
	Connected, Cordoned, DryRun bool
	// Unwell is set if the app is unhealthy or drained there. Only a restart asks.
	Unwell bool
}

// Plan returns the work of every chosen node or, for a retry, of those that are still owed it.
func (t Try) Plan() (Plan, error) {
	all, err := t.assignments()
	if err != nil {
		return Plan{}, err
	}
	if t.isForAnyNode() {
		for _, a := range all {
			all[0].candidates = append(all[0].candidates, string(a.NodeID))
		}
		return Plan{Assignments: all[:1]}, nil
	}
	for i, a := range all {
		n := t.Nodes[a.NodeID]
		all[i].group, all[i].offline = n.Labels[t.Revision.Plan.Rollout.Spread], !n.Connected
		all[i].late = !n.Connected || n.Cordoned || n.DryRun || t.Turnstile.holds(a.NodeID)
		// A restart leaves the nodes that still serve for later.
		all[i].broken = a.broken || (a.Action == revision.ActionRestart && n.Unwell)
	}
	slices.SortStableFunc(all, func(a, b Assignment) int {
		return strings.Compare(t.Nodes[a.NodeID].Name, t.Nodes[b.NodeID].Name)
	})
	hasBefore := slices.ContainsFunc(t.Revision.Plan.Before, func(task plan.Task) bool { return !task.LeftOut })
	return Plan{Assignments: all, before: hasBefore && (t.Retry == nil || !t.Retry.BeforeDone)}, nil
}

func (t Try) isForAnyNode() bool { return t.Revision.Kind == revision.Job && t.Revision.Placement.Any }

func (t Try) assignments() (all []Assignment, err error) {
	if t.Retry != nil && !t.isForAnyNode() {
		for _, r := range t.Retry.Owed {
			all = append(all, Assignment{Work: r.Work, broken: r.StartedAt != nil && r.State != RunSucceeded})
		}
		return all, nil
	}
	effect, err := t.Revision.Effects()
	if err != nil {
		return nil, err
	}
	for _, target := range t.Chosen.List {
		work := Work{NodeID: target.ID, ProposalID: t.Proposal, Action: target.Action, Effect: effect(target)}
		all = append(all, Assignment{Work: work})
	}
	return all, nil
}
