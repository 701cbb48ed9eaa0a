package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

type volumeConfig struct{ resourceConfig }

// resource is the part of docker inspect that volumes and networks have in common.
type resource struct {
	Name, Driver    string
	Options, Labels map[string]string
}

type volume resource

// volumes are all that the engine has, by name.
type volumes map[string]volume

func (all volumes) has(name string) bool {
	_, has := all[name]
	return has
}

func (n Node) volumes(ctx context.Context) (volumes, error) {
	described, err := n.quick.volumes(ctx)
	if err != nil {
		described, err = describe[volume](ctx, n, []string{"volume", "ls", "--quiet"}, "volume", "inspect")
	}
	all := volumes{}
	for _, v := range described {
		all[v.Name] = v
	}
	return all, err
}

// deviceOf returns the host's folder that a volume with these options stands for, if it does.
func deviceOf(options map[string]string) string {
	if strings.Contains(options["o"], "bind") {
		return options["device"]
	}
	return ""
}

func (v volume) device() string { return deviceOf(v.Options) }

func (v volume) storage() ownership.Storage { return storageIn(v.Name, v.device(), "") }

// isKeyOf reports whether the other is the volume that Compose makes from this one's key, in another stack.
func (v volume) isKeyOf(other ownership.Storage) bool {
	key := v.Labels[volumeLabel]
	return key != "" && strings.HasSuffix(other.Volume, "_"+key)
}

// differsFrom names a setting in which a volume or network is not as the files say, or returns "".
// The engine adds options of its own to a network.
func (r resource) differsFrom(want resourceConfig, defaultDriver string) string {
	driver := func(name string) string { return strings.TrimSuffix(cmp.Or(name, defaultDriver), ":latest") }
	labels := maps.Clone(r.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		_, wanted := want.Labels[key]
		// Labels that someone else gave are not the files' to account for.
		return !wanted && (strings.HasPrefix(key, "com.docker.") || r.Labels[projectLabel] == "")
	})
	switch {
	case driver(r.Driver) != driver(want.Driver):
		return "driver"
	case !includes(r.Options, want.DriverOpts):
		return "driver_opts"
	case !maps.Equal(labels, want.Labels):
		return "labels"
	}
	return ""
}

func includes(all, some map[string]string) bool {
	for key, value := range some {
		if got, has := all[key]; !has || got != value {
			return false
		}
	}
	return true
}

func (v volume) differsFrom(want volumeConfig) string {
	if v.Labels[projectLabel] == "" && want.Driver == "" && len(want.DriverOpts)+len(want.Labels) == 0 {
		return "" // it was made by hand, and the files only name it
	}
	if setting := resource(v).differsFrom(want.resourceConfig, "local"); setting != "" || includes(want.DriverOpts, v.Options) {
		return setting
	}
	return "driver_opts"
}

// checkVolumes refuses a volume that is not as the files say. The engine cannot change one, and we delete none.
func (d Deployment) checkVolumes(c change) error {
	for _, key := range text.Keys(c.config.Volumes) {
		want := c.config.Volumes[key]
		if !c.volumes.has(want.Name) || bool(want.External) || d.StepsBack {
			continue
		}
		if setting := c.volumes[want.Name].differsFrom(want); setting != "" {
			return fmt.Errorf("the volume %s differs from the files in its %s, and a volume cannot be changed: "+
				"put the setting back, or give the volume another name and copy the data there", want.Name, setting)
		}
	}
	return nil
}
