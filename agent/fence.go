package agent

import (
	"errors"
	"maps"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// fences is the highest that the node has accepted: one term, and one generation for each project.
type fences struct {
	Term     int64                   `json:"term"`
	Projects map[projectKey]accepted `json:"projects"`
}

type accepted struct {
	Generation int64  `json:"generation"`
	Run        id.Run `json:"run"`
	// Before is set for a before run, which the node's own run follows in the same generation.
	Before bool `json:"before,omitempty"`
}

// after returns the fences after accepting a call, or refuses it with the reason stale_fence.
func (f fences) after(project projectKey, run id.Run, action revision.Action, call ledger.Fence) (fences, error) {
	last, before := f.Projects[project], action == revision.ActionBefore
	switch {
	case call.Term < f.Term:
		return f, fault.New(fault.StaleFence, "the call has term %d, and this node has accepted term %d", call.Term, f.Term)
	case call.Generation < last.Generation || (call.Generation == last.Generation && run != last.Run && (before || !last.Before)):
		return f, fault.New(fault.StaleFence, "the call has generation %d, and this node has accepted generation %d", call.Generation, last.Generation)
	}
	next := fences{Term: call.Term, Projects: map[projectKey]accepted{}}
	maps.Copy(next.Projects, f.Projects)
	next.Projects[project] = accepted{Generation: call.Generation, Run: run, Before: before}
	return next, nil
}

// loadFences takes a missing or damaged file as fatal. To read it as empty would let every old call back in.
func (d stateDir) loadFences() (fences, error) {
	f, err := d.readFences()
	if err != nil {
		return f, fault.New(fault.Internal, "cannot tell which calls are stale: %v", err).
			WithHint("Restore the file, or make this host a new node with: node-agent join --again TOKEN")
	}
	return f, nil
}

func (d stateDir) readFences() (fences, error) {
	f, err := disk.ReadJSON[fences](d.fenceFile())
	if err == nil && f.Projects == nil {
		err = disk.Damaged(d.fenceFile(), errors.New("it has no list of projects"))
	}
	return f, err
}

// raiseFences makes the fences durable before anything acts on them. The caller has locked a.mu.
func (a *agent) raiseFences(next fences) error {
	if next.Term == a.fences.Term && maps.Equal(next.Projects, a.fences.Projects) {
		return nil
	}
	if err := disk.WriteJSON(a.dir.fenceFile(), next); err != nil {
		return err
	}
	a.fences = next
	return nil
}
