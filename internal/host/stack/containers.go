package stack

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

// The labels that Compose sets, and ours.
const (
	projectLabel     = "com.docker.compose.project"
	serviceLabel     = "com.docker.compose.service"
	numberLabel      = "com.docker.compose.container-number"
	oneOffLabel      = "com.docker.compose.oneoff"
	configHashLabel  = "com.docker.compose.config-hash"
	dependsOnLabel   = "com.docker.compose.depends_on"
	workingDirLabel  = "com.docker.compose.project.working_dir"
	configFilesLabel = "com.docker.compose.project.config_files"
	envFilesLabel    = "com.docker.compose.project.environment_file"
	volumeLabel      = "com.docker.compose.volume"
	ownerLabel       = "countersign.project"
	versionLabel     = "countersign.version"
)

// container is the part of docker inspect that we read.
type container struct {
	ID, Name, Image string
	RestartCount    int
	Config          struct {
		Image  string
		Labels map[string]string
		Env    []string
		Tty    bool
	}
	State struct {
		Status    string
		ExitCode  int
		OOMKilled bool
		StartedAt time.Time
		Health    struct{ Status string }
	}
	Mounts     []mountPoint
	HostConfig struct {
		resources
		RestartPolicy struct {
			Name              string
			MaximumRetryCount int
		}
		PortBindings map[string][]portBinding
		Tmpfs        map[string]string
		Mounts       []struct {
			Target        string
			VolumeOptions struct{ Subpath string }
		}
	}
	NetworkSettings struct{ Networks map[string]endpoint }
}

// resources are what `docker update` can change, besides the restart policy.
type resources struct {
	Memory, MemoryReservation, PidsLimit, BlkioWeight int64
	NanoCpus, CPUShares, CPUQuota, CPUPeriod          int64
	CpusetCpus, CpusetMems                            string
}

type portBinding struct{ HostPort string }

// mountPoint is a mount as the engine has it. Name is a volume's.
type mountPoint struct {
	Type, Name, Source, Destination string
	RW                              bool
}

// endpoint is a container's place in a network.
type endpoint struct {
	NetworkID                    string
	Aliases, Links               []string
	DriverOpts                   map[string]string
	IPAMConfig                   map[string]any
	IPAddress, GlobalIPv6Address string `json:",omitempty"`
}

func (c container) name() string    { return strings.TrimPrefix(c.Name, "/") }
func (c container) service() string { return c.Config.Labels[serviceLabel] }

func (c container) number() int {
	number, _ := strconv.Atoi(c.Config.Labels[numberLabel])
	return number
}

// isUp reports whether the container has processes, or is about to have them again.
func (c container) isUp() bool {
	return slices.Contains([]string{"running", "restarting", "paused"}, c.State.Status)
}

// limits tells whether someone has changed a container in place. Engines differ in how they write "no".
func (c container) limits() digest.Digest {
	restart := c.HostConfig.RestartPolicy
	return digest.Of(fmt.Append(nil, c.HostConfig.resources, cmp.Or(restart.Name, "no"), restart.MaximumRetryCount))
}

func (c container) publishesFixedPort() bool {
	for _, bindings := range c.HostConfig.PortBindings {
		if slices.ContainsFunc(bindings, func(b portBinding) bool { return b.HostPort != "" && b.HostPort != "0" }) {
			return true
		}
	}
	return false
}

func (c container) neverStarted() bool { return c.State.Status == "created" }

// Compose makes a container's successor under such a name, and renames it last.
var temporaryName = regexp.MustCompile(`^/[0-9a-f]{12}_`)

// isHalfMade reports whether Compose was interrupted before the container had its name, or had started.
func (c container) isHalfMade() bool { return c.neverStarted() || temporaryName.MatchString(c.Name) }

func (c container) variable(name string) (string, bool) {
	for _, entry := range c.Config.Env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// ofService returns a service's containers, the lowest number first.
func ofService(all []container, service string) []container {
	found := filter(all, func(c container) bool { return c.service() == service })
	slices.SortStableFunc(found, func(a, b container) int { return a.number() - b.number() })
	return found
}

func servicesOf(containers []container) (names []string) {
	for _, c := range containers {
		names = append(names, c.service())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func idsOf(containers []container) (ids []string) {
	for _, c := range containers {
		ids = append(ids, c.ID)
	}
	return ids
}

func (c container) isAmong(others []container) bool { return slices.Contains(idsOf(others), c.ID) }

// containers returns the containers of a stack's services, stopped ones too: those that the project made, and those
// that were started by hand under the same name. It refuses a stack that belongs to another project.
func (n Node) containers(ctx context.Context, stack string) (own, foreign []container, err error) {
	all, err := n.inspect(ctx, "label="+projectLabel+"="+stack)
	for _, c := range all {
		switch owner := c.Config.Labels[ownerLabel]; {
		case owner != "" && owner != n.Project:
			return nil, nil, &otherOwnerError{stack: stack, owner: owner}
		case c.Config.Labels[oneOffLabel] == "True":
		case owner == n.Project:
			own = append(own, c)
		case c.Config.Labels[configHashLabel] != "": // any other has only the labels of an image that Compose built
			foreign = append(foreign, c)
		}
	}
	return own, foreign, err
}

// otherOwnerError means that nothing in the stack is this project's to change.
type otherOwnerError struct{ stack, owner string }

func (e *otherOwnerError) Error() string {
	return fmt.Sprintf("the stack %s on this node belongs to project %s: give this one another --compose-name",
		e.stack, e.owner)
}

// inspect describes the containers that match.
func (n Node) inspect(ctx context.Context, match string) ([]container, error) {
	key, value, _ := strings.Cut(match, "=")
	if all, err := n.quick.containersMatching(ctx, map[string][]string{key: {value}}); err == nil {
		return all, nil
	}
	return describe[container](ctx, n, []string{"ps", "--all", "--quiet", "--filter", match}, "inspect")
}
