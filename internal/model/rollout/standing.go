package rollout

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// LastSuccess is the last proposal of a project that succeeded. It is zero if none has.
type LastSuccess struct {
	Proposal id.Proposal
	// IsBase is set if the project has dispatched no other change since.
	IsBase bool
	// Later are the desired runs that carry later proposals, each sort once. They do not matter if IsBase.
	Later []LaterRun
}

// LaterRun is a desired run's action, and the kind of the proposal that it carries.
type LaterRun struct {
	Action revision.Action
	Kind   revision.Kind
}

// Stands reports whether it is still what the project should run: no later proposal is left on any node.
func (l LastSuccess) Stands() bool {
	return l.Proposal != "" && (l.IsBase || !slices.ContainsFunc(l.Later, LaterRun.supersedes))
}

// StandsAs reports whether it stands, and is the given proposal.
func (l LastSuccess) StandsAs(proposal id.Proposal) bool { return l.Proposal == proposal && l.Stands() }

// supersedes is false for the stop of a later deploy, which leaves nothing of that deploy on its node.
func (r LaterRun) supersedes() bool {
	return r.Action == revision.ActionApply || r.Kind == revision.Stop
}
