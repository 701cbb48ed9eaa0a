package review

import (
	"cmp"

	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// AddRunbookRun adds what a node runs for a runbook of the revision that it has installed, with the inputs filled in.
// It returns the steps for the review's table.
func (t *Tasks) AddRunbookRun(
	installed *Earlier, op *revision.Operation, target revision.Target, f facts.Facts,
) (planned []*deployv1.PlannedTask, err error) {
	app := task.AppOf(installed.revision, installed.app.Files)
	if err := app.Operate(revision.ActionRunbook, op); err != nil {
		return nil, err
	}
	steps, err := app.Expand(app.TasksOf(revision.ActionRunbook, false), installed.node(target, f))
	if err != nil {
		return nil, err
	}
	for _, s := range steps {
		if err := t.Add(StepChange{Node: target.Name, App: app, Step: s}); err != nil {
			return nil, err
		}
		planned = append(planned, &deployv1.PlannedTask{Key: s.Key, Kind: string(s.Kind), Summary: cmp.Or(s.Status.Words(), s.Summary)})
	}
	return planned, nil
}
