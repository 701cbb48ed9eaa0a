package rollout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Claim is a run that wants a slot, or a job that has one and could still move.
type Claim struct {
	ID         id.Run
	RolloutID  int64
	ProjectID  int64
	NodeID     id.Node
	State      RunState
	Action     revision.Action
	Candidates []string
	// InTrain is set if its rollout may have a Turnstile.
	InTrain bool
}

// IsForAnyNode reports whether it is a job that any of its candidates may run.
func (c Claim) IsForAnyNode() bool { return c.Candidates != nil }

// Claims returns those of a wave that is about to open. A node that has left the project's pool only gets a stop.
func (r Rollout) Claims(wave []Run, inTrain bool) (claims []Claim) {
	for _, run := range wave {
		if !run.Node.OtherPool || run.Action == revision.ActionStop {
			claims = append(claims, Claim{
				ID: run.ID, RolloutID: r.ID, ProjectID: r.ProjectID, NodeID: run.NodeID,
				State: run.State, Action: run.Action, Candidates: run.Candidates, InTrain: inTrain,
			})
		}
	}
	return claims
}

// passesCordon reports whether an action brings its node nothing new.
func passesCordon(a revision.Action) bool {
	return a == revision.ActionStop || revision.Kind(a).IsOperation()
}

// Load is a node with what takes up its slots.
type Load struct {
	ID                            id.Node
	Name                          string
	MaxJobs                       int32
	Cordoned, Unreachable, DryRun bool
	// Projects have a run on the node. Canceling have one that is being canceled.
	Projects, Canceling []int64
}

// hasRoomFor lets the project's own run that is being canceled give way on the node.
func (n Load) hasRoomFor(project int64) bool {
	others := where(n.Canceling, func(other int64) bool { return other != project })
	return len(n.Projects)+len(others) < int(n.MaxJobs) && !slices.Contains(n.Projects, project)
}

// Slots is the runs that want a slot, oldest first, and the nodes that they could go to.
type Slots struct {
	Claims []Claim
	Nodes  map[id.Node]Load
	// Turnstiles are by rollout.
	Turnstiles map[int64]Turnstile
	// Connected is asked only about jobs for any node.
	Connected func(node string) bool
}

// Allocation gives a run to a node.
type Allocation struct {
	Claim Claim
	// From has an ID only if the run moves.
	To, From Load
}

// Allocate decides who gets which slot. No node gets more runs than its max jobs, or two of one project.
func (s Slots) Allocate() (out []Allocation) {
	s.Nodes = maps.Clone(s.Nodes)
	for _, c := range s.Claims {
		a := Allocation{Claim: c}
		switch own := s.Nodes[c.NodeID]; {
		case !c.IsForAnyNode():
			if s.admits(own, c) && !own.Unreachable && (!own.Cordoned || passesCordon(c.Action)) {
				a.To = own
			}
		case c.State == RunQueued:
			a.To = s.leastLoaded(c)
		case !s.takesJobs(own):
			a.To, a.From = s.leastLoaded(c), own
		}
		if a.To.ID != "" {
			a.To.Projects = append(slices.Clip(a.To.Projects), c.ProjectID)
			s.Nodes[a.To.ID], out = a.To, append(out, a)
		}
	}
	return out
}

func (s Slots) admits(n Load, c Claim) bool {
	return n.hasRoomFor(c.ProjectID) && !s.Turnstiles[c.RolloutID].holds(n.ID)
}

func (s Slots) takesJobs(n Load) bool {
	return s.Connected(string(n.ID)) && !n.Unreachable && !n.Cordoned && !n.DryRun
}

// leastLoaded returns the candidate with the fewest runs and, of those, the most slots. It has no ID if none will do.
func (s Slots) leastLoaded(c Claim) (best Load) {
	for _, node := range c.Candidates {
		n := s.Nodes[id.Node(node)]
		order := cmp.Or(cmp.Compare(len(n.Projects), len(best.Projects)), cmp.Compare(best.MaxJobs, n.MaxJobs))
		if (best.ID == "" || order < 0) && s.takesJobs(n) && s.admits(n, c) {
			best = n
		}
	}
	return best
}
