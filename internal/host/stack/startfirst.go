package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// checkOverlap refuses what Prepare cannot see: a port from a variable that only the node has, and an image's VOLUME.
func (d Deployment) checkOverlap(c change) error {
	for _, name := range c.rolled {
		const refusal = "service %s cannot be updated start-first: "
		if slices.ContainsFunc(c.config.Services[name].Ports, portConfig.isFixed) {
			return fmt.Errorf(refusal+"it publishes a port on this node, which only one container can have. Have a proxy publish it", name)
		}
		for _, target := range c.layouts[name].anonymous {
			if !slices.Contains(d.Stack.Service(name).StartFirst.SharedMounts, target) {
				return fmt.Errorf(refusal+"the old and the new container would both write to the anonymous volume at %s. "+
					"If two may, add that path to %s under update_config. Otherwise remove order: start-first", name, target, plan.SharedMountsKey)
			}
		}
	}
	return nil
}

// unwellError is the failure of a new container, and not of the update's own steps.
type unwellError struct{ error }

func (e unwellError) Unwrap() error { return e.error }

// update replaces the containers of one start-first service.
type update struct {
	Deployment
	service plan.Service
	files   project
	config  config
	// volumes has, by replica and target, the anonymous volumes that new containers get.
	volumes map[int]map[string]string
	isStale func(container) bool
}

func (d Deployment) updateOf(name string, files project, c change) update {
	return update{
		Deployment: d, service: d.Stack.Service(name), files: files, config: c.config, volumes: c.reattached(name),
		isStale: func(one container) bool {
			return one.isAmong(c.stale) || one.State.Status != "running" || one.State.Health.Status == "unhealthy"
		},
	}
}

// run stops no container before its successor serves. If it fails, every replica is still there, as the old or the new.
func (u update) run(ctx context.Context) error {
	own, _, err := u.containers(ctx, u.name())
	if err != nil {
		return err
	}
	r := rotaOf(u.service, ofService(own, u.service.Name), u.isStale)
	// What Compose left half made may have the name that a replica needs.
	if err := u.dismiss(ctx, filter(r.extra, container.isHalfMade)); err != nil {
		return err
	}
	for i, group := range r.groups {
		if i > 0 && !wake.Wait(ctx, nil, time.Duration(u.service.StartFirst.Delay)) {
			return context.Cause(ctx)
		}
		if err := u.replace(ctx, group); err != nil {
			return err
		}
	}
	return u.withdraw(ctx, filter(r.extra, func(c container) bool { return !c.isHalfMade() }))
}

func (u update) replace(ctx context.Context, group []replacement) error {
	pairs, err := u.bringIn(ctx, group, true)
	if errors.Is(err, errMoved) {
		pairs, err = u.bringIn(ctx, group, false)
	}
	if err == nil {
		err = u.handOver(ctx, pairs, u.service)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() == nil {
		u.showLogsOfIncoming(ctx)
	}
	if _, unwell := errors.AsType[unwellError](err); unwell && ctx.Err() == nil && group[0].old != nil {
		err = fmt.Errorf("%w; the new container is removed, and %s is left as it was", err, group[0].old.name())
	}
	return errors.Join(err, u.dismissIncoming(ctx))
}

// bringIn starts the group's new containers, and gives them the service's names once all are well.
func (u update) bringIn(ctx context.Context, group []replacement, mustKeepAddress bool) (pairs []pair, err error) {
	if err := u.dismissIncoming(ctx); err != nil {
		return nil, err
	}
	if err := u.awaitForgotten(ctx); err != nil {
		return nil, err
	}
	timed, cancel := context.WithTimeoutCause(ctx, u.Wait, errTimeUp)
	defer cancel()
	var started []newcomer
	for _, r := range group {
		one, err := u.startHidden(timed, r.number)
		if errors.Is(err, errTimeUp) {
			return nil, fmt.Errorf("compose up did not finish in %s", text.Duration(u.Wait))
		}
		if err != nil {
			return nil, fmt.Errorf("compose up: %w", err)
		}
		started = append(started, one)
	}
	if err := u.awaitIncoming(timed, len(group)); err != nil {
		return nil, unwellError{err}
	}
	for i, one := range started {
		fresh, err := u.reveal(ctx, one, mustKeepAddress)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair{fresh: fresh, old: group[i].old})
	}
	return pairs, nil
}

// awaitIncoming asks over one connection. Two docker processes for each look would take the CPU from both containers.
func (u update) awaitIncoming(ctx context.Context, count int) error {
	api := u.openAPI(ctx)
	defer api.close()
	list := func() ([]container, error) { return api.ownContainers(ctx, u.name(), u.Project) }
	return u.await(ctx, list, u.judgeIncoming(count))
}

func (u update) judgeIncoming(count int) verdict {
	return func(all []container, now time.Time) (waiting string, looping bool, err error) {
		all = filter(ofService(all, u.service.Name), func(c container) bool { return c.role() == incoming })
		if slices.ContainsFunc(all, func(c container) bool { return c.State.Status == "exited" && c.State.ExitCode == 0 }) {
			return "", false, fmt.Errorf("service %s exited with code 0", u.service.Name)
		}
		only := u.Deployment
		only.Stack.Services = []plan.Service{{Name: u.service.Name, Replicas: count}}
		return only.judgeAll(all, nil, now)
	}
}

// showLogsOfIncoming comes before they are removed.
func (u update) showLogsOfIncoming(ctx context.Context) {
	own, _, _ := u.containers(ctx, u.name()) // docker has said why it cannot
	u.printLogs(ctx, filter(own, func(c container) bool { return c.role() == incoming && !c.neverStarted() }))
}
