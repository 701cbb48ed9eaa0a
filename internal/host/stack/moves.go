package stack

import (
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// moves are the steps of a change, in their order.
type moves struct {
	stop, remove []container
	// setAside are the containers that are taken over, and remake the networks to remove for Compose to make again.
	setAside []container
	remake   []string
	// carry has, by service and replica, the anonymous volumes that no container is left to hand on.
	carry map[string]map[int]map[string]string
	// recreate are the services for which Compose makes new containers. It is empty if there is no old one to replace.
	recreate []string
	// start are the services to bring up with what they depend on, and restart those to start again alone.
	start, restart []string
}

// moves leaves a container to Compose where it can, since that makes the successor before it stops the old one.
func (c change) moves(s plan.Stack) moves {
	m := moves{remove: slices.Clone(c.surplus), carry: map[string]map[int]map[string]string{}, setAside: c.taken, remake: c.remade}
	isOrdinary := func(service string) bool { return !slices.Contains(c.rolled, service) }
	var replaced []container
	for _, service := range s.Services {
		if !isOrdinary(service.Name) {
			m.remove = append(m.remove, filter(ofService(c.own, service.Name), c.isInTheWay)...)
			continue
		}
		staying := c.staying(service)
		going := filter(ofService(c.own, service.Name), func(one container) bool { return !one.isAmong(staying) })
		m.remove = append(m.remove, going...)
		if carried := c.toCarry(service, staying); len(carried) > 0 {
			m.carry[service.Name] = carried
		}
		if slices.Contains(c.outdated, service.Name) || m.carry[service.Name] != nil {
			m.recreate, replaced = append(m.recreate, service.Name), append(replaced, staying...)
		}
	}
	if len(replaced)+len(m.carry) == 0 {
		m.recreate = nil
	}
	m.start = filter(s.WithFollowers(c.pending), isOrdinary)
	m.restart = filter(c.restarting, func(service string) bool { return isOrdinary(service) && !slices.Contains(m.start, service) })

	restarted := filter(slices.Concat(c.restarting, s.WithFollowers(c.outdated)), isOrdinary)
	m.stop = filter(c.own, func(one container) bool {
		return one.isAmong(m.remove) || (slices.Contains(restarted, one.service()) && !one.isAmong(replaced))
	})
	// Compose runs no hook for a container that it replaces, and minds no order.
	if slices.ContainsFunc(replaced, c.hasPreStop) || len(stopOrder(slices.Concat(m.stop, replaced), c.record)) > 1 {
		m.stop = append(m.stop, replaced...)
	}
	m.stop = append(m.stop, c.taken...)
	return m
}

// isInTheWay reports whether a container of a start-first service must go first all the same. Another service may
// be about to publish its port. plan.DowntimeOf tells the approver the same.
func (c change) isInTheWay(one container) bool {
	return c.isOnRemadeNetwork(one) || (one.publishesFixedPort() && one.isAmong(c.stale))
}

// staying returns the service's containers that are kept, or that Compose can replace.
func (c change) staying(service plan.Service) []container {
	outdated, reattached := slices.Contains(c.outdated, service.Name), c.reattached(service.Name)
	fit := filter(ofService(c.own, service.Name), func(one container) bool {
		return !one.isHalfMade() && !c.isOnRemadeNetwork(one) &&
			(!outdated || c.layouts[service.Name].passesOnRightly(one, reattached[one.number()]))
	})
	return fit[:min(len(fit), service.Replicas)]
}

// toCarry returns the anonymous volumes of the replicas that the service lacks.
func (c change) toCarry(service plan.Service, staying []container) map[int]map[string]string {
	carried := c.reattached(service.Name)
	for _, one := range staying {
		delete(carried, one.number())
	}
	numbers := slices.Sorted(maps.Keys(carried))
	for _, number := range numbers[min(len(numbers), service.Replicas-len(staying)):] {
		delete(carried, number)
	}
	return carried
}

func (c change) hasPreStop(one container) bool {
	_, carried := one.variable(preStopVariable)
	return carried || len(c.record.Containers[one.ID].PreStop) > 0
}
