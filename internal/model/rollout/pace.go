package rollout

import (
	"cmp"

	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

const unlimited = 1 << 30

// PaceOf works out a revision's settings for a rollout with this cause.
func PaceOf(rev revision.Revision, chosen revision.Targets, cause policy.Cause) plan.Pace {
	all := len(chosen.List)
	pace := rev.Plan.Rollout.For(cmp.Or(len(chosen.Names(rev.Kind.Action())), all))

	switch {
	case rev.Kind == revision.Check:
		return plan.Pace{
			Batch: all, MaxFailures: unlimited, MaxOffline: unlimited, OnFailure: plan.Halt, Limit: pace.Limit,
		}
	case rev.Kind.IsOperation():
		// Nobody may be there to resume it, and nothing catches up with it or undoes it.
		return plan.Pace{Canary: pace.Canary, Batch: pace.Batch, MaxOffline: unlimited, OnFailure: plan.Halt, Limit: pace.Limit}
	case cause == policy.CatchUp && pace.OnFailure == plan.RollBack && rev.Kind == revision.Apply:
		return unattended(pace, plan.RollBack)
	case !cause.IsTry():
		return unattended(pace, plan.Halt)
	case rev.Kind == revision.Job:
		pace.MaxOffline = unlimited // nothing catches up with a job, so the verdict counts each
	case rev.Kind == revision.Stop:
		pace.Canary, pace.PauseAfterCanary = 0, false
	}
	if rev.Kind != revision.Apply && pace.OnFailure == plan.RollBack {
		pace.OnFailure = plan.Halt
	}
	return pace
}

// RollbackPace returns the pace of the rollout that undoes this one.
func (r Rollout) RollbackPace() plan.Pace { return unattended(r.Pace, plan.Halt) }

// unattended is the pace of a rollout that the leader starts by itself: no canary, no pause, and no wait for a node.
func unattended(of plan.Pace, onFailure plan.OnFailure) plan.Pace {
	return plan.Pace{Batch: of.Batch, MaxOffline: unlimited, OnFailure: onFailure, Limit: of.Limit}
}
