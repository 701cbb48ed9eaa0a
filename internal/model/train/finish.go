package train

import (
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

// RefuseToFinishRollback keeps a member's rollback to the order of its train. Like RefuseOutOfTurn, it names no project.
func (t Train) RefuseToFinishRollback(member id.Proposal) error {
	const hint = "See the train with: deployctl show %s"
	if t.State == Running {
		return fault.New(fault.InTrain, "it goes with train %s, which is running", t.ID).WithHint(hint, t.ID)
	}
	own, _ := t.first(func(m Member) bool { return m.Proposal == member })
	later, found := t.first(func(m Member) bool {
		// On the nodes that were away, the later stages go back first too.
		isOwed := m.OwesNodes && own.wasRolledBack()
		return m.Stage > own.Stage && (m.isAhead() || m.isBeingRolledBack() || m.hasBrokenRollback() || isOwed)
	})
	if !found {
		return nil
	}
	return fault.New(fault.InTrain, "stage %d of train %s has yet to go back, and may need this one until then", later.Stage, t.ID).
		WithHint(hint, t.ID)
}
