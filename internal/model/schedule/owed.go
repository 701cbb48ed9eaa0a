package schedule

import (
	"fmt"
	"slices"
	"time"
)

const (
	// MaxLate is how long after its due time a run may still be started.
	MaxLate = time.Hour
	// maxCounted bounds the work after a clock has jumped by years.
	maxCounted = 1000
)

// Owed is what becomes of the due times that have passed.
type Owed struct {
	// Run is the due time to start a run for, if it is not zero.
	Run    time.Time
	Missed Missed
	// Next is the due time to wait for.
	Next time.Time
}

// Missed is due times that get no run.
type Missed struct {
	First time.Time
	Count int
}

// Owed settles the due times from awaited up to now. Only the latest can run, and only within MaxLate.
//
// started lists those that have had a run. There are some only after the clock was set back. Next then goes back with
// the clock, so that a clock which was once a year ahead does not silence the schedule for a year.
func (s Schedule) Owed(awaited, now time.Time, started []time.Time) Owed {
	owed := Owed{Next: s.Next(now)}
	for due := s.Next(now.Add(-MaxLate - time.Second)); !due.After(now); due = s.Next(due) {
		owed.Run = due
	}
	if owed.Run.Before(awaited) || slices.ContainsFunc(started, owed.Run.Equal) {
		owed.Run = time.Time{}
	}
	for due := awaited.In(s.zone); !due.After(now) && owed.Missed.Count <= maxCounted; due = s.Next(due) {
		if !due.Equal(owed.Run) && !slices.ContainsFunc(started, due.Equal) {
			owed.Missed.add(due)
		}
	}
	return owed
}

func (m *Missed) add(due time.Time) {
	if m.Count == 0 {
		m.First = due
	}
	m.Count++
}

// String words it as the subject of a sentence.
func (m Missed) String() string {
	switch {
	case m.Count == 1:
		return "the run due at " + Words(m.First)
	case m.Count > maxCounted:
		return fmt.Sprintf("more than %d runs due from %s", maxCounted, Words(m.First))
	}
	return fmt.Sprintf("%d runs due from %s", m.Count, Words(m.First))
}

// Words writes a due time as its zone's clock shows it.
func Words(due time.Time) string { return due.Format("2006-01-02 15:04 MST") }
