package review

import (
	"slices"
	"sync"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Earlier is a revision that nodes have run, ready to be expanded for them again. A nil one has run nowhere.
type Earlier struct {
	revision      revision.Revision
	app, stopping *task.App
	targets       map[id.Node]revision.Target
}

// NewEarlier takes a revision with its targets and its files.
func NewEarlier(rev revision.Revision, targets revision.Targets, files release.Tree) *Earlier {
	e := &Earlier{revision: rev, app: task.AppOf(rev, files), stopping: task.AppOf(rev, files), targets: map[id.Node]revision.Target{}}
	e.stopping.Stopping = true
	for _, t := range targets.List {
		e.targets[t.ID] = t
	}
	return e
}

// node returns a target as the revision saw it. One that it did not choose has followed, and has no vars.
func (e *Earlier) node(t revision.Target, f facts.Facts) task.Node {
	if then, wasChosen := e.targets[t.ID]; wasChosen {
		return task.NodeOf(e.revision, then, f)
	}
	t.Vars = nil
	return task.NodeOf(e.revision, t, f)
}

// Plan returns the revision's plan, which is empty if there is none.
func (e *Earlier) Plan() plan.Plan {
	if e == nil {
		return plan.Plan{}
	}
	return e.revision.Plan
}

// Applied reports whether the revision applied its tasks to the node.
func (e *Earlier) Applied(node id.Node) bool {
	return e != nil && e.targets[node].Action == revision.ActionApply
}

// ReleaseOn returns the revision's files if it was applied to the node, and otherwise none.
func (e *Earlier) ReleaseOn(node id.Node) release.Release {
	if !e.Applied(node) {
		return release.Release{}
	}
	return e.app.Files.Release
}

// Steps returns a function that finds the revision's steps on a node by key, and expands them when it is first called.
// It finds none if they cannot be expanded, and what replaces them is then shown whole.
func (e *Earlier) Steps(t revision.Target, f facts.Facts) func(key string) (EarlierStep, bool) {
	all := sync.OnceValue(func() map[string]EarlierStep {
		byKey := map[string]EarlierStep{}
		if e.Applied(t.ID) {
			steps, _ := e.app.Expand(slices.Concat(e.app.Plan.Tasks, e.app.Plan.Phases()), e.node(t, f))
			for _, s := range steps {
				byKey[s.Key] = EarlierStep{s, e.app}
			}
		}
		return byKey
	})
	return func(key string) (EarlierStep, bool) {
		s, found := all()[key]
		return s, found && s.Runs()
	}
}

// EarlierStep is a step of an Earlier.
type EarlierStep struct {
	*task.Step
	app *task.App
}

// StopSteps returns all that a node which has the revision installed runs when the app is stopped there.
// With no stop task to run it is not drained either, and there are none.
func (e *Earlier) StopSteps(t revision.Target, f facts.Facts) ([]*task.Step, error) {
	steps, err := e.stopping.Expand(revision.ActionStop.TasksIn(e.stopping.Plan, false), e.node(t, f))
	if !slices.ContainsFunc(steps, func(s *task.Step) bool { return s.Runs() && s.Phase() == "" }) {
		return nil, err
	}
	return steps, err
}

// AddStop adds the StopSteps of a node. They are compared with nothing, as no node has run them before.
func (t *Tasks) AddStop(node string, installed *Earlier, steps []*task.Step) error {
	for _, s := range steps {
		if err := t.Add(StepChange{Node: node, Stop: true, App: installed.stopping, Step: s}); err != nil {
			return err
		}
	}
	return nil
}

// InRunningOrder puts an app's own steps among those of its phases.
func InRunningOrder(steps, phases []*task.Step) []*task.Step {
	first := 0
	for first < len(phases) && (phases[first].Phase() == plan.Before || phases[first].Phase() == plan.Drain) {
		first++
	}
	return slices.Concat(phases[:first], steps, phases[first:])
}

// LeftOut lists the tasks that tags leave out of a plan, those of its actions too.
func LeftOut(plan plan.Plan) []*deployv1.PlannedTask {
	return slices.Concat(leftOut("", slices.Concat(plan.Before, plan.Drain, plan.Tasks, plan.Health, plan.Undrain)), leftOut("(stop) ", plan.Stop))
}

func leftOut(prefix string, tasks []plan.Task) (out []*deployv1.PlannedTask) {
	for _, t := range tasks {
		switch {
		case t.LeftOut && t.Action != nil:
			out = append(out, &deployv1.PlannedTask{Key: prefix + t.ID, Kind: "uses"})
		case t.LeftOut:
			out = append(out, &deployv1.PlannedTask{Key: prefix + t.ID, Kind: string(t.Kind)})
		case t.Action != nil:
			out = append(out, leftOut(prefix+t.ID+"/", t.Action.Tasks)...)
		}
	}
	return out
}
