package manifest

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/task"
)

// tofu makes the plan one of the two jobs of a tofu task. What follows that task waits for the one that applies.
func (l *loader) tofu(tasks, stop []entry) error {
	isTofu := func(e entry) bool { return e.Kind == task.TofuKind }
	plan, at := &l.app.Plan, slices.IndexFunc(tasks, isTofu)
	if i := slices.IndexFunc(stop, isTofu); i >= 0 {
		return stop[i].At.Errorf("a tofu task cannot be under stop").WithHint("To take down what it made, give it destroy: true, and prepare that.")
	} else if at < 0 && l.Saved != nil {
		return fault.New(fault.InvalidApp, "the app has no tofu task to apply the saved plan")
	} else if at < 0 {
		return nil
	}
	if i := slices.IndexFunc(tasks[at+1:], isTofu); i >= 0 || tasks[at].ForEach != nil {
		return tasks[at+1+i].At.Errorf("an app has one tofu task, with no for_each: make a project for each root module")
	}
	if len(plan.Stop)+len(plan.Phases()) > 0 {
		return tasks[at].At.Errorf("an app with a tofu task runs as a job, which has no stop, before, drain, health or undrain")
	}
	plan.Saved = l.Saved
	for i := at + 1; i < len(tasks) && l.Saved == nil; i++ {
		plan.Tasks[i].LeftOut = true
	}
	return nil
}
