package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	healthPoll = 100 * time.Millisecond
	// recoveryTime is how long a container that has crashed must then stay up. Docker takes the same as a good start.
	recoveryTime = 10 * time.Second
	// loopTime is how long a container may keep crashing, as many do until their database is up.
	loopTime = time.Minute
)

var errTimeUp = errors.New("the time is up")

// judge says what a container is still awaited for, or why it has failed. restartsBefore is its count before this deploy.
func judge(c container, s plan.Service, restartsBefore int, now time.Time, settle time.Duration) (waiting string, err error) {
	state := c.State
	restarts, uptime := c.RestartCount-restartsBefore, now.Sub(state.StartedAt)
	switch {
	case state.Status == "exited" && state.ExitCode == 0 && (s.OneShot || len(s.Ports) == 0):
		return "", nil
	case state.Status == "exited" || state.Status == "dead":
		return "", fmt.Errorf("service %s exited with code %d", s.Name, state.ExitCode)
	case state.Status == "restarting" || (restarts > 0 && uptime < recoveryTime):
		return fmt.Sprintf("service %s is in a crash loop, with %s", s.Name, text.Count(max(restarts, 1), "restart")), nil
	case state.Status != "running":
		return fmt.Sprintf("service %s is %s, not running", s.Name, state.Status), nil
	case s.OneShot:
		return fmt.Sprintf("the one-shot service %s has not finished (if it is meant to keep running, set one_shot in deploy.yaml)", s.Name), nil
	case state.Health.Status == "unhealthy":
		return "", fmt.Errorf("service %s is unhealthy", s.Name)
	case state.Health.Status == "starting":
		return fmt.Sprintf("service %s has not passed its health check", s.Name), nil
	case state.Health.Status == "" && uptime < settle:
		return fmt.Sprintf("service %s has not yet stayed up for %s", s.Name, text.Duration(settle)), nil
	}
	return "", nil
}

// awaitWell is ours because Compose's --wait fails a job that exits 0, and passes a server that crashes a moment later.
func (d Deployment) awaitWell(ctx context.Context, before []container) error {
	restartsBefore := map[string]int{}
	for _, c := range before {
		restartsBefore[c.ID] = c.RestartCount
	}
	list := func() ([]container, error) {
		own, _, err := d.containers(ctx, d.name())
		return own, err
	}
	return d.await(ctx, list, func(all []container, now time.Time) (string, bool, error) {
		return d.judgeAll(all, restartsBefore, now)
	})
}

// verdict says what containers are still awaited for, and whether that is a crash loop, or why they have failed.
type verdict func(all []container, now time.Time) (waiting string, looping bool, err error)

func (d Deployment) await(ctx context.Context, list func() ([]container, error), decide verdict) error {
	var waiting string
	for started := time.Now(); ; {
		all, err := list()
		if err == nil {
			var looping bool
			if waiting, looping, err = decide(all, time.Now()); err != nil {
				return err
			}
			if looping && time.Since(started) > loopTime {
				return errors.New(waiting)
			}
		}
		switch {
		case err == nil && waiting == "":
			return nil
		case err == nil && wake.Wait(ctx, nil, healthPoll):
		case errors.Is(context.Cause(ctx), errTimeUp):
			return fmt.Errorf("after %s, %s", text.Duration(d.Wait), cmp.Or(waiting, "the services had only just been started"))
		case ctx.Err() != nil:
			return context.Cause(ctx)
		default:
			return err
		}
	}
}

func (d Deployment) judgeAll(all []container, restartsBefore map[string]int, now time.Time) (waiting string, looping bool, err error) {
	for _, s := range d.Stack.Services {
		own := ofService(all, s.Name)
		if len(own) < s.Replicas {
			return "", false, fmt.Errorf("service %s has %d of its %s", s.Name, len(own), text.Count(s.Replicas, "container"))
		}
		for _, c := range own {
			why, err := judge(c, s, restartsBefore[c.ID], now, d.Settle)
			if err != nil {
				return "", false, err
			}
			if why != "" && c.State.Status == "restarting" {
				waiting, looping = why, true
			}
			waiting = cmp.Or(waiting, why)
		}
	}
	return waiting, looping, nil
}
