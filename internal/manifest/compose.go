package manifest

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/compose"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/task"
)

// compose completes the app's compose tasks. An app with no tasks gets one if it has a Compose
// file, and stopping an app that has a stack takes the stack down.
func (l *loader) compose(ctx context.Context, tasks, stop []entry) (allTasks, allStop []entry, err error) {
	implied := len(tasks) == 0
	if implied {
		tasks = []entry{{Task: task.Task{ID: "compose", Kind: "compose", Spec: &task.Compose{}}}}
	}
	var up *entry
	for i, e := range slices.Concat(tasks, stop) {
		spec, ok := e.Spec.(*task.Compose)
		switch {
		case !ok:
		case spec.Stopped:
			spec.Stack.Name = l.StackName
		case i >= len(tasks):
			return nil, nil, e.node.Errorf("a compose task under stop needs stopped: true")
		case up != nil:
			return nil, nil, e.node.Errorf("an app has one Compose stack: list all its files in one compose task")
		default:
			up = &e
		}
	}
	if up == nil {
		return tasks, stop, nil
	}

	spec, _ := up.Spec.(*task.Compose)
	loaded, err := compose.Load(ctx, compose.Input{
		Draft: l.Draft, Name: l.StackName, Vars: l.checker.Vars.Plain(), Files: spec.Files, Profiles: spec.Profiles, OneShot: spec.OneShot,
	})
	switch {
	case err != nil:
		return nil, nil, err
	case loaded == nil && implied:
		return nil, nil, l.nothingToDeploy()
	case loaded == nil:
		return nil, nil, fault.New(fault.InvalidApp, "%s has a compose task, and %s has no Compose file", l.manifest, l.folder())
	}
	spec.Files, spec.Profiles, spec.Stack = loaded.Files, loaded.Profiles, loaded.Stack
	l.app.Images, l.app.Stateful, l.app.Warnings = loaded.Images, loaded.Stateful, loaded.Warnings

	if !slices.ContainsFunc(stop, func(e entry) bool { return e.Kind == "compose" }) {
		down := &task.Compose{Stopped: true}
		down.Stack.Name = l.StackName
		stop = append(stop, entry{Task: task.Task{ID: "compose#stop", When: up.When, Kind: "compose", Spec: down}})
	}
	return tasks, stop, nil
}
