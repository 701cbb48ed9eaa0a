package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

// Up changes the services that need it, and waits until all are well. Stage has fetched the images. It makes Stage's
// checks again, since tasks have run since, and since a task with ignore_errors gets here although those failed.
func (d Deployment) Up(ctx context.Context) error {
	defer d.connect(ctx)()
	own, err := d.observe(ctx)
	if err != nil {
		return err
	}
	if err := d.finishHandovers(ctx, own); err != nil {
		return err
	}
	s, err := d.survey(ctx)
	if err != nil {
		return err
	}
	defer d.forgetImportedVariables()
	files, cfg, err := d.installedFiles(ctx)
	if err != nil {
		return err
	}
	c, err := d.consider(ctx, s, cfg, d.Root)
	if err != nil {
		return err
	}
	if err := c.checkExternals(); err != nil {
		return err
	}
	if err := d.shareImports(ctx, cfg); err != nil {
		return err
	}
	if err := d.noteForUndo(ctx, c); err != nil {
		return err
	}
	for _, note := range c.notes {
		d.Note(note)
	}
	var deadline time.Time
	for _, next := range c.stages(d.Stack) {
		if deadline, err = d.take(ctx, files, c, next); err != nil {
			return err
		}
	}
	if err := d.removeDroppedNetworks(ctx); err != nil {
		return err
	}
	timed, cancel := context.WithDeadlineCause(ctx, deadline, errTimeUp)
	defer cancel()
	return d.awaitWell(timed, s.own)
}

// installedFiles returns the files in the app's folder, ready to make containers from.
func (d Deployment) installedFiles(ctx context.Context) (project, config, error) {
	files, err := d.projectIn(ctx, d.Root, d.WorkDir)
	if err != nil {
		return files, config{}, err
	}
	cfg, err := files.config(ctx)
	if err != nil {
		return files, cfg, err
	}
	files, err = files.carryingHooks(cfg)
	return files, cfg, err
}

// take carries out a stage, and returns by when the services must be well.
func (d Deployment) take(ctx context.Context, files project, c change, s stage) (deadline time.Time, err error) {
	if len(c.rolled) > 0 && len(s.start) > 0 {
		if err := d.awaitDependencies(ctx, c.config, s.start, c.own); err != nil {
			return deadline, err
		}
		if err := d.awaitForgotten(ctx); err != nil {
			return deadline, err
		}
	}
	if err := d.announce(c, s.moves); err != nil {
		return deadline, err
	}
	if err := d.clear(ctx, c, s.moves); err != nil {
		return deadline, err
	}
	deadline = time.Now().Add(d.Wait)
	timed, cancel := context.WithDeadlineCause(ctx, deadline, errTimeUp)
	defer cancel()
	switch err := d.start(timed, files, c, s.moves); {
	case errors.Is(err, errTimeUp):
		return deadline, fmt.Errorf("compose up did not finish in %s", text.Duration(d.Wait))
	case err != nil:
		return deadline, fmt.Errorf("compose up: %w", err)
	}
	if err := d.rememberStarted(ctx, c.config, slices.Concat(s.start, s.restart)); err != nil || len(s.rolled) == 0 {
		return deadline, err
	}
	// Compose has yet to make the networks that only these use.
	if err := d.updateRecord(func(record *ownership.Stack) { announceNetworks(record, c.config) }); err != nil {
		return deadline, err
	}
	for _, name := range s.rolled {
		if err := d.awaitDependencies(ctx, c.config, []string{name}, c.own); err != nil {
			return deadline, err
		}
		if err := d.updateOf(name, files, c).run(ctx); err != nil {
			return deadline, err
		}
	}
	return time.Now().Add(d.Wait), d.rememberStarted(ctx, c.config, s.rolled)
}

// awaitDependencies stands in for Compose, which waits only for those that it is told to start.
func (d Deployment) awaitDependencies(ctx context.Context, cfg config, services []string, before []container) error {
	awaited := cfg.awaited(services)
	if len(awaited) == 0 {
		return nil
	}
	timed, cancel := context.WithTimeoutCause(ctx, d.Wait, errTimeUp)
	defer cancel()
	return d.only(awaited).awaitWell(timed, before)
}

