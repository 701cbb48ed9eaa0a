package task

import (
	"errors"
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Operate readies an installed app for a runbook or a restart. It refuses what the app's own plan does not provide for.
func (a *App) Operate(action revision.Action, op *revision.Operation) error {
	if op == nil || !action.IsOperation() {
		return errors.New("the revision names no operation")
	}
	a.operation = *op
	if action == revision.ActionRestart {
		return a.Plan.CheckRestart(op.Service)
	}
	book, err := a.Plan.Runbook(op.Runbook)
	if err != nil {
		return err
	}
	a.Inputs, err = book.Values(op.Inputs)
	return err
}

// IsIdle reports whether a runbook for one node has no step to take on the node that these are for.
func IsIdle(book plan.Runbook, steps []*Step) bool {
	return book.Nodes != plan.AllNodes && !slices.ContainsFunc(steps, (*Step).Runs)
}

// RefuseIdleRunbook keeps a run that has done nothing from passing for a backup. No other node will do its work.
func (a *App) RefuseIdleRunbook(steps []*Step) error {
	if !IsIdle(a.Plan.Runbooks[a.operation.Runbook], steps) {
		return nil
	}
	return errors.New("every task of the runbook is skipped on this node, and it runs on no other: " +
		"name another with --node, or give it nodes: all so that when picks the nodes")
}

// TasksOf returns the tasks that a run with this action has. The steps of a restart are those that ForRestart makes of them.
func (a *App) TasksOf(action revision.Action, dryRun bool) []plan.Task {
	switch action {
	case revision.ActionRunbook:
		return a.Plan.Runbooks[a.operation.Runbook].Tasks
	case revision.ActionRestart:
		p := a.Plan
		p.Tasks = withNoneLeftOut(p.Tasks)
		return revision.ActionApply.TasksIn(p, dryRun)
	}
	return action.TasksIn(a.Plan, dryRun)
}

// withNoneLeftOut is needed since what the tags of the last deploy passed over is still the app's, and running.
func withNoneLeftOut(tasks []plan.Task) []plan.Task {
	tasks = slices.Clone(tasks)
	for i, t := range tasks {
		if tasks[i].LeftOut = false; t.Action != nil {
			action := *t.Action
			action.Tasks = withNoneLeftOut(action.Tasks)
			tasks[i].Action = &action
		}
	}
	return tasks
}

// CheckRunbook returns a runbook's steps on a node, with its inputs as expressions. It refuses one that could
// not run with its defaults, or beside own, which are the app's steps there.
func (a *App) CheckRunbook(name string, n Node, own []*Step) ([]*Step, error) {
	book := a.Plan.Runbooks[name]
	steps, err := a.Expand(book.Tasks, n)
	if err != nil {
		return nil, err
	}
	forms := [][]*Step{steps}
	if defaults, err := book.Values(nil); err == nil && len(defaults) > 0 {
		withDefaults := *a
		withDefaults.Inputs = defaults
		byDefault, err := withDefaults.Expand(book.Tasks, n)
		if err != nil {
			return nil, err
		}
		forms = append(forms, byDefault)
	}
	for _, form := range forms {
		if err := RefuseUnknownServices(form, a.Plan.Runs()); err != nil {
			return nil, err
		}
		if err := a.RefuseOverwrites(form, own, ""); err != nil {
			return nil, err
		}
	}
	return steps, nil
}
