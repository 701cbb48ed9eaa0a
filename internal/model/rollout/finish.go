package rollout

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// RollbackToFinish returns the rollback of a failed proposal's latest try, once that rollback has ended.
// It is given the proposal's tries and rollbacks, oldest first.
func RollbackToFinish(tries []Rollout, succeeded bool) (Rollout, error) {
	switch last := tries[len(tries)-1]; {
	case succeeded:
		return last, fault.New(fault.NothingToFinish, "%s has succeeded, so it is what its nodes should run", last.ProposalID).
			WithHint("To bring it to the nodes that lack it, run: deployctl retry %s", last.ProposalID)
	case last.Cause != policy.Rollback:
		return last, fault.New(fault.NothingToFinish, "no automatic rollback has followed the latest try of %s", last.ProposalID).
			WithHint("To propose an earlier deploy, run: deployctl rollback PROJECT")
	case !last.State.IsFinal():
		return last, fault.New(fault.RolloutInProgress, "the rollback of %s has not ended", last.ProposalID).
			WithHint("See where it stands with: deployctl show %s", last.ProposalID)
	default:
		return last, nil
	}
}

// WayBack is what has come of a rollback that has ended.
type WayBack struct {
	// Failed is the proposal that it was to take off the nodes.
	Failed id.Proposal
	// Runs are the rollback's own, with their nodes, in the order of their waves.
	Runs []Run
	// Since has each node's latest success in that rollback or after it, such as in a catch-up.
	Since []Run
}

// Owed returns the runs of the nodes that have not got back.
func (w WayBack) Owed() []Run {
	isBack := make(map[id.Node]bool, len(w.Since))
	for _, r := range w.Since {
		isBack[r.NodeID] = r.Undo || r.ProposalID != w.Failed
	}
	return where(w.Runs, func(r Run) bool { return !isBack[r.NodeID] && !r.Node.Removed })
}

// Check refuses to finish a rollback if no node could go back now.
func (w WayBack) Check() error {
	owed := w.Owed()
	if len(owed) == 0 {
		return fault.New(fault.NothingToFinish, "every node has gone back from %s", w.Failed)
	}
	canRun := func(r Run) bool {
		r.State = RunQueued
		return r.absence() == present
	}
	if slices.ContainsFunc(owed, canRun) {
		return nil
	}
	return fault.New(fault.NodesAway, "every node that has yet to go back is unreachable, cordoned or in another pool: %s",
		text.List(NodeNames(owed))).WithHint("See why with: deployctl nodes")
}

// Plan gives each node that is owed the very work that it had. A node that the rollback itself broke does not count as
// broken anyway: if it fails again, the rollback stops again, before it does the same to the nodes that still serve.
func (w WayBack) Plan() (plan Plan) {
	for _, r := range w.Owed() {
		plan.Assignments = append(plan.Assignments, Assignment{Work: r.Work, broken: r.Broken})
	}
	return plan
}
