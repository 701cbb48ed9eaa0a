package operation

import (
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/train"
)

// Line is all that runs in a project, or waits to. One thing runs at a time, and an operation may use a deploy's pause.
type Line struct {
	// Occupants have operations first.
	Occupants []Occupant
	// Waiting, which is oldest first, and Train matter only to what is still at the gate.
	Waiting []Waiter
	Train   Train
}

// Occupant is a rollout that has not ended.
type Occupant struct {
	Proposal id.Proposal
	// Operation is its title, if it is one.
	Operation  string
	State      rollout.State
	IsRollback bool
	// InWave is set until each run whose turn has come has ended.
	InWave bool
}

// Waiter is an approved proposal that waits for nothing but its turn.
type Waiter struct {
	Proposal  id.Proposal
	Operation string
	Scheduled bool
}

// Train is the one that has taken the project. It is zero if none has.
type Train struct {
	ID    id.Train
	State train.State
	Held  fault.Reason

	HasPausedMember bool
}

// HoldsDeploy says why a rollout that is no operation cannot start. One that is being canceled gives way on its nodes.
func (l Line) HoldsDeploy() error {
	for _, o := range l.Occupants {
		if o.State.IsActive() {
			return o.refusal()
		}
	}
	return nil
}

// HoldsDispatch is HoldsDeploy for a deploy that is still at the gate. It also lets the operations that wait go first,
// since it would make them stale. A train does not, as they wait for that.
func (l Line) HoldsDispatch() error {
	if busy := l.HoldsDeploy(); busy != nil || l.Train.ID != "" {
		return busy
	}
	for _, w := range l.Waiting {
		if w.Operation != "" {
			return w.refusal()
		}
	}
	return nil
}

// HoldsResume says why a paused deploy cannot go on.
func (l Line) HoldsResume() error {
	for _, o := range l.Occupants {
		if o.State.IsActive() && o.Operation != "" {
			return o.refusal()
		}
	}
	return nil
}

// HoldsOperation says why an operation cannot start. It has no proposal yet if it is only about to be opened.
func (l Line) HoldsOperation(own Waiter) error {
	// A project whose deploy is paused may stay so for days, and that is when it most needs looking after.
	resting := false
	for _, o := range l.Occupants {
		if o.Operation != "" || o.State != rollout.Paused || o.InWave {
			return o.refusal()
		}
		resting = true
	}
	if t := l.Train; t.State == train.RollingBack || t.isMoving() {
		return fault.New(fault.RolloutInProgress, "train %s has not ended; %s frees the project", t.ID, t.State.CancelCommand(t.ID))
	}
	// A schedule opens none while a deploy waits, or a frequent one could keep deploys out for good.
	deployIsNext := own.Scheduled && own.Proposal == "" && !resting && l.Train.ID == ""
	for _, w := range l.Waiting {
		switch {
		case w.Proposal == own.Proposal:
			return nil
		case w.Operation != "" || deployIsNext:
			return w.refusal()
		}
	}
	return nil
}

// isMoving is false for a train that waits for a person or for the clock.
func (t Train) isMoving() bool {
	return t.State == train.Running && !t.HasPausedMember && (t.Held == "" || t.Held == fault.RolloutInProgress)
}

func (w Waiter) refusal() error {
	if w.Operation == "" {
		return fault.New(fault.RolloutInProgress, "%[1]s is ahead of it; deployctl withdraw %[1]s ends that", w.Proposal)
	}
	return fault.New(fault.RolloutInProgress,
		"the %[2]s (%[1]s) is ahead of it; deployctl cancel %[1]s ends that", w.Proposal, w.Operation)
}

func (o Occupant) refusal() error {
	switch {
	case o.State == rollout.Canceling:
		return fault.New(fault.RolloutInProgress,
			"%[1]s is being canceled; deployctl cancel %[1]s --force kills its tasks", o.Proposal)
	case o.Operation != "":
		return fault.New(fault.RolloutInProgress,
			"the %[2]s (%[1]s) is %[3]s; deployctl cancel %[1]s ends it", o.Proposal, o.Operation, o.State)
	case o.IsRollback:
		return fault.New(fault.RolloutInProgress,
			"the rollback of %[1]s is %[2]s; deployctl cancel %[1]s --rollback cuts it short", o.Proposal, o.State)
	case o.State == rollout.Paused:
		return fault.New(fault.RolloutInProgress,
			"the rollout of %[1]s is paused; deployctl cancel %[1]s frees the project", o.Proposal)
	}
	return fault.New(fault.RolloutInProgress,
		"the rollout of %[1]s has not ended; deployctl cancel %[1]s frees the project", o.Proposal)
}
