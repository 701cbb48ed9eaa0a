package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func mark(run id.Run, taskID string) string { return string(run) + "/" + taskID }

// execute carries the run on from wherever its journal ends. It returns nil if the agent stops first.
func (r *run) execute(ctx context.Context) *outcome {
	defer r.letGo()
	tasks := r.revision.TasksFor(r.target.Action)
	done := len(r.journal.results)
	if r.journal.inHand != "" && (done >= len(tasks) || !tasks[done].Repeatable()) {
		return &outcome{deployv1.RunState_RUN_STATE_LOST,
			fmt.Sprintf("the agent stopped during task %s, and cannot tell how far the command got", r.journal.inHand)}
	}
	var err error
	if done == 0 || done < len(tasks) {
		err = r.perform(ctx, tasks[done:])
	}
	switch {
	case err == nil:
		return &outcome{deployv1.RunState_RUN_STATE_SUCCEEDED, tally(r.journal.results)}
	case errors.Is(err, errAgentStopping):
		return nil
	case errors.Is(err, errCanceled), errors.Is(err, errSuperseded), errors.Is(err, errNotGranted):
		return &outcome{deployv1.RunState_RUN_STATE_CANCELED, err.Error()}
	}
	return &outcome{deployv1.RunState_RUN_STATE_FAILED, err.Error()}
}

func (r *run) perform(ctx context.Context, tasks []task.Task) error {
	// A stopping agent lets a task finish, and drops all else at once.
	droppable, drop := context.WithCancelCause(ctx)
	defer drop(nil)
	defer context.AfterFunc(r.stopping, func() { drop(errAgentStopping) })()

	if err := r.awaitStart(droppable); err != nil {
		return err
	}
	limit := time.Duration(r.revision.Plan.Rollout.Timeout)
	deadline := time.AfterFunc(limit, func() {
		r.interruptThenKill(errors.New("the run timed out after "+text.Duration(limit)), gracePeriod)
	})
	defer deadline.Stop()
	if err := r.takeOver(droppable); err != nil {
		return err
	}
	r.log.InfoContext(ctx, "run started", "run", r.run, "project", r.project, "action", r.target.Action, "commit", r.revision.Source.Commit)

	if len(r.journal.results) == 0 && r.journal.inHand == "" {
		if err := r.placeRelease(droppable); err != nil {
			return err
		}
	}
	host := r.host()
	for _, t := range tasks {
		if err := context.Cause(ctx); err != nil {
			return err
		} else if r.stopping.Err() != nil {
			return errAgentStopping
		}
		if err := r.runTask(ctx, host, t); err != nil {
			return fmt.Errorf("task %s: %w", t.ID, err)
		}
	}
	return nil
}

func (r *run) host() task.Host {
	rev := r.revision
	stack := rev.Project
	if rev.Org != id.Default {
		stack = rev.Org + "_" + stack
	}
	if r.cfg.SharedEngine {
		stack += "_" + strings.ReplaceAll(r.self.Name, ".", "_")
	}
	return task.Host{
		Scope: expr.Scope{
			Vars: rev.VarsFor(r.target), NodeName: r.target.Name, Labels: r.target.Labels, Facts: gatherFacts(),
			AppDir: filepath.Join(r.dir.checkout(r.project), rev.Source.Path), Commit: rev.Source.Commit,
		},
		Output: r.output, WorkDir: r.dir.work(r.project), StackName: stack, Kill: r.killed,
	}
}

func (r *run) runTask(ctx context.Context, host task.Host, t task.Task) error {
	if err := r.journal.write(event{Began: t.ID}); err != nil {
		return err
	}
	r.output.begin(t.ID)
	host.Mark = mark(r.run, t.ID)
	result, err := t.Run(ctx, &host)
	if err != nil {
		if last := r.output.end("failed: " + err.Error()); last != "" && ctx.Err() == nil {
			return fmt.Errorf("%w: %s", err, last)
		}
		return err
	}
	r.output.end(string(result))
	return r.journal.write(event{Ended: t.ID, Result: result})
}

// tally words the results: "2 changed, 1 unchanged".
func tally(results []task.Result) string {
	counts := map[task.Result]int{}
	for _, result := range results {
		counts[result]++
	}
	var parts []string
	for _, result := range []task.Result{task.Changed, task.Unchanged, task.Skipped} {
		if counts[result] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[result], result))
		}
	}
	if len(parts) == 0 {
		return "no tasks"
	}
	return strings.Join(parts, ", ")
}
