package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// upkeepBackoff is how long a node is left alone after a catch-up or a repair has not succeeded on it.
const upkeepBackoff = 5 * time.Minute

// maxUnlisted is how many downloads the summary of a catch-up names.
const maxUnlisted = 100

// Upkeep is a catch-up or a repair: a rollout that keeps a project's nodes as they were approved to be.
type Upkeep struct {
	Project     int64
	Proposal    id.Proposal
	Cause       policy.Cause
	Assignments []Assignment
	// Unlisted is what the nodes that follow download, and the proposal does not list.
	Unlisted revision.Artifacts
}

// Pace returns the upkeep's pace, given its proposal's revision and whether that proposal has succeeded.
func (u Upkeep) Pace(rev revision.Revision, chosen revision.Targets, succeeded bool) plan.Pace {
	pace := PaceOf(rev, chosen, u.Cause)
	// A node that is still to go back has nowhere else to go if that fails.
	if !succeeded {
		pace.OnFailure = plan.Halt
	}
	return pace
}

// Summary says why it starts.
func (u Upkeep) Summary() string {
	if u.Cause == policy.Repair {
		return text.Count(len(u.Assignments), "node") + " to repair"
	}
	summary := text.Count(len(u.Assignments), "node") + " to catch up"
	if len(u.Unlisted) == 0 {
		return summary
	}
	var named []string
	for _, a := range u.Unlisted[:min(len(u.Unlisted), maxUnlisted)] {
		named = append(named, strings.TrimSpace(a.Name+" "+string(a.Digest)))
	}
	if more := len(u.Unlisted) - maxUnlisted; more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return summary + ", with downloads that the proposal does not list: " + strings.Join(named, ", ")
}

// Backlog is the unsettled nodes of a project that has no active rollout.
type Backlog struct {
	Project int64
	Now     time.Time
	// InDoubt is set if a restored database cannot tell what the project's nodes ran.
	InDoubt      bool
	RepairsDrift bool
	// Nodes are in the order of their names.
	Nodes []Unsettled
	// Others takes a reading of all the project's nodes. It matters only if NeedsOthers.
	Others Others
}

// Unsettled is a reachable node whose desired run was skipped, has drifted, or was reverted.
type Unsettled struct {
	Run Run
	// Rollout is the run's own.
	Rollout Origin
	// Carried is the proposal whose revision the run carries.
	Carried Carried
	Report  Report
	// Suspended is set while `node-agent hold` keeps repairs off the node.
	Suspended bool
	// Outdated is set if the run is not what the project should run, even where it succeeded.
	Outdated bool
	// RepairLimitHit is set if its repairs do not last.
	RepairLimitHit bool
	// UpkeepFailedAt is when a catch-up or a repair last ended on the node without success.
	// Those from before the node last began or ended a hold do not count, as it may have refused them for that.
	UpkeepFailedAt time.Time
	Train          TrainPlace
}

// Origin is the rollout that made a run desired.
type Origin struct {
	Proposal id.Proposal
	Cause    policy.Cause
	State    State
}

// Carried is the proposal that a run carries.
type Carried struct {
	// Dispatched is unset if a recovery took it on a node's word, and it never passed the gate.
	Dispatched   bool
	DispatchedAt time.Time
	Succeeded    bool
	// Partial is set if its tags left tasks out.
	Partial bool
}

// Report is what a node says that it has of the project. It is zero if the node says nothing.
type Report struct {
	Phase       status.Phase
	InstalledAt time.Time
	// DispatchedAt is when the revision that it names was dispatched, if the database knows that revision.
	DispatchedAt                     time.Time
	UnknownDigest, UnknownGeneration bool
}

// NeedsPast reports whether Outdated and RepairLimitHit matter. They say nothing of a run that was skipped.
func (u Unsettled) NeedsPast() bool { return u.Run.State != RunSkipped || u.Run.Reverted }

// NeedsOthers reports whether any node is owed something, unless the project's other nodes keep it waiting.
func (b Backlog) NeedsOthers() bool { return slices.ContainsFunc(b.Nodes, b.isDue) }

// Owed returns the nodes that are owed a catch-up or a repair now.
func (b Backlog) Owed() []Unsettled {
	return where(b.Nodes, func(u Unsettled) bool { return b.isDue(u) && !b.Others.keepWaiting(u.Run) })
}

// Next returns the upkeep that the first connected node is owed, for all connected nodes that are owed the same.
// The rest have their turn once that has ended.
func (b Backlog) Next(connected func(id.Node) bool) (next Upkeep, found bool) {
	for _, u := range b.Owed() {
		if !connected(u.Run.NodeID) {
			continue
		}
		proposal, cause := u.remedy()
		if !found {
			next, found = Upkeep{Project: b.Project, Proposal: proposal, Cause: cause}, true
		}
		if next.Proposal == proposal && next.Cause == cause {
			next.Assignments = append(next.Assignments, Assignment{Work: u.Run.Work})
		}
	}
	return next, found
}

func (u Unsettled) remedy() (id.Proposal, policy.Cause) {
	switch {
	case u.Run.Reverted:
		return u.Run.ProposalID, policy.CatchUp
	case u.Run.State == RunSkipped:
		return u.Rollout.Proposal, policy.CatchUp
	}
	return u.Run.ProposalID, policy.Repair
}

// isDue judges a node by its own facts.
func (b Backlog) isDue(u Unsettled) bool {
	node := u.Run.Node
	outOfService := (node.Cordoned || node.OtherPool) && u.Run.Action != revision.ActionStop
	// A new link ends the wait, since what was wrong may have been mended.
	backsOff := u.UpkeepFailedAt.After(node.LinkedAt) && b.Now.Sub(u.UpkeepFailedAt) < upkeepBackoff
	switch {
	case b.InDoubt, !u.Carried.Dispatched, outOfService, backsOff, u.mayBeAhead():
		return false
	case u.Train.mustWait() && (u.Run.Reverted || u.Run.State == RunSkipped):
		return false
	case u.Run.Reverted:
		// Part of a deploy cannot bring back a node that has lost the rest.
		return u.Carried.Succeeded && !u.Carried.Partial && !u.Outdated && !u.Suspended
	case u.Run.State != RunSkipped:
		return b.RepairsDrift && !u.Suspended && !u.Outdated && !u.RepairLimitHit
	case u.Rollout.Cause.IsTry():
		return u.Rollout.State == Succeeded
	}
	return u.Rollout.State == Succeeded || u.Rollout.State == Failed
}

// mayBeAhead reports whether the node may have something later than its run would bring. What the database
// does not know of may be later than all that it knows, unless it was installed before this was dispatched.
func (u Unsettled) mayBeAhead() bool {
	r, dispatched := u.Report, u.Carried.DispatchedAt
	installed := r.Phase == status.Applied || r.Phase == status.Unfinished
	return r.UnknownGeneration ||
		(r.UnknownDigest && installed && !r.InstalledAt.Before(dispatched)) ||
		(u.Run.Reverted && r.DispatchedAt.After(dispatched))
}

func (o Others) keepWaiting(r Run) bool {
	stop := r.Action == revision.ActionStop
	deferredStop := stop && r.State == RunSkipped && r.DueAt == nil
	return (o.Halted && !stop) || (r.Reverted && !o.Standing) || (deferredStop && o.Unreplaced)
}
