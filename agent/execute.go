package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/stack"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func mark(run id.Run, taskID string) string { return string(run) + "/" + taskID }

// execute carries the run on from wherever its journal ends. It returns nil if the agent stops first.
func (r *run) execute(ctx context.Context) *outcome {
	defer r.letGo()
	var err error
	r.acting = r.order
	tasks := r.revision.Plan.Tasks
	if r.target.Action == revision.ActionStop {
		r.acting, err = r.installed()
		tasks = r.acting.revision.Plan.Stop
	}
	done := min(len(r.journal.results), len(tasks))
	if r.journal.inHand != "" && (done == len(tasks) || !tasks[done].Repeatable()) {
		return &outcome{deployv1.RunState_RUN_STATE_LOST,
			fmt.Sprintf("the agent stopped during task %s, and cannot tell how far the command got", r.journal.inHand)}
	}
	if err != nil {
		err = cmp.Or(r.awaitStart(ctx), err) // only a run that has started can fail
	} else if done == 0 || done < len(tasks) {
		err = r.perform(ctx, tasks[done:])
	}
	switch {
	case err == nil:
		return &outcome{deployv1.RunState_RUN_STATE_SUCCEEDED, strings.Join(append([]string{tally(r.journal.results)}, r.notes...), "; ")}
	case errors.Is(err, errAgentStopping):
		return nil
	case errors.Is(err, errCanceled), errors.Is(err, errSuperseded), errors.Is(err, errNotGranted):
		return &outcome{deployv1.RunState_RUN_STATE_CANCELED, err.Error()}
	}
	return &outcome{deployv1.RunState_RUN_STATE_FAILED, err.Error()}
}

func (r *run) perform(ctx context.Context, tasks []task.Task) (err error) {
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

	host := r.host()
	if r.target.Action == revision.ActionApply {
		defer func() { r.tidy(droppable, host, err == nil) }()
		if err := r.placeRelease(droppable, &host, tasks); err != nil {
			return err
		}
	}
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
	rev, target := r.acting.revision, r.acting.target
	node := stack.Node{
		Project: string(r.project), Root: r.dir.checkout(r.project), AppPath: rev.Source.Path, WorkDir: r.dir.work(r.project),
		Note: r.note, Logins: r.logins,
	}
	if r.cfg.SharedEngine {
		node.Shared = r.self.Name
	}
	return task.Host{
		Scope: expr.Scope{
			Vars: rev.VarsFor(target), NodeName: target.Name, Labels: target.Labels, Facts: gatherFacts(),
			AppDir: filepath.Join(node.Root, node.AppPath), Commit: rev.Source.Commit,
		},
		Output: r.output, Node: node, Images: rev.Images, Mark: mark(r.run, releaseStep), Kill: r.killed,
	}
}

// note tells something in the run's log and in its outcome, and so in its receipt.
func (r *run) note(what string) {
	fmt.Fprintln(r.output, what)
	r.notes = append(r.notes, what)
}

func (r *run) runTask(ctx context.Context, host task.Host, t task.Task) error {
	if err := r.journal.write(event{Began: t.ID}); err != nil {
		return err
	}
	r.output.begin(t.ID)
	host.Mark = mark(r.run, t.ID)
	result, err := t.Run(ctx, &host)
	if err != nil {
		return r.failStep(err)
	}
	r.output.end(string(result))
	return r.journal.write(event{Ended: t.ID, Result: result})
}

// failStep ends the step in hand. If a program failed, the last line that it printed mostly says why.
func (r *run) failStep(err error) error {
	if last := r.output.end("failed: " + err.Error()); last != "" && errors.As(err, new(*exec.ExitError)) {
		return fmt.Errorf("%w: %s", err, last)
	}
	return err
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
