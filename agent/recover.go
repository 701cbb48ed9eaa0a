package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/countersign-deploy/countersign/internal/engine"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/task"
)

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
		if (err == nil && j.call == nil) || errors.Is(err, fs.ErrNotExist) {
			// The crash came before the call was accepted.
			if err := os.RemoveAll(a.runDir(run)); err != nil {
				return err
			}
			continue
		}
		if err := killLeftovers(ctx, run, j); err != nil {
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

	a.mu.Lock()
	defer a.mu.Unlock()
	for _, u := range found {
		// The crash may have come between the journal and the fence.
		if raised, err := a.fences.admit(u.project, u.run, u.action, fenceOf(u.journal.call)); err == nil {
			if err := a.raiseFences(raised); err != nil {
				return err
			}
		}
	}
	for _, u := range found {
		a.log.InfoContext(ctx, "picking up an unfinished run", "run", u.run, "project", u.project)
		a.launch(u.order, u.journal)
	}
	return nil
}

func killLeftovers(ctx context.Context, run id.Run, j *journal) error {
	if j.outcome != nil {
		return nil
	}
	step := cmp.Or(j.inHand.Key, engine.ReleaseStep)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := task.KillMarked(ctx, engine.Mark(string(run), step)); err != nil {
		return fmt.Errorf("kill what task %s of run %s left running: %w", step, run, err)
	}
	return nil
}

// giveUpOn reports a run whose journal cannot be read as lost, and then forgets it.
func (a *agent) giveUpOn(run id.Run, cause error) {
	a.log.Error("cannot tell what a run did", "run", run, "error", cause)
	a.alive.Go(func() {
		if a.report(order{run: run}, outcome{State: lost, Detail: cause.Error()}, piece{}) == nil {
			_ = os.RemoveAll(a.runDir(run))
		}
	})
}
