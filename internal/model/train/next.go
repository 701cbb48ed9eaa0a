package train

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// Next returns where the train should stand now. It never starts a train: that is Start, once every member is admitted.
func (t Train) Next() Position {
	switch {
	case t.State.IsFinal():
		return t.Position
	case t.State.IsOpen():
		return t.nextAtGate()
	}
	if why := t.whyCanceled(); why != "" {
		return t.Cancel(why)
	}
	if t.State == RollingBack {
		return t.nextInRollback()
	}
	if why := t.whyFailed(); why != "" {
		return t.afterFailure(why)
	}
	return t.forward()
}

func (t Train) moveTo(state State, detail string) Position {
	next := t.Position
	next.State, next.Detail = state, detail
	return next
}

func (t Train) nextAtGate() Position {
	if m, found := t.first(Member.isDropped); found {
		return t.End(m.Dropped, m.describeDrop())
	}
	if slices.ContainsFunc(t.Members, func(m Member) bool { return m.Pending }) {
		return t.moveTo(Pending, "")
	}
	return t.moveTo(Approved, "")
}

// whyCanceled finds a person's word that the train is to stop. An expiry counts as one: it comes so long after the
// earlier stages that nobody would expect them to be rolled back.
func (t Train) whyCanceled() string {
	if t.Overtaker != "" {
		return fmt.Sprintf("%s, an exception or a rollback in one of its projects, goes first", t.Overtaker)
	}
	for _, m := range t.Members {
		switch {
		case m.wasCanceled():
			return fmt.Sprintf("the rollout of %s was canceled", m)
		case t.State == RollingBack:
			// Nothing more would be dispatched anyway, and the rollback must go on.
		case m.Closed:
			return fmt.Sprintf("%s was closed", m)
		case m.isDropped() && m.Dropped != fault.StaleRevision:
			return m.describeDrop()
		}
	}
	return ""
}

func (t Train) whyFailed() string {
	for _, m := range t.Members {
		switch {
		case m.isDropped():
			return m.describeDrop()
		case !m.Succeeded && m.Try.IsPausedOverFailure(), m.hasEndedBadly() && !t.isOwedRetry(m):
			return m.describeFailure()
		}
	}
	return ""
}

func (t Train) afterFailure(why string) Position {
	if lasting := t.where(Member.cannotBeUndone); len(lasting) > 0 {
		return t.moveTo(Paused, fmt.Sprintf("%s; no other member is rolled back, since %s cannot be", why, projects(lasting)))
	}
	return t.moveTo(RollingBack, why)
}

// forward finds the first stage that has not succeeded.
func (t Train) forward() Position {
	owed, found := t.first(func(m Member) bool { return !m.Succeeded })
	if !found {
		return t.moveTo(Succeeded, fmt.Sprintf("%s succeeded in %s",
			text.Count(len(t.Members), "member"), text.Count(t.Stages(), "stage")))
	}
	stage := t.where(func(m Member) bool { return m.Stage == owed.Stage })
	next := t.moveTo(Running, fmt.Sprintf("stage %d of %d: %s", owed.Stage, t.Stages(), projects(stage)))
	next.Stage = owed.Stage
	return next
}

func (t Train) nextInRollback() Position {
	stage := t.stageToUndo()
	if len(stage) == 0 {
		return t.moveTo(Failed, t.Detail+t.describeOutcome())
	}
	// The stages before it stay, since what is left of this one may need them.
	stuck := slices.IndexFunc(stage, func(m Member) bool { return m.hasBrokenRollback() || m.cannotBeUndone() })
	if stuck >= 0 && len(t.ToRollBack()) == 0 && !slices.ContainsFunc(stage, Member.isBeingRolledBack) {
		return t.moveTo(Failed, fmt.Sprintf("%s; THE ROLLBACK FAILED at %s%s", t.Detail, stage[stuck], t.describeOutcome()))
	}
	return t.Position
}

// stageToUndo returns the members that are not yet back, of the last stage that has any.
func (t Train) stageToUndo() []Member {
	notBack := t.where(func(m Member) bool { return m.isAhead() || m.isBeingRolledBack() || m.hasBrokenRollback() })
	if len(notBack) == 0 {
		return nil
	}
	last := notBack[len(notBack)-1].Stage
	return slices.DeleteFunc(notBack, func(m Member) bool { return m.Stage != last })
}

func (t Train) describeOutcome() (words string) {
	back := t.where(Member.wasRolledBack)
	slices.Reverse(back)
	for _, part := range []struct {
		lead    string
		members []Member
	}{
		{"; rolled back: ", back},
		{"; NOT UNDONE: the before tasks of ", t.where(func(m Member) bool { return m.RanBefore })},
		{"; STILL TO GO BACK, on nodes that were away: ", t.where(func(m Member) bool { return m.OwesNodes })},
		{"; STILL DRAINED: nodes of ", t.where(func(m Member) bool { return m.Drained })},
		{"; not rolled back: ", t.where(Member.mayBeOnNodes)},
		{"; not started: ", t.where(func(m Member) bool { return !m.IsDispatched() })},
	} {
		if len(part.members) > 0 {
			words += part.lead + projects(part.members)
		}
	}
	return words
}

// ToRollBack returns the members whose rollback is due.
func (t Train) ToRollBack() []Member {
	if t.State != RollingBack {
		return nil
	}
	return slices.DeleteFunc(t.stageToUndo(), func(m Member) bool { return !m.isAhead() || m.Irreversible })
}

// ToRetry returns the members whose turn it is, and that failed or were rolled back before the train was retried.
func (t Train) ToRetry() []Member {
	return t.where(func(m Member) bool { return t.HasTurn(m.Stage) && t.isOwedRetry(m) })
}

func (t Train) isOwedRetry(m Member) bool { return m.hasEndedBadly() && m.Try.ID <= t.RetriedAfter }

// ToCancel returns the members of a canceled train whose paused rollouts would keep their projects busy for nothing.
func (t Train) ToCancel() []Member {
	return t.where(func(m Member) bool { return t.State == Canceled && !m.Succeeded && m.Try.State == rollout.Paused })
}
