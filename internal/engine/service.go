package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
)

const (
	soakStep = "(soak)"
	// strikes is how many probes in a row must fail in a soak.
	strikes = 3
)

// drainError is the failure of a drain, on its way out through the step that it came before.
type drainError struct{ error }

// drainedFile names the run that drained the node, until one has undrained it.
func (r *Run) drainedFile() string { return filepath.Join(r.Host.Site.WorkDir, "drained") }

func (r *Run) has(phases ...task.Phase) bool {
	return slices.ContainsFunc(r.steps, func(s *task.Step) bool { return slices.Contains(phases, s.Phase()) })
}

func changesHost(s *task.Step) bool { return s.Kind != "wait" }

func (r *Run) touch() error {
	if r.touched {
		return nil
	}
	r.touched = true
	return r.Journal.Touching()
}

// drainIfNeeded checks a step one more time than it otherwise would, so that a node with nothing to change stays in service.
func (r *Run) drainIfNeeded(ctx context.Context, s *task.Step) error {
	if r.drained || s.Phase() != "" || !changesHost(s) || !r.has(task.Drain, task.Undrain) {
		return nil
	}
	if change, _ := r.check(ctx, s); change == "" {
		return nil // if that failed, it fails again in the step's turn
	}
	return r.drainBefore(ctx, s.Key)
}

// drainBefore drains the node, if the run has not, and goes back to the step in hand.
func (r *Run) drainBefore(ctx context.Context, key string) error {
	if r.drained || !r.has(task.Drain, task.Undrain) {
		return nil
	}
	r.drained = true
	if err := r.drain(ctx); err != nil {
		return drainError{err}
	}
	r.Log.begin(key)
	return nil
}

func (r *Run) drain(ctx context.Context) error {
	err := r.touch()
	if _, missing := os.Stat(r.drainedFile()); err == nil && missing != nil {
		err = disk.WriteFile(r.drainedFile(), []byte(r.Host.Mark), 0o600)
	}
	if err != nil {
		return err
	}
	return r.take(ctx, task.Drain)
}

// returnToService undrains and soaks. If either fails, it drains the node again.
func (r *Run) returnToService(ctx context.Context) error {
	by, err := os.ReadFile(r.drainedFile())
	switch drained := err == nil; {
	case drained && !r.has(task.Drain, task.Undrain) && r.Undoes && !r.stops():
		return errors.New("the app is back, but the node is STILL DRAINED: this revision has no undrain, so put it back in service by hand")
	case drained && !r.has(task.Drain, task.Undrain) && !r.stops():
		r.note("an earlier run drained this node, and this revision has no undrain")
		err = os.Remove(r.drainedFile())
	case !drained || (r.stops() && string(by) != r.Host.Mark):
		err = nil // a node that failed stays drained as it is stopped
	default:
		if err = r.take(ctx, task.Undrain); err == nil {
			err = os.Remove(r.drainedFile())
		}
	}
	if err == nil {
		err = r.soak(ctx)
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, task.ErrStopping) || !r.has(task.Drain) {
		return err
	}
	for _, s := range r.steps {
		if s.Phase() == task.Drain {
			delete(r.records, s.Key)
		}
	}
	if again := r.drain(ctx); again != nil {
		return fmt.Errorf("%w; and it could not be drained again: %w", err, again)
	}
	return err
}

// soak watches the health checks and the Compose stack. A run that is picked up again soaks from the start.
func (r *Run) soak(ctx context.Context) error {
	if r.Soak == 0 {
		return nil
	}
	r.Log.begin(soakStep)
	interval := min(max(r.Soak/20, 200*time.Millisecond), 5*time.Second)
	for began, failed := time.Now(), 0; failed > 0 || time.Since(began) < r.Soak; {
		select {
		case <-ctx.Done():
			return r.fail(context.Cause(ctx))
		case <-r.Host.Stopping:
			return r.fail(task.ErrStopping)
		case <-time.After(interval):
		}
		if err := r.unwell(ctx); err == nil {
			failed = 0
		} else if failed++; failed == strikes {
			return r.fail(fmt.Errorf("%s into the soak, %w", text.Duration(time.Since(began).Round(time.Second)), err))
		}
	}
	r.end("stayed well for " + text.Duration(r.Soak))
	return nil
}

func (r *Run) unwell(ctx context.Context) error {
	for _, s := range r.steps {
		if !s.Runs() || s.IgnoreErrors || (s.Phase() != task.Health && s.Kind != "compose") {
			continue
		}
		if err := s.Unwell(ctx, r.hostFor(s.Key)); err != nil {
			return fmt.Errorf("task %s: %w", s.Key, err)
		}
	}
	return nil
}
