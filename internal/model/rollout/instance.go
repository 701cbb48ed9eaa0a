package rollout

import (
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// A node that drifts again after RepairLimit repairs within RepairWindow is not repaired again.
const (
	RepairLimit  = 3
	RepairWindow = 24 * time.Hour
)

// Instance is the desired run of one project on one node.
type Instance struct {
	Project int64
	Run     id.Run
	Action  revision.Action
	// Cause is that of the run's rollout. OwnProposal is set if that rollout is for the proposal that the run carries.
	Cause       policy.Cause
	OwnProposal bool
	Carried     Carried
	Drifted     bool
}

// Past is what a desired run alone does not tell. Each part takes a reading of history, so it is loaded only
// for the instances that need it.
type Past struct {
	// RolledBack is set if the carried proposal has had a rollback since the run. See NeedsRollbacks.
	RolledBack bool
	// LastTurn is nil if the node had no turn before the run. See NeedsLastTurn.
	LastTurn *Turn
	// LastWhole is nil if the node had no part in a deploy of all tasks.
	// DeployedWhole is set if such a deploy of the project has ever succeeded. See NeedsWholeDeploys.
	LastWhole     *WholeDeploy
	DeployedWhole bool
	// Repairs counts those of the carried proposal that succeeded on the node within RepairWindow. See Drifted.
	Repairs int
}

// Turn is what a node was asked to do for a proposal that succeeded, whether or not the node did it.
type Turn struct {
	Action       revision.Action
	DispatchedAt time.Time
}

// WholeDeploy is a node's part in a proposal whose tags left no task out.
type WholeDeploy struct {
	Action            revision.Action
	Succeeded, Undone bool
}

// NeedsRollbacks reports whether the node may run what a rollback should have taken away.
func (i Instance) NeedsRollbacks() bool {
	return i.Action == revision.ActionApply && !i.Carried.Succeeded
}

// NeedsLastTurn reports whether the run may have taken its node back. A try only goes forward, and so does a
// catch-up to its own proposal.
func (i Instance) NeedsLastTurn() bool {
	catchesUp := i.Cause == policy.CatchUp && i.OwnProposal
	return !i.Cause.IsTry() && !catchesUp
}

// NeedsWholeDeploys reports whether the run relies on an earlier one for the tasks that its tags left out.
func (i Instance) NeedsWholeDeploys() bool {
	return i.Action == revision.ActionApply && i.Carried.Partial
}

// NeedsPast reports whether IsOutdated can depend on the past at all.
func (i Instance) NeedsPast() bool {
	return i.NeedsRollbacks() || i.NeedsLastTurn() || i.NeedsWholeDeploys()
}

// IsOutdated reports whether the node is not as the project should be, even if its run succeeded.
func (i Instance) IsOutdated(p Past) bool {
	missedRollback := i.NeedsRollbacks() && p.RolledBack
	wentBack := i.NeedsLastTurn() && p.LastTurn != nil && i.isLessThan(*p.LastTurn)
	lacksTasks := i.NeedsWholeDeploys() && p.lacksWholeDeploy()
	return missedRollback || wentBack || lacksTasks
}

// HitRepairLimit reports whether the node's repairs do not last.
func (i Instance) HitRepairLimit(p Past) bool { return i.Drifted && p.Repairs >= RepairLimit }

func (i Instance) isLessThan(t Turn) bool {
	if i.Action != t.Action {
		return true
	}
	carried := i.Carried.DispatchedAt
	return t.Action == revision.ActionApply && !carried.IsZero() && t.DispatchedAt.After(carried)
}

// lacksWholeDeploy reports whether the last deploy of all tasks missed the node, or was undone on it.
func (p Past) lacksWholeDeploy() bool {
	last := p.LastWhole
	if last == nil {
		return p.DeployedWhole
	}
	return last.Action != revision.ActionApply || !last.Succeeded || last.Undone
}
