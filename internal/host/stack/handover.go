package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// pair is a replica's new container, which is well, and its old one if it has any.
type pair struct {
	fresh container
	old   *container
}

// handOver moves each replica's name to its new container, lets proxies notice, and stops the old one. If a new one
// fails meanwhile, or the run is canceled, the names move back and the new ones are left incoming.
func (d Deployment) handOver(ctx context.Context, pairs []pair, s plan.Service) error {
	steady, release := d.steady(ctx)
	defer release()
	api := d.openAPI(steady)
	defer api.close()
	var old []container
	var watch time.Duration
	var err error
	for _, p := range pairs {
		if err == nil {
			err = api.passName(steady, p.old, p.fresh, outgoing)
		}
		if p.old != nil {
			old = append(old, *p.old)
		}
	}
	if slices.ContainsFunc(old, container.isUp) {
		watch = d.Handover
	}
	if s.StartFirst != nil {
		watch = max(watch, time.Duration(s.StartFirst.Monitor))
	}
	if err == nil {
		err = api.watch(ctx, pairs, watch)
	}
	if err == nil {
		return d.dismiss(steady, old)
	}
	for _, p := range pairs {
		err = errors.Join(err, api.handBack(steady, p))
	}
	// The new ones have had requests, which they may yet finish.
	wake.Wait(steady, nil, min(watch, d.Handover))
	return err
}

func (api engineAPI) handBack(ctx context.Context, p pair) error {
	if p.old == nil {
		return api.rename(ctx, p.fresh.ID, p.fresh.nameAs(incoming))
	}
	if err := api.passName(ctx, &p.fresh, *p.old, incoming); err != nil || p.old.role() != serving {
		return err
	}
	return api.rename(ctx, p.old.ID, p.old.name()) // it may have had a container_name
}

// passName gives a replica's name to a container. The other, if there is one, takes the given role.
func (api engineAPI) passName(ctx context.Context, from *container, to container, then role) error {
	if from == nil {
		return api.rename(ctx, to.ID, to.nameAs(serving))
	}
	// This fails if the other has that name just now, and then that bridges the gap. A name of digits has no capitals.
	_ = api.rename(ctx, to.ID, to.nameAs(bridging))
	if err := api.rename(ctx, from.ID, from.nameAs(then)); err != nil && !errors.Is(err, errNotFound) {
		return err
	}
	return api.rename(ctx, to.ID, to.nameAs(serving))
}

// rename looks first, since the engine refuses a container the name that it has.
func (api engineAPI) rename(ctx context.Context, id, name string) error {
	var now container
	if err := api.get(ctx, "/containers/"+id+"/json", &now); err != nil || now.name() == name {
		return err
	}
	return api.post(ctx, "/containers/"+id+"/rename?"+url.Values{"name": {name}}.Encode(), nil)
}

// watch fails if a new container does not stay well for that long.
func (api engineAPI) watch(ctx context.Context, pairs []pair, period time.Duration) error {
	for end := time.Now().Add(period); ; {
		for _, p := range pairs {
			var now container
			switch err := api.get(ctx, "/containers/"+p.fresh.ID+"/json", &now); {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err != nil:
				return err
			case now.State.Status != "running" || now.RestartCount > p.fresh.RestartCount:
				return unwellError{fmt.Errorf("service %s ended as it took over", now.service())}
			case now.State.Health.Status == "unhealthy":
				return unwellError{fmt.Errorf("service %s became unhealthy as it took over", now.service())}
			}
		}
		if !time.Now().Before(end) {
			return nil
		}
		wake.Wait(ctx, nil, min(healthPoll, time.Until(end)))
	}
}

// withdraw removes the replicas that a service no longer has, once proxies have noticed that their names are gone.
func (d Deployment) withdraw(ctx context.Context, extra []container) error {
	if !slices.ContainsFunc(extra, container.isUp) {
		return d.dismiss(ctx, extra)
	}
	steady, release := d.steady(ctx)
	defer release()
	for _, c := range extra {
		if err := d.tell(steady, "rename", c.ID, c.nameAs(outgoing)); err != nil {
			return err
		}
	}
	wake.Wait(steady, nil, d.Handover)
	return d.dismiss(steady, extra)
}

// dismiss stops and removes containers, and notes when their addresses became free.
func (d Deployment) dismiss(ctx context.Context, containers []container) error {
	if len(containers) == 0 {
		return nil
	}
	var record ownership.Stack
	// If this is cut short, the engine may yet end containers that look well.
	if err := d.updateRecord(func(updated *ownership.Stack) { markOutdated(updated, containers); record = *updated }); err != nil {
		return err
	}
	if err := d.stop(ctx, containers, record); err != nil {
		return err
	}
	if err := d.updateRecord(func(record *ownership.Stack) { record.Vacated = time.Now() }); err != nil {
		return err
	}
	return d.remove(ctx, containers)
}

// dismissIncoming also runs after a cancel, which must not leave a container that nobody watches.
func (d Deployment) dismissIncoming(ctx context.Context) error {
	steady, release := d.steady(ctx)
	defer release()
	own, _, err := d.containers(steady, d.name())
	if err != nil {
		return err
	}
	return d.dismiss(steady, filter(own, func(c container) bool { return c.role() == incoming }))
}

// awaitForgotten comes before a container starts. It would get the address of the one that last stopped, and with it
// the requests of a proxy that still has that address.
func (d Deployment) awaitForgotten(ctx context.Context) error {
	record, err := d.record()
	if err != nil {
		return err
	}
	wake.Wait(ctx, nil, min(time.Until(record.Vacated.Add(d.Handover)), d.Handover))
	return context.Cause(ctx)
}

// finishHandovers ends the updates that a crash has cut short, whatever the files say now. A new container that had
// begun to take over does so if it is still well. Any other is removed.
func (d Deployment) finishHandovers(ctx context.Context, own []container) error {
	if !slices.ContainsFunc(own, func(c container) bool { return c.role() != serving }) {
		return nil
	}
	for _, first := range own {
		replica := filter(ofService(own, first.service()), func(c container) bool { return c.number() == first.number() })
		if first.ID != replica[0].ID {
			continue
		}
		if err := d.finishHandover(ctx, replica); err != nil {
			return err
		}
	}
	if err := d.dismissIncoming(ctx); err != nil {
		return err
	}
	_, err := d.observe(ctx)
	return err
}

func (d Deployment) finishHandover(ctx context.Context, replica []container) error {
	as := func(r role) *container {
		if i := slices.IndexFunc(replica, func(c container) bool { return c.role() == r }); i >= 0 {
			return &replica[i]
		}
		return nil
	}
	taker, giver := cmp.Or(as(bridging), as(serving)), as(outgoing)
	if as(bridging) != nil && giver == nil {
		giver = as(serving)
	}
	switch {
	case taker != nil && giver != nil:
		err := d.handOver(ctx, []pair{{fresh: *taker, old: giver}}, plan.Service{})
		if _, handedBack := errors.AsType[unwellError](err); !handedBack {
			return err
		}
	case as(bridging) != nil || giver != nil:
		alone := cmp.Or(taker, giver)
		return d.tell(ctx, "rename", alone.ID, alone.nameAs(serving))
	}
	return nil
}

// steady returns a context for steps that must not end half way. It outlasts ctx by the time that services get to start.
func (d Deployment) steady(ctx context.Context) (steady context.Context, release func()) {
	steady, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(d.Wait, func() { giveUp(context.Cause(ctx)) }) })
	return steady, func() {
		stop()
		giveUp(nil)
	}
}
