package rollout

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Others is what the rest of a project's nodes mean for those that are owed an upkeep.
type Others struct {
	// Halted is set while a node is broken by a rollout that the leader started by itself.
	Halted bool
	// Standing is set if the last proposal that succeeded is still what the project should run.
	Standing bool
	// Unreplaced is set while a node that should have the app lacks it.
	Unreplaced bool
}

// Outcome is what has come of a node's desired run, and how that node is now.
type Outcome struct {
	Cause          policy.Cause
	Action         revision.Action
	Started, Ended bool
	// Succeeded, Untouched and DryRun are as the node reported.
	Succeeded, Untouched, DryRun   bool
	Removed, Unreachable, Cordoned bool
}

// OthersOf judges a project. The outcomes need not include runs that succeeded and did more than check.
func OthersOf(last LastSuccess, outcomes []Outcome) Others {
	return Others{
		Halted:     slices.ContainsFunc(outcomes, Outcome.Halts),
		Standing:   last.Stands(),
		Unreplaced: slices.ContainsFunc(outcomes, Outcome.lacksApp),
	}
}

// Halts reports whether the leader changed the node by itself and left it broken, so that the next node may fare
// no better. A node that is out of service halts nothing.
func (o Outcome) Halts() bool {
	changed := o.Action == revision.ActionApply && o.Started && o.Ended && !o.Untouched && !o.DryRun
	inService := !o.Removed && !o.Unreachable && !o.Cordoned
	return !o.Cause.IsTry() && changed && !o.Succeeded && inService
}

func (o Outcome) lacksApp() bool {
	return o.Action == revision.ActionApply && !o.Removed && (!o.Succeeded || o.DryRun)
}
