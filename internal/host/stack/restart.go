package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/health"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// toRestart returns the containers of one service and of those that follow it, or of all if service is empty.
func (d Deployment) toRestart(ctx context.Context, service string) (chosen []container, finished []string, err error) {
	own, _, err := d.containers(ctx, d.name())
	if err != nil {
		return nil, nil, err
	}
	names := d.Stack.Lasting()
	if service != "" {
		followers := d.Stack.WithFollowers([]string{service})
		names = filter(names, func(name string) bool { return slices.Contains(followers, name) })
	}
	for _, name := range names {
		s, _ := d.service(name)
		containers := ofService(own, name)
		switch {
		case len(containers) < s.Replicas:
			return nil, nil, fmt.Errorf("%s, and a restart makes none: prepare with --current --rerun", missingContainers(s, len(containers)).Reason)
		case name != service && !slices.ContainsFunc(containers, func(c container) bool { return !c.hasFinished(s) }):
			finished = append(finished, name)
		default:
			chosen = append(chosen, containers...)
		}
	}
	return chosen, finished, nil
}

// hasFinished is true of what may be a job, though deploy.yaml does not say so. Probes take it for one too.
func (c container) hasFinished(s plan.Service) bool {
	return c.State.Status == "exited" && assessExit(c, s).State == health.Well
}

// NeedsRestart words what RestartContainers would do.
func (d Deployment) NeedsRestart(ctx context.Context, service string) (string, error) {
	chosen, finished, err := d.toRestart(ctx, service)
	if len(chosen) == 0 {
		d.noteFinished(finished)
		return "", err
	}
	return "restart " + text.List(servicesOf(chosen)), nil
}

func (d Deployment) noteFinished(services []string) {
	if services != nil {
		d.Note("left " + text.List(services) + " alone, which ended well as a one-shot service does: name it with --service to run it again")
	}
}

// RestartContainers restarts services in the order of their dependencies, and waits until they are well.
func (d Deployment) RestartContainers(ctx context.Context, service string) error {
	own, _, err := d.containers(ctx, d.name())
	if err != nil {
		return err
	}
	if err := d.finishHandovers(ctx, own); err != nil {
		return err
	}
	chosen, finished, err := d.toRestart(ctx, service)
	if err != nil {
		return err
	}
	cfg, err := d.installedConfig(ctx)
	if err != nil {
		return err
	}
	d.noteFinished(finished)
	rolled, err := d.renewable(ctx, servicesOf(chosen))
	if err != nil {
		return err
	}
	level, highest := cfg.levels(rolled)
	for i := range highest + 1 {
		due := filter(chosen, func(c container) bool { return level[c.service()] == i })
		if err := d.restartInPlace(ctx, filter(due, func(c container) bool { return !slices.Contains(rolled, c.service()) }), cfg); err != nil {
			return err
		}
		for _, name := range filter(rolled, func(name string) bool { return level[name] == i }) {
			if err := d.renew(ctx, ofService(due, name)); err != nil {
				return err
			}
		}
	}
	d.Note("restarted " + text.List(servicesOf(chosen)))
	return nil
}

// renewable returns the start-first services whose new containers would be just what they have now.
// Nobody approves a restart, so it must not change what runs.
func (d Deployment) renewable(ctx context.Context, services []string) ([]string, error) {
	services = filter(services, func(name string) bool { return d.Stack.Service(name).StartFirst != nil })
	if len(services) == 0 {
		return nil, nil
	}
	s, err := d.survey(ctx)
	if err != nil {
		return nil, err
	}
	isEdited := slices.ContainsFunc(d.Stack.Inputs, func(name string) bool {
		sum, _ := digest.CopyFile(io.Discard, filepath.Join(d.Root, name))
		if content, isImported := d.Imported(name); isImported {
			return sum != digest.Of(content)
		}
		return sum != d.InRelease(name)
	})
	return filter(services, func(name string) bool {
		if isEdited || len(ofService(s.differing, name)) > 0 {
			d.Note("service " + name + " is stopped before it is started, since a new container would differ from the one that it has")
			return false
		}
		return true
	}), nil
}

// renew restarts a start-first service by giving it new containers, on the same volumes.
func (d Deployment) renew(ctx context.Context, old []container) error {
	defer d.forgetImportedVariables()
	files, cfg, err := d.installedFiles(ctx)
	if err != nil {
		return err
	}
	u := update{
		Deployment: d, service: d.Stack.Service(old[0].service()), files: files, config: cfg,
		volumes: map[int]map[string]string{}, isStale: func(container) bool { return true },
	}
	for _, c := range old {
		u.volumes[c.number()] = c.anonymous()
	}
	if err := u.run(ctx); err != nil {
		return err
	}
	return d.rememberStarted(ctx, cfg, []string{u.service.Name})
}

// restartInPlace makes no container, so it can neither change what runs nor part a service from its data.
func (d Deployment) restartInPlace(ctx context.Context, chosen []container, cfg config) error {
	record, err := d.record()
	if err != nil {
		return err
	}
	// An interrupt ends the waiting. It must not leave stopped what it found running.
	steady, release := d.steady(ctx)
	defer release()

	failure := d.stop(steady, chosen, record)
	timed, cancel := context.WithTimeoutCause(ctx, d.Wait, errTimeUp)
	defer cancel()
	for _, wave := range slices.Backward(stopOrder(chosen, record)) {
		failure = errors.Join(failure, d.startAgain(steady, wave, cfg))
		if failure == nil {
			failure = d.only(servicesOf(wave)).awaitWell(timed, nil)
		}
	}
	return failure
}

// installedConfig reads the files for their post_start hooks.
func (d Deployment) installedConfig(ctx context.Context) (config, error) {
	scratch := d.stagingDir()
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return config{}, err
	}
	defer os.RemoveAll(scratch)
	files, err := d.projectIn(ctx, d.Root, scratch)
	if err != nil {
		return config{}, err
	}
	return files.config(ctx)
}

func (d Deployment) startAgain(ctx context.Context, wave []container, cfg config) error {
	if err := d.tell(ctx, append([]string{"start"}, idsOf(wave)...)...); err != nil {
		return err
	}
	for _, c := range wave {
		if err := d.runHooks(ctx, c.ID, cfg.Services[c.service()].PostStart, d.Wait); err != nil {
			return fmt.Errorf("post_start of service %s: %w", c.service(), err)
		}
	}
	return nil
}

// only returns the deployment with just these of its services.
func (d Deployment) only(names []string) Deployment {
	d.Stack.Services = filter(d.Stack.Services, func(s plan.Service) bool { return slices.Contains(names, s.Name) })
	return d
}
