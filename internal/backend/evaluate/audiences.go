package evaluate

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/worker"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

var listAudiences = worker.Method[audiencesRequest, []string]{Name: "audiences"}

type audiencesRequest struct {
	Revision revision.Revision
	Files    release.Release
	Target   revision.Target
	Action   revision.Action
	// Operation is set for a runbook or a restart, and Revision is then the installed one.
	Operation *revision.Operation
}

// Audiences returns those of the ID tokens that a run's tasks ask for. It expands them without facts, and what is
// hidden then stands as its expression.
func (s *Session) Audiences(
	ctx context.Context, rev revision.Revision, files release.Tree, target revision.Target, action revision.Action,
	op *revision.Operation,
) ([]string, error) {
	lent := newLender()
	defer lent.close()
	req := audiencesRequest{rev, lent.lend(files), target, action, op}
	return call(ctx, s, listAudiences, subject{rev.Source.Path, 1, req}, req, lent.handler())
}

func audiences(_ context.Context, req audiencesRequest) (named []string, err error) {
	rev := req.Revision
	app := task.AppOf(rev, borrowed(req.Files))
	app.Stopping, app.Reading = req.Action == revision.ActionStop, worker.At
	if req.Action.IsOperation() {
		if err := app.Operate(req.Action, req.Operation); err != nil {
			return nil, err
		}
	}
	steps, err := app.Expand(app.TasksOf(req.Action, false), task.NodeOf(rev, req.Target, nil))
	if err == nil && req.Action == revision.ActionRestart {
		steps, err = app.ForRestart(steps)
	}
	for _, step := range steps {
		if step.Runs() {
			named = append(named, step.Audiences()...)
		}
	}
	return named, err
}
