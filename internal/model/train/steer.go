package train

import (
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// Start starts an approved train, or retries one. Ask policy.Admit about each member first.
func (t Train) Start() Position {
	for _, m := range t.Members {
		t.RetriedAfter = max(t.RetriedAfter, m.Try.ID)
	}
	return t.forward()
}

// End ends a train that is at the gate, for the reason that a proposal would have.
func (t Train) End(reason fault.Reason, why string) Position { return t.moveTo(unstarted[reason], why) }

// Cancel ends the remaining stages of a train that is under way, and undoes nothing.
func (t Train) Cancel(why string) Position { return t.moveTo(Canceled, why+t.describeOutcome()) }

// RefuseToCutRollback is for a cancel that was not meant for a rollback: the train's, or one that a member has by itself.
func (t Train) RefuseToCutRollback() error {
	if t.State == RollingBack {
		return rollout.RollbackUnderWay(string(t.ID))
	}
	for _, m := range t.Members {
		if err := m.Rollback.RefuseToCutRollback(string(t.ID)); err != nil {
			return err
		}
	}
	return nil
}

// CheckRetry says why the train cannot be tried again, as far as its members' states tell.
func (t Train) CheckRetry() error {
	if t.State != Failed && t.State != Paused {
		return fault.New(fault.NothingToRetry, "train %s %s, and only one that has failed or is paused can be retried", t.ID, t.State.Verb()).
			WithHint("See where it stands with: deployctl show %s", t.ID)
	}
	const anew = "Prepare the train again."
	for _, m := range t.Members {
		switch {
		case m.Closed:
			return fault.New(fault.Closed, "train %s was closed", t.ID).WithHint(anew)
		case m.isDropped():
			return fault.New(m.Dropped, "a member in stage %d has ended [%s]", m.Stage, m.Dropped).WithHint(anew)
		}
	}
	return nil
}

// ToReverse returns the stages of a train that rolls this one back: its members that may be on nodes, the last stage
// first. A job has no earlier state to go back to.
func (t Train) ToReverse() (stages [][]Member, err error) {
	if t.State == Running || t.State == RollingBack {
		return nil, fault.New(fault.RolloutInProgress,
			"train %s %s, so it is not known yet what there is to roll back", t.ID, t.State.Verb()).
			WithHint("Wait for its end, or stop it with: %s", t.State.CancelCommand(t.ID))
	}
	for stage := t.Stages(); stage > 0; stage-- {
		members := t.where(func(m Member) bool { return m.Stage == stage && m.mayBeOnNodes() && !m.Job })
		if len(members) > 0 {
			stages = append(stages, members)
		}
	}
	if len(stages) == 0 {
		return nil, fault.New(fault.NotRunning, "train %s has left no deploy on any node, so there is nothing to roll back", t.ID)
	}
	return stages, nil
}

// CancelCommand returns what cancels a train in this state.
func (s State) CancelCommand(train id.Train) string {
	if s == RollingBack {
		return fmt.Sprintf("deployctl cancel %s --rollback", train)
	}
	return fmt.Sprintf("deployctl cancel %s", train)
}

// Words returns the state as a sentence has it.
func (s State) Words() string {
	if s == RollingBack {
		return "rolling back"
	}
	return string(s)
}

// Verb returns what follows "the train" in a sentence, such as "has failed".
func (s State) Verb() string {
	switch s {
	case Succeeded, Failed, Expired:
		return "has " + string(s)
	case Canceled, Rejected, Withdrawn:
		return "was " + string(s)
	default:
		return "is " + s.Words()
	}
}

// HasTurn reports whether the members of a stage may be dispatched, or tried again, now.
func (p Position) HasTurn(stage int) bool { return p.State == Running && p.Stage == stage }

// RefuseOutOfTurn says why a member that has not succeeded may not make nodes act now. It names no project,
// since whoever reads it may see only that member. To resume is to go on with a turn that the member has had.
func (p Position) RefuseOutOfTurn(train id.Train, stage int, resumes bool) error {
	if p.HasTurn(stage) || p.State == Succeeded || (resumes && p.State != RollingBack) {
		return nil
	}
	words := fmt.Sprintf("it goes with train %s, which %s", train, p.State.Verb())
	switch p.State {
	case Running:
		words = fmt.Sprintf("it is in stage %d of train %s, which is at stage %d", stage, train, p.Stage)
	case Failed:
		words = fmt.Sprintf("it goes with train %s, which has failed, and so runs only if that is retried", train)
	default:
	}
	if p.State == Failed || p.State == Paused {
		return fault.New(fault.InTrain, "%s", words).WithHint("No member runs alone. Run: deployctl retry %s", train)
	}
	return fault.New(fault.InTrain, "%s", words).WithHint("No member runs alone. See the train with: deployctl show %s", train)
}
