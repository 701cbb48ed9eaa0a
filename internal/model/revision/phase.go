package revision

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// TasksIn returns those of a plan's tasks that a run with this action has.
// For a runbook and a restart, see task.App.TasksOf.
func (a Action) TasksIn(plan plan.Plan, dryRun bool) []plan.Task {
	switch {
	case a == ActionBefore:
		return plan.Before
	case a == ActionStop && dryRun:
		return plan.Stop
	case a == ActionStop:
		return slices.Concat(plan.Drain, plan.Stop, plan.Undrain)
	case a == ActionUndo:
		return slices.Concat(plan.Drain, plan.Health, plan.Undrain)
	case a == ActionApply && !dryRun:
		return slices.Concat(plan.Drain, plan.Tasks, plan.Health, plan.Undrain)
	default:
		return plan.Tasks
	}
}

// Phase is what a run does, as ID tokens and policy rules have it: its action, except that the two jobs of a tofu task are plan and apply.
type Phase string

// PhasePlan only saves a plan.
const PhasePlan Phase = "plan"

// Phase returns that of a run with this action.
func (r Revision) Phase(a Action) Phase {
	switch {
	case a != ActionJob || !r.Plan.HasTofu():
		return Phase(a)
	case r.Plan.Saved == nil:
		return PhasePlan
	}
	return Phase(ActionApply)
}