// announce makes durable, before the moves, all that the next try must know.
func (d Deployment) announce(c change, m moves) error {
	now := time.Now()
	return d.updateRecord(func(record *ownership.Stack) {
		record.Name, record.Unread = d.name(), nil
		c.rememberTaken(record)
		announceNetworks(record, c.config)
		// The engine goes on with a stop whose caller is gone, so one of these may look well just before it ends.
		markOutdated(record, filter(m.stop, func(one container) bool {
			return one.isAmong(m.remove) || (one.isAmong(c.own) && slices.Contains(m.recreate, one.service()))
		}))
		for _, name := range text.Keys(record.Services) {
			// The containers of a dropped service may have a later stage yet to wait for.
			stays := len(ofService(c.own, name)) > len(ofService(m.remove, name))
			updateService(record, name, func(s *ownership.Service) { s.Removed = !d.has(name) && (s.Removed || !stays) })
		}
		for _, name := range slices.Concat(m.start, m.restart) {
			if len(c.config.Services[name].PostStart) > 0 {
				updateService(record, name, func(s *ownership.Service) { s.Starting = now })
			}
		}
	})
}

// clear takes out of the way what Compose is not to find. A renamed service may need the port of its old self.
func (d Deployment) clear(ctx context.Context, c change, m moves) error {
	if err := d.stop(ctx, m.stop, c.record); err != nil {
		return err
	}
	if err := d.setAside(ctx, m.setAside); err != nil {
		return err
	}
	if err := d.remove(ctx, m.remove); err != nil {
		return err
	}
	for _, service := range servicesOf(filter(m.remove, func(one container) bool { return one.isAmong(c.surplus) })) {
		d.Note("removed service " + service)
	}
	for _, name := range m.remake {
		if err := d.tell(ctx, "network", "rm", name); err != nil {
			return err
		}
		d.Note("recreates network " + name)
	}
	for _, service := range text.Keys(m.carry) {
		for number, volumes := range m.carry[service] {
			if err := d.createCarrier(ctx, service, number, volumes); err != nil {
				return err
			}
		}
	}
	return nil
}

// start lets Compose replace only the containers that we name. Left to itself it would also replace those whose hash
// another version of it has written, with no hook and no approval.
func (d Deployment) start(ctx context.Context, files project, c change, m moves) error {
	if len(c.foreign) > 0 {
		host, closeView, err := d.serveView(ctx, view{stack: d.name()})
		if err != nil {
			return err
		}
		defer closeView()
		files = files.onEngine(host)
	}
	up := func(services []string, flags ...string) error {
		if len(services) == 0 {
			return nil
		}
		args := append([]string{"up", "--no-build", "--pull", "never"}, flags...)
		return files.run(ctx, slices.Concat(args, []string{"--"}, services)...)
	}
	if err := up(m.recreate, "--no-start", "--no-deps", "--force-recreate"); err != nil {
		return err
	}
	if err := up(m.restart, "--detach", "--no-recreate", "--no-deps"); err != nil {
		return err
	}
	if len(c.rolled) > 0 {
		return up(m.start, "--detach", "--no-recreate", "--no-deps")
	}
	// Only these are named, since Compose runs a finished job again for any service that waits for it.
	return up(m.start, "--detach", "--no-recreate")
}

func (d Deployment) rememberStarted(ctx context.Context, cfg config, started []string) error {
	own, _, err := d.containers(ctx, d.name())
	if err != nil {
		return err
	}
	volumes, err := d.volumes(ctx)
	if err != nil {
		return err
	}
	networks, err := d.networks(ctx)
	if err != nil {
		return err
	}
	return d.updateRecord(func(record *ownership.Stack) {
		for _, name := range text.Keys(record.Services) {
			updateService(record, name, func(s *ownership.Service) { s.Starting = time.Time{} })
		}
		d.rememberContainers(record, own, volumes, started)
		d.rememberOrder(record, cfg)
		rememberNetworks(record, cfg, networks)
	})
}
