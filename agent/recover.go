package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/task"
)

const killTimeout = 30 * time.Second

// recover picks up the runs that an earlier process left, after killing whatever their tasks left running.
func (a *agent) recover(ctx context.Context) error {
	entries, err := os.ReadDir(a.journals)
	if err != nil {
		return err
	}
	type unfinished struct {
		order
		journal *journal
	}
	var found []unfinished
	for _, entry := range entries {
		run := id.Run(entry.Name())
		j, err := openJournal(a.runDir(run))
		if err == nil && j.call == nil {
			// The crash came before the call was accepted. If the server knows better, its call ends the run as lost.
			if err := deleteRunDir(a.runDir(run)); err != nil {
				return err
			}
			continue
		}
		if err := killLeftovers(ctx, run, j, err); err != nil {
			return err
		}
		var o order
		if err == nil {
			o, err = a.self.verify(j.call)
		}
		if err != nil {
			a.giveUpOn(run, err)
			continue
		}
		found = append(found, unfinished{o, j})
	}

	if err := task.DeleteWorkspaces(a.dir.pluginFile("")); err != nil {
		a.log.WarnContext(ctx, "cannot delete what a playbook has left, which may contain secrets", "error", err)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	for _, u := range found {
		// The crash may have come between the journal and the fence.
		if raised, err := a.fences.after(u.project, u.run, u.action, fenceOf(u.journal.call)); err == nil {
			if err := a.raiseFences(raised); err != nil {
				return err
			}
		}
	}
	for _, u := range found {
		a.log.InfoContext(ctx, "picking up an unfinished run", "run", u.run, "project", u.project)
		a.launch(u.order, u.journal)
	}
	a.unaccounted = map[id.Run]bool{}
	for _, last := range a.fences.Projects {
		a.unaccounted[last.Run] = a.runs[last.Run] == nil
	}
	return nil
}

// killLeftovers kills what the step in hand left running. If the journal is unreadable, that may have been any step.
func killLeftovers(ctx context.Context, run id.Run, j *journal, unreadable error) error {
	if unreadable != nil {
		return killAllOf(ctx, run)
	}
	if j.outcome != nil {
		return nil
	}
	step := cmp.Or(j.inHand.Key, engine.ReleaseStep)
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	if err := task.KillMarked(ctx, engine.Mark(string(run), step)); err != nil {
		return fmt.Errorf("kill what task %s of run %s left running: %w", step, run, err)
	}
	return nil
}

func killAllOf(ctx context.Context, run id.Run) error {
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	if err := task.KillMarkedWithPrefix(ctx, engine.Mark(string(run), "")); err != nil {
		return fmt.Errorf("kill what run %s left running: %w", run, err)
	}
	return nil
}

// reportNoJournal ends a run that the server has as started. The call may also have crossed the run's outcome, and what
// a finished run has started must live on. So it kills only for a run that this process never had. The caller has locked a.mu.
func (a *agent) reportNoJournal(o order) {
	hasLeftovers := a.unaccounted[o.run]
	a.alive.Go(func() {
		result := outcome{State: lost, Detail: "the node has no journal of this run"}
		if hasLeftovers {
			if err := killAllOf(a.reporting, o.run); err != nil {
				result.Detail += "; cannot " + err.Error()
			}
		}
		_ = a.report(o, result, piece{})
	})
}

// giveUpOn reports a run whose journal cannot be read as lost, and then forgets it.
func (a *agent) giveUpOn(run id.Run, cause error) {
	a.log.Error("cannot tell what a run did", "run", run, "error", cause)
	a.alive.Go(func() {
		if a.report(order{run: run}, outcome{State: lost, Detail: cause.Error()}, piece{}) == nil {
			_ = deleteRunDir(a.runDir(run))
		}
	})
}
