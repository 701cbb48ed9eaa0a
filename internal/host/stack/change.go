package stack

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// change is all that is known about a deploy before anything is touched.
type change struct {
	survey
	config config
	// release is a folder that has the release.
	release  string
	volumes  volumes
	networks []network
	// taken are the containers that were started by hand, and that ours replace.
	taken []container
	// remade are the networks that differ from the files.
	remade []string
	// rolled are the pending services that are updated start-first.
	rolled []string
	// layouts are those of the services that get new containers.
	layouts map[string]layout
	// fresh has, by service, the storage that the approvers let it start empty on.
	fresh map[string][]ownership.Storage
	notes []string
}

// consider works out the change, and refuses one that would do harm. Its record has the mounts of the taken containers.
func (d Deployment) consider(ctx context.Context, s survey, cfg config, release string) (c change, err error) {
	c = change{survey: s, config: cfg, release: release}
	if c.volumes, err = d.volumes(ctx); err != nil {
		return c, err
	}
	if c.networks, err = d.networks(ctx); err != nil {
		return c, err
	}
	c.taken = d.toTakeOver(c)
	c.rememberTaken(&c.record)
	if c.remade, err = d.staleNetworks(ctx, c); err != nil {
		return c, err
	}
	c.spread(d.Stack)
	c.chooseRolled(d.Stack)
	if c.layouts, err = d.layouts(ctx, c); err != nil {
		return c, err
	}
	if err := d.checkOverlap(c); err != nil {
		return c, err
	}
	if err := d.guardData(ctx, &c); err != nil {
		return c, err
	}
	if err := d.checkVolumes(c); err != nil {
		return c, err
	}
	return c, d.checkNames(ctx, c)
}

// spread adds the services that cannot keep their containers, because a network or a container that they are in goes.
func (c *change) spread(s plan.Stack) {
	outdate := func(service string) {
		if !slices.Contains(c.outdated, service) {
			c.outdated = append(c.outdated, service)
		}
	}
	for _, service := range s.Services {
		own := ofService(c.own, service.Name)
		if (len(own) == 0 && service.Replicas > 0) || slices.ContainsFunc(own, c.isOnRemadeNetwork) {
			outdate(service.Name)
		}
	}
	for known := -1; known != len(c.outdated); {
		known = len(c.outdated)
		for _, service := range s.Services {
			if slices.ContainsFunc(c.outdated, c.config.Services[service.Name].livesIn) {
				outdate(service.Name)
			}
		}
	}
	c.pending = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.pending, c.outdated))))
}

// chooseRolled also takes the start-first services that are to be restarted. New containers do that with no gap.
func (c *change) chooseRolled(s plan.Stack) {
	for _, service := range s.Services {
		if service.StartFirst == nil {
			continue
		}
		others := filter(c.outdated, func(name string) bool { return name != service.Name })
		if slices.Contains(c.restarting, service.Name) || slices.Contains(s.WithFollowers(others), service.Name) {
			c.stale = append(c.stale, ofService(c.own, service.Name)...)
			c.pending = slices.Compact(slices.Sorted(slices.Values(append(c.pending, service.Name))))
		}
		if slices.Contains(c.pending, service.Name) {
			c.rolled = append(c.rolled, service.Name)
		}
	}
}

func (c change) isOnRemadeNetwork(user container) bool {
	joined := text.Keys(user.NetworkSettings.Networks)
	return slices.ContainsFunc(c.remade, func(name string) bool { return slices.Contains(joined, name) })
}

func (d Deployment) layouts(ctx context.Context, c change) (map[string]layout, error) {
	layouts := map[string]layout{}
	for _, s := range d.Stack.Services {
		if !slices.Contains(c.pending, s.Name) || s.Replicas == 0 {
			continue
		}
		declared, err := d.imageVolumes(ctx, d.imageOf(s.Name))
		if err != nil {
			return nil, err
		}
		inRelease := map[string]string{}
		for _, m := range s.Mounts {
			inRelease[path.Clean(m.Target)] = disk.RealDir(filepath.Join(d.Root, m.Source))
		}
		layouts[s.Name] = c.config.layoutOf(s.Name, declared, inRelease)
	}
	return layouts, nil
}

func (c change) reattached(service string) map[int]map[string]string {
	return c.layouts[service].reattached(c.record.Services[service], c.volumes)
}

// mounts returns what each service that gets new containers would have.
func (c change) mounts() map[string]mounts {
	all := map[string]mounts{}
	for service, l := range c.layouts {
		if slices.Contains(c.outdated, service) || len(ofService(c.taken, service)) > 0 {
			all[service] = l.mounts(c.reattached(service))
		}
	}
	return all
}

func (c change) borrowers() []string {
	return filter(text.Keys(c.layouts), func(service string) bool { return c.layouts[service].borrows })
}

// checkNames refuses a stack, or a container, that only happens to have the name of ours.
func (d Deployment) checkNames(ctx context.Context, c change) error {
	if err := d.checkOthers(c); err != nil {
		return err
	}
	for _, service := range c.pending {
		name := c.config.Services[service].ContainerName
		if name == "" {
			continue
		}
		sameName, err := d.inspect(ctx, "name=^/?"+strings.ReplaceAll(name, ".", `\.`)+"$")
		if err != nil {
			return err
		}
		if len(sameName) > 0 && !sameName[0].isAmong(c.own) && !sameName[0].isAmong(c.taken) {
			return fmt.Errorf("service %s wants the name %s, which a container has that is not this project's: "+
				"remove or rename it", service, name)
		}
	}
	return nil
}

// checkExternals refuses while a volume or network that the files expect is missing.
func (c change) checkExternals() error {
	for _, key := range text.Keys(c.config.Volumes) {
		if v := c.config.Volumes[key]; bool(v.External) && !c.volumes.has(v.Name) {
			return fmt.Errorf("the external volume %s does not exist on this node", v.Name)
		}
	}
	for _, key := range text.Keys(c.config.Networks) {
		want := c.config.Networks[key]
		exists := slices.ContainsFunc(c.networks, func(n network) bool { return n.Name == want.Name || n.ID == want.Name })
		if bool(want.External) && !exists {
			return fmt.Errorf("the external network %s does not exist on this node", want.Name)
		}
	}
	return nil
}
