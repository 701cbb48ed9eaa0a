package rollout

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

// Change is an apply or a stop that was dispatched.
type Change struct {
	Proposal id.Proposal
	Digest   digest.Digest
	// Generation rises with each change.
	Generation int64
	// Effect is the same for two changes if they meant the same for the nodes.
	Effect          int64
	Stop, Succeeded bool
	// Drain and OnlyPeers are set if it only moved the app off a node, or only gave it other peers.
	Drain, OnlyPeers bool
	// ReturnsTo is set if someone asked to roll back: the digest of the deploy that it repeats.
	ReturnsTo digest.Digest
}

// continues reports whether the change counts as part of the one before it. A drain brings no release,
// and a rollback has today's peers anyway.
func (c Change) continues() bool { return c.Drain || (c.OnlyPeers && c.Succeeded) }

// Changes are a project's changes, oldest first.
type Changes []Change

// Target is a deploy that a project can be rolled back to.
type Target struct {
	Change
	// Current is set if no other deploy or stop came after it.
	Current bool
	// Left is set if a later rollback went back past it.
	Left bool
	// Default is set for at most one: where a rollback goes that names no target.
	Default bool
}

// step is a change, and those that continue it.
type step struct {
	changes []Change
	// origin is the index of the step that first deployed it: its own, unless it is a rollback.
	origin int
}

func (all Changes) steps() (steps []step) {
	stepOf := map[digest.Digest]int{}
	for _, c := range all {
		switch last := len(steps) - 1; {
		case c.continues() && last >= 0:
			steps[last].changes = append(steps[last].changes, c)
		case c.ReturnsTo != "" && !c.Succeeded:
			// It has not got there. To count it would send the next rollback to what this one was to leave.
			continue
		default:
			next := step{changes: []Change{c}, origin: len(steps)}
			if target, isKnown := stepOf[c.ReturnsTo]; isKnown {
				next.origin = steps[target].origin
			}
			steps = append(steps, next)
		}
		stepOf[c.Digest] = len(steps) - 1
	}
	return steps
}

// Targets returns the deploys that succeeded, newest first. The default is the newest that means something else for
// the nodes than the latest change does, and than each deploy that has since been rolled back from.
func (all Changes) Targets() (targets []Target) {
	steps := all.steps()
	if len(steps) == 0 {
		return nil
	}
	latest := steps[len(steps)-1]
	shunned := map[int64]bool{latest.changes[0].Effect: true, steps[latest.origin].changes[0].Effect: true}
	isShunned := func(c Change) bool { return shunned[c.Effect] }
	// furthest is the oldest step that a later rollback returned to.
	furthest, hasDefault := len(steps), false
	for i, s := range slices.Backward(steps) {
		isLeft := s.origin > furthest
		if isLeft && s.changes[0].Succeeded {
			shunned[s.changes[0].Effect] = true
		}
		mayBeDefault := !isLeft && s.origin != latest.origin && !slices.ContainsFunc(s.changes, isShunned)
		for _, c := range slices.Backward(s.changes) {
			if !c.Succeeded || c.Stop || c.Drain {
				continue
			}
			isCurrent := i == len(steps)-1 && len(targets) == 0
			targets = append(targets, Target{Change: c, Current: isCurrent, Left: isLeft, Default: mayBeDefault && !hasDefault})
			hasDefault = hasDefault || mayBeDefault
		}
		if s.origin < i {
			furthest = min(furthest, s.origin)
		}
	}
	return targets
}
