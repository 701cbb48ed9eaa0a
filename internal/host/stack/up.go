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
	if _, err := d.observe(ctx); err != nil {
		return err
	}
	s, err := d.survey(ctx)
	if err != nil {
		return err
	}
	files, err := d.projectIn(ctx, d.Root, d.WorkDir)
	if err != nil {
		return err
	}
	cfg, err := files.config(ctx)
	if err != nil {
		return err
	}
	if files, err = files.carryingHooks(cfg); err != nil {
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
	m := c.moves(d.Stack)
	if err := d.announce(ctx, c, m); err != nil {
		return err
	}
	if err := d.clear(ctx, c, m); err != nil {
		return err
	}
	timed, cancel := context.WithTimeoutCause(ctx, d.Wait, errTimeUp)
	defer cancel()
	switch err := d.start(timed, files, c, m); {
	case errors.Is(err, errTimeUp):
		return fmt.Errorf("compose up did not finish in %s", text.Duration(d.Wait))
	case err != nil:
		return fmt.Errorf("compose up: %w", err)
	}
	if err := d.rememberStarted(ctx, c, m); err != nil {
		return err
	}
	if err := d.removeDroppedNetworks(ctx); err != nil {
		return err
	}
	return d.awaitWell(timed, s.own)
}

// announce makes durable, before the first change, all that an undo or the next try must know.
func (d Deployment) announce(ctx context.Context, c change, m moves) error {
	if err := d.noteForUndo(ctx, c); err != nil {
		return err
	}
	for _, note := range c.notes {
		d.Note(note)
	}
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
			updateService(record, name, func(s *ownership.Service) { s.Removed = !d.has(name) })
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
	if err := d.setAside(ctx, c.taken); err != nil {
		return err
	}
	if err := d.remove(ctx, m.remove); err != nil {
		return err
	}
	for _, service := range servicesOf(c.surplus) {
		d.Note("removed service " + service)
	}
	for _, name := range c.remade {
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
		host, closeView, err := d.serveOwnView(ctx, d.name())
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
	// Only these are named, since Compose runs a finished job again for any service that waits for it.
	return up(m.start, "--detach", "--no-recreate")
}

func (d Deployment) rememberStarted(ctx context.Context, c change, m moves) error {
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
		d.rememberContainers(record, own, volumes, slices.Concat(m.start, m.restart))
		d.rememberOrder(record, c.config)
		rememberNetworks(record, c.config, networks)
	})
}
