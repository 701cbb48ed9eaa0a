package stack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// role is where a container of a start-first service stands. It is part of the container's name, so the engine itself
// keeps all that the next run must know of an update that was cut short.
type role int

const (
	// serving has the replica's own name.
	serving role = iota
	// incoming is not yet known to be well, or has been found not to be.
	incoming
	// bridging has the replica's name in capitals. Two containers cannot have one name, but DNS takes these two for
	// the same, so at no moment does the name have no answer.
	bridging
	// outgoing finishes the requests that it has.
	outgoing
)

// replicaName is the one that Compose gives.
func replicaName(stack, service string, number int, r role) string {
	name := fmt.Sprintf("%s-%s-%d", stack, service, number)
	return map[role]string{serving: name, incoming: name + "-new", bridging: strings.ToUpper(name), outgoing: name + "-old"}[r]
}

func (c container) nameAs(r role) string {
	return replicaName(c.Config.Labels[projectLabel], c.service(), c.number(), r)
}

// role is serving for any container that no update has renamed.
func (c container) role() role {
	for _, r := range []role{serving, incoming, bridging, outgoing} {
		if c.name() == c.nameAs(r) {
			return r
		}
	}
	return serving
}

// isSpare reports whether the container is beside the one that serves, and so says nothing about the service.
func (c container) isSpare() bool { return c.role() == incoming || c.role() == outgoing }

// replacement gives a replica a new container. It has no old one if the service grows.
type replacement struct {
	number int
	old    *container
}

// rota is how a start-first service gets from its containers to those that it should have.
type rota struct {
	// groups come one after another.
	groups [][]replacement
	extra  []container
}

// rotaOf numbers the replicas from 1, as a proxy expects. Those that are missing come first, so that the service
// never has fewer than before, and a bad version fails before it has replaced any.
func rotaOf(s plan.Service, own []container, isStale func(container) bool) (r rota) {
	byNumber := map[int]container{}
	for _, c := range own {
		if _, taken := byNumber[c.number()]; taken || c.number() < 1 || c.number() > s.Replicas || c.isHalfMade() {
			r.extra = append(r.extra, c)
			continue
		}
		byNumber[c.number()] = c
	}
	var missing, replaced []replacement
	for number := 1; number <= s.Replicas; number++ {
		switch c, exists := byNumber[number]; {
		case !exists:
			missing = append(missing, replacement{number: number})
		case isStale(c) || c.name() != c.nameAs(serving):
			replaced = append(replaced, replacement{number, &c})
		}
	}
	if missing != nil {
		r.groups = append(r.groups, missing)
	}
	size := s.StartFirst.Parallelism
	if size < 1 {
		size = max(len(replaced), 1)
	}
	r.groups = slices.AppendSeq(r.groups, slices.Chunk(replaced, size))
	return r
}
