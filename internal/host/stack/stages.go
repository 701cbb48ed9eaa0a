package stack

import (
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// stage is a part of a change: moves of ordinary services, and then the start-first services that waited for those.
type stage struct {
	moves
	rolled []string
}

// needs returns what the services depend on, however indirectly.
func (c config) needs(services []string) (needed []string) {
	for queue := slices.Clone(services); len(queue) > 0; queue = queue[1:] {
		for _, other := range text.Keys(c.Services[queue[0]].DependsOn) {
			if _, enabled := c.Services[other]; enabled && !slices.Contains(needed, other) {
				needed, queue = append(needed, other), append(queue, other)
			}
		}
	}
	return needed
}

// awaited returns the other services whose health or end these wait for.
func (c config) awaited(services []string) (others []string) {
	for _, name := range services {
		for other, dependency := range c.Services[name].DependsOn {
			if dependency.Condition != "service_started" && !slices.Contains(services, other) {
				others = append(others, other)
			}
		}
	}
	return others
}

// levels numbers the services so that each comes after all of the rolled ones that it depends on.
func (c config) levels(rolled []string) (level map[string]int, highest int) {
	level = map[string]int{}
	var find func(string) int
	find = func(name string) int {
		if _, known := level[name]; !known {
			level[name] = 0 // Compose has refused a cycle, and this would end one
			for other := range c.Services[name].DependsOn {
				after := find(other)
				if slices.Contains(rolled, other) {
					after++
				}
				level[name] = max(level[name], after)
			}
		}
		return level[name]
	}
	for name := range c.Services {
		highest = max(highest, find(name))
	}
	return level, highest
}

// stages splits the moves, so that what depends on a start-first service is touched only once that has been updated.
func (c change) stages(s plan.Stack) []stage {
	all := c.moves(s)
	if len(c.rolled) == 0 {
		return []stage{{moves: all}}
	}
	level, highest := c.config.levels(c.rolled)
	// The old containers may still use a service that is dropped. It goes before any other could want its port or volume.
	last := highest + 1
	ofSurplus := last
	for _, name := range filter(c.pending, func(name string) bool { return !slices.Contains(c.rolled, name) }) {
		ofSurplus = min(ofSurplus, level[name])
	}
	turnOf := func(one container) int {
		switch {
		case one.isAmong(c.taken), c.isOnRemadeNetwork(one), slices.Contains(c.rolled, one.service()):
			return 0
		case one.isAmong(c.surplus):
			return ofSurplus
		}
		return level[one.service()]
	}
	// Compose is told to leave dependencies alone, so they are named. A job among them then runs again, as it would have.
	start := slices.Concat(all.start, c.config.needs(slices.Concat(all.start, c.rolled)))
	start = filter(slices.Compact(slices.Sorted(slices.Values(start))), func(name string) bool { return !slices.Contains(c.rolled, name) })

	stages := make([]stage, last+1)
	for i := range stages {
		isDue := func(name string) bool { return level[name] == i }
		goes := func(one container) bool { return turnOf(one) == i }
		carry := maps.Clone(all.carry)
		maps.DeleteFunc(carry, func(name string, _ map[int]map[string]string) bool { return !isDue(name) })
		stages[i] = stage{rolled: filter(c.rolled, isDue), moves: moves{
			stop: filter(all.stop, goes), remove: filter(all.remove, goes), carry: carry,
			recreate: filter(all.recreate, isDue), start: filter(start, isDue), restart: filter(all.restart, isDue),
		}}
	}
	stages[0].setAside, stages[0].remake = all.setAside, all.remake
	return filter(stages, func(s stage) bool {
		return len(s.remove)+len(s.start)+len(s.restart)+len(s.rolled) > 0 || s.setAside != nil || s.remake != nil
	})
}
