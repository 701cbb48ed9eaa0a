package schedule

import (
	"fmt"
	"slices"
	"time"
)

const (
	// MaxLate is how long after its due time a run may still be started, unless it has waited for another rollout.
	MaxLate = time.Hour
	// NodePatience is how long a run waits for a node before that is reported. It then waits on.
	NodePatience = 2 * time.Minute
	// maxCounted bounds the work after a clock has jumped by years.
	maxCounted = 1000
)

// Timer is what is kept of a schedule from one look at the clock to the next.
type Timer struct {
	// Awaited is the first due time that has neither had a run nor been missed.
	Awaited time.Time
	// Excused is when that was last seen to wait for another rollout, if it was. MaxLate then counts from there.
	Excused time.Time
}

// Equal reports whether two timers have the same moments.
func (t Timer) Equal(other Timer) bool {
	return t.Awaited.Equal(other.Awaited) && t.Excused.Equal(other.Excused)
}

// Obstacle is what keeps a run from starting now.
type Obstacle int

// The obstacles.
const (
	NoObstacle Obstacle = iota
	// OwnRun is the run for an earlier due time.
	OwnRun
	// NoNode means that no node which could run it is connected.
	NoNode
	// OtherRollout is a deploy, or anything else that has the project.
	OtherRollout
)

// Owed is what becomes of the due times that have passed.
type Owed struct {
	// Run is the due time to start a run for, if it is not zero.
	Run    time.Time
	Missed Missed
	// Overdue is set if the awaited time has waited for so long that people should hear of it.
	Overdue bool
	Timer   Timer
}

// Missed is due times that get no run.
type Missed struct {
	First time.Time
	Count int
}

// Owed settles the due times from the awaited one up to now. Only the latest can run, and it waits for an obstacle.
//
// started lists those that have had a run. There are some only after the clock was set back. The timer then goes back
// with the clock, so that a clock which was once a year ahead does not silence the schedule for a year.
func (s Schedule) Owed(t Timer, obstacle Obstacle, now time.Time, started []time.Time) Owed {
	owed, latest := Owed{Timer: Timer{Awaited: s.Next(now)}}, s.latest(t, now)
	if slices.ContainsFunc(started, latest.Equal) {
		latest = time.Time{}
	}
	for due := s.Local(t.Awaited); !due.After(now) && owed.Missed.Count <= maxCounted; due = s.Next(due) {
		if !due.Equal(latest) && !slices.ContainsFunc(started, due.Equal) {
			owed.Missed.add(due)
		}
	}
	switch {
	case latest.IsZero():
	case obstacle == NoObstacle:
		owed.Run = latest
	case obstacle == OtherRollout:
		// Whole minutes spare a write at each look.
		owed.Timer, owed.Overdue = Timer{Awaited: latest, Excused: now.Truncate(time.Minute)}, now.Sub(latest) > MaxLate
	default:
		owed.Timer, owed.Overdue = Timer{Awaited: latest, Excused: t.Excused}, obstacle == NoNode && now.Sub(latest) > NodePatience
	}
	return owed
}

// latest returns the last due time that has come, or zero if that is settled or too long ago.
func (s Schedule) latest(t Timer, now time.Time) (latest time.Time) {
	if t.Awaited.After(now) {
		return time.Time{}
	}
	if now.Sub(t.Excused) <= MaxLate {
		latest = s.Local(t.Awaited)
	}
	for due := s.Next(now.Add(-MaxLate - time.Nanosecond)); !due.After(now); due = s.Next(due) {
		latest = due
	}
	return latest
}

func (m *Missed) add(due time.Time) {
	if m.Count == 0 {
		m.First = due
	}
	m.Count++
}

// String words it as in "3 runs due from 2027-01-04 03:00 CET (+01:00)".
func (m Missed) String() string {
	switch {
	case m.Count == 1:
		return "the run due at " + Words(m.First)
	case m.Count > maxCounted:
		return fmt.Sprintf("more than %d runs due from %s", maxCounted, Words(m.First))
	}
	return fmt.Sprintf("%d runs due from %s", m.Count, Words(m.First))
}

// Words writes a due time as its zone's clock shows it. The offset lets a reader in another zone convert it.
func Words(due time.Time) string {
	if name, _ := due.Zone(); name == "UTC" {
		return due.Format("2006-01-02 15:04 MST")
	}
	return due.Format("2006-01-02 15:04 MST (-07:00)")
}
