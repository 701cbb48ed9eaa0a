package stack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

// Stage does all that can fail before a file or a container is touched: it has the node's Compose check the files,
// pulls and builds, and refuses a change that would do harm. It works on a copy of the release, so that a failure
// leaves the running app its files, and so that no data of the app gets into an image.
func (d Deployment) Stage(ctx context.Context) error {
	defer d.connect(ctx)()
	if _, err := d.observe(ctx); err != nil {
		return err
	}
	scratch := d.stagingDir()
	defer os.RemoveAll(scratch)
	release := d.stagedRelease()
	if err := d.exportForStaging(); err != nil {
		return err
	}
	files, cfg, err := d.readStaged(ctx, release, scratch)
	if err != nil {
		return err
	}
	if err := d.checkAbilities(ctx, cfg, files.version); err != nil {
		return err
	}
	if err := d.fetchImages(ctx, files, cfg); err != nil {
		return err
	}
	s, err := d.survey(ctx)
	if err != nil {
		return err
	}
	c, err := d.consider(ctx, s, cfg, release)
	if err != nil {
		return err
	}
	if err := d.reportAdoption(c); err != nil || len(s.own) == 0 {
		return err
	}
	// A check reads no Compose file, so it learns from the record what only the files can tell.
	return d.updateRecord(func(record *ownership.Stack) {
		d.rememberOrder(record, cfg)
		if record.Networks == nil && len(c.pending) == 0 {
			rememberNetworks(record, cfg, c.networks)
		}
		markOutdated(record, filter(s.own, func(one container) bool {
			return c.isOnRemadeNetwork(one) && !slices.Contains(s.outdated, one.service())
		}))
	})
}

func (d Deployment) stagingDir() string { return filepath.Join(d.WorkDir, "build") }

// observe brings the record up to date with the containers, and returns the project's own.
func (d Deployment) observe(ctx context.Context) ([]container, error) {
	own, _, err := d.containers(ctx, d.name())
	if err != nil {
		return nil, err
	}
	record, err := d.record()
	if err != nil || (record.Name == "" && len(own) == 0) {
		return nil, err
	}
	volumes, err := d.volumes(ctx)
	if err != nil {
		return nil, err
	}
	earlier := d.readEarlierFiles(ctx, record, own)
	return own, d.updateRecord(func(record *ownership.Stack) {
		if len(own) > 0 {
			record.Name = d.name()
		}
		earlier.remember(record, own)
		d.rememberContainers(record, own, volumes, nil)
	})
}

// readStaged reads the files in a copy of the release, and returns the paths that they will have in the app's folder.
func (d Deployment) readStaged(ctx context.Context, release, scratch string) (project, config, error) {
	files, err := d.projectIn(ctx, release, scratch)
	if err != nil {
		return files, config{}, err
	}
	if unready := d.withoutUnreadyFiles(); unready != nil {
		if files, err = files.withOverride(filepath.Join(scratch, "compose.unready.yaml"), unready); err != nil {
			return files, config{}, err
		}
	}
	printed, err := files.printConfig(ctx, false)
	if err != nil {
		return files, config{}, err
	}
	cfg, err := parseConfig(bytes.ReplaceAll(printed, inJSON(release), inJSON(d.Root)))
	return files, cfg, err
}

// withoutUnreadyFiles returns an override that leaves out the host's env files that a task may yet write.
func (d Deployment) withoutUnreadyFiles() (override []byte) {
	for _, s := range d.Stack.Services {
		if slices.ContainsFunc(s.HostFiles, func(path string) bool {
			_, err := os.Stat(path)
			return err != nil || d.Written[path] != ""
		}) {
			override = fmt.Appendf(override, "  %s: {env_file: !reset [], label_file: !reset []}\n", quote(s.Name))
		}
	}
	if override == nil {
		return nil
	}
	return append([]byte("services:\n"), override...)
}

func (d Deployment) rememberOrder(record *ownership.Stack, cfg config) {
	for name, s := range cfg.Services {
		if _, known := record.Services[name]; known {
			updateService(record, name, func(known *ownership.Service) { known.DependsOn = text.Keys(s.DependsOn) })
		}
	}
}

// reportAdoption says, whenever none of the containers is ours yet, what the stack finds and which volumes start empty.
func (d Deployment) reportAdoption(c change) error {
	if len(c.own) > 0 {
		return nil
	}
	if len(c.taken) > 0 {
		d.Note("adopts the running stack " + d.name())
	}
	if others := servicesOf(c.others()); len(others) > 0 {
		d.Note("leaves " + text.List(others) + " alone, which the files do not name")
	}
	for _, v := range d.Stack.Volumes {
		switch name := c.config.Volumes[v.Key].Name; {
		case c.volumes.has(name):
			d.Note("adopts volume " + name)
		case v.External:
			return fmt.Errorf("the external volume %s does not exist on this node", name)
		default:
			d.Note("creates volume " + name)
		}
	}
	return nil
}
