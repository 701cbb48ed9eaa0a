package stack

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

var anonymousName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// newAnonymous stands for the volume that the engine has yet to make. No volume can have the name.
const newAnonymous = "(new)"

// anonymous returns the container's anonymous volumes by target.
func (c container) anonymous() map[string]string {
	found := map[string]string{}
	for _, m := range c.Mounts {
		if m.Type == "volume" && anonymousName.MatchString(m.Name) {
			found[path.Clean(m.Destination)] = m.Name
		}
	}
	return found
}

func rememberAnonymous(s *ownership.Service, c container) {
	found := c.anonymous()
	if len(found) == 0 {
		return
	}
	if s.Anonymous == nil {
		s.Anonymous = map[int]map[string]string{}
	}
	if s.Anonymous[c.number()] == nil {
		s.Anonymous[c.number()] = map[string]string{}
	}
	maps.Copy(s.Anonymous[c.number()], found)
}

// reattached returns, by replica and target, the anonymous volumes that a service gets back.
func (l layout) reattached(s ownership.Service, existing volumes) map[int]map[string]string {
	replicas := map[int]map[string]string{}
	for number, remembered := range s.Anonymous {
		wanted := maps.Clone(remembered)
		maps.DeleteFunc(wanted, func(target, name string) bool {
			return !slices.Contains(l.anonymous, target) || !existing.has(name)
		})
		if len(wanted) > 0 {
			replicas[number] = wanted
		}
	}
	return replicas
}

// mounts returns what the service's first replica would have.
func (l layout) mounts(reattached map[int]map[string]string) mounts {
	var first map[string]string
	if len(reattached) > 0 {
		first = reattached[slices.Min(slices.Collect(maps.Keys(reattached)))]
	}
	all := slices.Clone(l.named)
	for _, target := range l.anonymous {
		name, found := first[target]
		if !found {
			name = newAnonymous
		}
		all = append(all, ownership.Mount{Target: target, Storage: ownership.Storage{Volume: name}})
	}
	return all.sorted()
}

// passesOnRightly reports whether Compose may recreate the container. It hands the successor whatever is mounted where
// that wants an anonymous volume: also a named volume or a host path that the approved files have dropped.
func (l layout) passesOnRightly(c container, reattached map[string]string) bool {
	anonymous, all := c.anonymous(), c.mounts(nil)
	return !slices.ContainsFunc(l.anonymous, func(target string) bool {
		return anonymous[target] != reattached[target] || (anonymous[target] == "" && all.has(target) && !l.borrows)
	})
}

// createCarrier makes a container that never runs, and only keeps a replica's anonymous volumes. Compose takes it for
// the replica's old container, and hands the volumes to the one that it makes in its place.
func (d Deployment) createCarrier(ctx context.Context, service string, number int, volumes map[string]string) error {
	args := []string{"--name", fmt.Sprintf("%s-%s-%d-volumes", d.name(), service, number)}
	for label, value := range map[string]string{
		projectLabel: d.name(), serviceLabel: service, numberLabel: strconv.Itoa(number), oneOffLabel: "False",
		configHashLabel: "none", ownerLabel: d.Project,
	} {
		args = append(args, "--label", label+"="+value)
	}
	for target, name := range volumes {
		args = append(args, "--volume", name+":"+target)
	}
	return d.createIdle(ctx, service, args...)
}

// createIdle makes a container of the service's image that cannot be started.
func (d Deployment) createIdle(ctx context.Context, service string, flags ...string) error {
	args := append([]string{"create", "--network", "none", "--entrypoint", "/none"}, flags...)
	if platform := d.Stack.PlatformOf(service); platform != "" {
		args = append(args, "--platform", platform)
	}
	return d.tell(ctx, append(args, "--", d.imageOf(service))...)
}
