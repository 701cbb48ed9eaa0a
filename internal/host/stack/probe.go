package stack

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/health"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const engineProbeTimeout = 10 * time.Second

// containersCheck probes a stack's containers through the engine's API, so that a probe starts no process.
type containersCheck struct {
	node  Node
	stack plan.Stack
	// mayBeAbsent is set if the stack need not have been brought up.
	mayBeAbsent bool
	// api is nil until the first probe.
	api      *engineAPI
	restarts map[string]health.Restarts
}

// HealthCheck returns the check of a stack's containers. With mayBeAbsent, a missing container is no fault.
func (n Node) HealthCheck(s plan.Stack, mayBeAbsent bool) health.Check {
	return &containersCheck{node: n, stack: s, mayBeAbsent: mayBeAbsent}
}

// Probe implements health.Check.
func (check *containersCheck) Probe(ctx context.Context) health.Finding {
	ctx, cancel := context.WithTimeout(ctx, engineProbeTimeout)
	defer cancel()
	all, err := check.containers(ctx)
	if errors.Is(err, fs.ErrPermission) {
		return health.Found(health.Unchecked, "the agent's user may not use Docker")
	}
	if err != nil {
		return health.Found(health.Unchecked, "Docker does not answer")
	}
	return check.assess(all, time.Now())
}

// Close implements health.Check.
func (check *containersCheck) Close() {
	if check.api != nil {
		check.api.close()
	}
}

func (check *containersCheck) containers(ctx context.Context) ([]container, error) {
	if check.api == nil {
		check.api = new(check.node.openLastingAPI(ctx))
	}
	return check.api.ownContainers(ctx, check.node.NameOf(check.stack), check.node.Project)
}

// ownContainers returns those of a stack's services that carry the project's label.
func (api engineAPI) ownContainers(ctx context.Context, stack, project string) ([]container, error) {
	labels := []string{projectLabel + "=" + stack, ownerLabel + "=" + project}
	all, err := api.containersMatching(ctx, map[string][]string{"label": labels})
	return filter(all, func(c container) bool { return c.Config.Labels[oneOffLabel] != "True" }), err
}

func (check *containersCheck) assess(all []container, now time.Time) health.Finding {
	restarts := map[string]health.Restarts{}
	var findings []health.Finding
	all = filter(all, func(c container) bool { return !c.isSpare() })
	for _, s := range check.stack.Services {
		own := ofService(all, s.Name)
		// A job that has ended leaves nothing that must be there: docker container prune removes it.
		if len(own) < s.Replicas && !s.OneShot && !check.mayBeAbsent {
			findings = append(findings, missingContainers(s, len(own)))
		}
		for _, c := range own {
			restarts[c.ID] = check.restarts[c.ID].After(c.RestartCount, c.State.StartedAt, now)
			findings = append(findings, assessContainer(c, s, restarts[c.ID].State(now)))
		}
	}
	check.restarts = restarts
	return health.Worst(findings)
}

func missingContainers(s plan.Service, has int) health.Finding {
	if has == 0 {
		return health.Found(health.Unwell, "service %s has no container", s.Name)
	}
	return health.Found(health.Unwell, "service %s has %d of its %s", s.Name, has, text.Count(s.Replicas, "container"))
}

// assessContainer is judge for a container that was well once. byRestarts is what its restarts say of it.
func assessContainer(c container, s plan.Service, byRestarts health.State) health.Finding {
	switch state := c.State; {
	case state.Status == "exited":
		return assessExit(c, s)
	case state.Status == "restarting" || byRestarts == health.Unwell:
		return health.Found(health.Unwell, "service %s is in a crash loop", s.Name)
	case state.Status != "running":
		return health.Found(health.Unwell, "service %s is %s, not running", s.Name, state.Status)
	case state.Health.Status == "unhealthy":
		return health.Found(health.Unwell, "service %s fails its container's health check", s.Name)
	case state.Health.Status == "starting":
		return health.Found(health.Undecided, "service %s has not passed its health check", s.Name)
	}
	return health.Finding{State: byRestarts}
}

func assessExit(c container, s plan.Service) health.Finding {
	// The engine would have restarted such a container, unless someone stopped it.
	policy := c.HostConfig.RestartPolicy.Name
	alwaysRestarts := policy == "always" || policy == "unless-stopped"
	switch {
	case c.State.ExitCode != 0 && c.State.OOMKilled:
		return health.Found(health.Unwell, "service %s ran out of memory, and was killed", s.Name)
	case c.State.ExitCode != 0:
		return health.Found(health.Unwell, "service %s exited with code %d", s.Name, c.State.ExitCode)
	case !s.OneShot && (len(s.Ports) > 0 || alwaysRestarts):
		return health.Found(health.Unwell, "service %s is stopped", s.Name)
	}
	return health.Finding{State: health.Well}
}
