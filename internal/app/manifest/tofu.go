package manifest

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// tofu makes the plan one of the two jobs of a tofu task. What follows that task waits for the one that applies.
func (l *loader) tofu(tasks, stop []entry) error {
	isTofu := func(e entry) bool { return e.Kind == plan.TofuKind }
	plan, at := &l.app.Plan, slices.IndexFunc(tasks, isTofu)
	if i := slices.IndexFunc(stop, isTofu); i >= 0 {
		return stop[i].At.Errorf("a tofu task cannot be under stop").WithHint("To take down what it made, give it destroy: true, and prepare that.")
	}
	if at < 0 && l.Saved != nil {
		return fault.New(fault.InvalidApp, "the app has no tofu task to apply the saved plan")
	}
	if at < 0 {
		return nil
	}
	if i := slices.IndexFunc(tasks[at+1:], isTofu); i >= 0 || tasks[at].ForEach != nil {
		return tasks[at+1+i].At.Errorf("an app has one tofu task, with no for_each: make a project for each root module")
	}
	if len(plan.Stop)+len(plan.Phases()) > 0 {
		return tasks[at].At.Errorf("an app with a tofu task runs as a job, which has no stop, before, drain, health or undrain")
	}
	if len(plan.Runbooks) > 0 {
		return tasks[at].At.Errorf("an app with a tofu task runs as a job, and is installed nowhere, so it can have no runbooks")
	}
	// Policies and clouds trust the phase "plan", so a job that has it must really plan.
	if tasks[at].When != "" || tasks[at].IgnoreErrors {
		return tasks[at].At.Errorf("a tofu task cannot have when or ignore_errors: its job is there to plan")
	}
	if plan.Tasks[at].LeftOut {
		return tasks[at].At.Errorf("the tags leave out the tofu task, and its job is there to plan")
	}
	if isTrue(tasks[at].Params.Get("sandbox")) && tasks[at].Params.Get("network") == nil {
		l.warn(warning.NoNetwork, "", "The tofu task has a sandbox with no network, so it can reach no backend. Add network: true.")
	}
	plan.Saved = l.Saved
	for i := at + 1; i < len(tasks) && l.Saved == nil; i++ {
		plan.Tasks[i].LeftOut = true
	}
	return nil
}

func isTrue(n *yamlfile.Node) (truth bool) {
	return n != nil && yamlfile.Decoder{}.Decode(n, &truth) == nil && truth
}
