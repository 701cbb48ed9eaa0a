package stack

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

// survey compares the containers with the stack. It reads no Compose file, so that a check is cheap.
type survey struct {
	record       ownership.Stack
	own, foreign []container
	// surplus are our containers of services that were removed, renamed or left out by the profiles.
	surplus []container
	// pending are the services that are not yet as they should be, and outdated those of them that need new containers.
	pending, outdated []string
	// stale are the containers for which a service is outdated, and differing those of them that are not what the revision asks for.
	stale, differing []container
	// restarting are the others, if they are to be restarted.
	restarting []string
}

func (d Deployment) survey(ctx context.Context) (s survey, err error) {
	if s.own, s.foreign, err = d.containers(ctx, d.name()); err != nil {
		return s, err
	}
	if s.record, err = d.record(); err != nil {
		return s, err
	}
	s.surplus = filter(s.own, func(c container) bool { return !d.has(c.service()) })
	for _, service := range d.Stack.Services {
		// An image that is not pinned can change under its name.
		image, _ := d.imageID(ctx, d.imageOf(service.Name))
		own, version := ofService(s.own, service.Name), d.version(service)
		differing := filter(own, func(c container) bool { return c.Config.Labels[versionLabel] != version || c.Image != image })
		stale := filter(own, func(c container) bool { return c.isAmong(differing) || d.isStale(c, s.record) })
		s.stale, s.differing = append(s.stale, stale...), append(s.differing, differing...)
		isUnwell := func(c container) bool {
			waiting, err := judge(c, service, c.RestartCount, time.Now(), 0)
			return waiting != "" || err != nil
		}
		byHand := slices.ContainsFunc(ofService(s.foreign, service.Name), func(c container) bool { return !c.isSetAside() })
		switch {
		case len(stale) > 0:
			s.pending, s.outdated = append(s.pending, service.Name), append(s.outdated, service.Name)
		case byHand || len(own) != service.Replicas || slices.ContainsFunc(own, isUnwell):
			s.pending = append(s.pending, service.Name)
		case d.Restart && slices.ContainsFunc(own, container.isUp):
			s.restarting = append(s.restarting, service.Name)
		}
	}
	return s, nil
}

// isStale reports whether a container must be made again even if its definition is the approved one.
func (n Node) isStale(c container, record ownership.Stack) bool {
	known := record.Containers[c.ID]
	detached := slices.ContainsFunc(known.Networks, func(name string) bool {
		_, attached := c.NetworkSettings.Networks[name]
		return !attached
	})
	updated := known.Limits != "" && known.Limits != c.limits()
	return known.Outdated || detached || updated || c.isHalfMade() || c.role() != serving || missedPostStart(c, record) ||
		c.State.Status == "paused" || c.State.Status == "dead" || n.filesChanged(c, known.Files)
}

func missedPostStart(c container, record ownership.Stack) bool {
	since := record.Services[c.service()].Starting
	return !since.IsZero() && c.State.StartedAt.After(since)
}

// NeedsUp words what is to be done about containers that are missing, outdated, unwell or surplus.
// A job that has finished well is none of these.
func (d Deployment) NeedsUp(ctx context.Context) (string, error) {
	defer d.connect(ctx)()
	s, err := d.survey(ctx)
	needs := slices.Concat(word("up", s.pending), word("restart", s.restarting), word("remove", servicesOf(s.surplus)))
	return strings.Join(needs, "; "), err
}

func word(verb string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{verb + " " + text.List(names)}
}

// wordEach is word for a phrase that ends in a noun, which it makes plural for several names.
func wordEach(phrase string, names []string) []string {
	if len(names) > 1 {
		phrase += "s"
	}
	return word(phrase, names)
}
