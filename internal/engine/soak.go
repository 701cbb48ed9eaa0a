package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
)

const (
	soakStep = "(soak)"
	// strikes is how many probes in a row must fail in a soak.
	strikes = 3
)

// soak watches the health checks and the Compose stack. A run that is picked up again soaks from the start.
func (r *Run) soak(ctx context.Context) error {
	if r.Soak == 0 {
		return nil
	}
	r.Log.begin(soakStep)
	r.soaked = true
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
