package schedule

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestWhatIsOwed(t *testing.T) {
	const nightly, quarterly = "0 3 * * *", "*/15 * * * *"
	awaited := utc("2027-01-04 03:00")
	for _, c := range []struct {
		name, line string
		after      time.Duration
		started    []time.Time
		want       string
	}{
		{"too early", nightly, -time.Second, nil, "next 01-04 03:00"},
		{"on time", nightly, 0, nil, "run 01-04 03:00; next 01-05 03:00"},
		{"as late as may be", nightly, MaxLate, nil, "run 01-04 03:00; next 01-05 03:00"},
		{"too late", nightly, MaxLate + time.Second, nil, "miss the run due at 2027-01-04 03:00 UTC; next 01-05 03:00"},
		{"after an outage", quarterly, 50 * time.Minute, nil,
			"miss 3 runs due from 2027-01-04 03:00 UTC; run 01-04 03:45; next 01-04 04:00"},
		{"a clock that is years ahead", quarterly, 50 * 365 * 24 * time.Hour, nil,
			"miss more than 1000 runs due from 2027-01-04 03:00 UTC; run 12-22 03:00; next 12-22 03:15"},
		{"a clock that went back", nightly, -48*time.Hour + time.Minute, nil, "next 01-03 03:00"},
		{"a time that comes again", nightly, 0, []time.Time{awaited}, "next 01-05 03:00"},
		{"what ran is not missed", quarterly, 15 * time.Minute, []time.Time{awaited}, "run 01-04 03:15; next 01-04 03:30"},
	} {
		owed, got := parse(t, c.line, "UTC").Owed(Timer{Awaited: awaited}, NoObstacle, awaited.Add(c.after), c.started), ""
		if owed.Missed.Count > 0 {
			got += fmt.Sprintf("miss %s; ", owed.Missed)
		}
		if !owed.Run.IsZero() {
			got += owed.Run.Format("run 01-02 15:04; ")
		}
		testkit.Equal(t, c.name, got+owed.Timer.Awaited.Format("next 01-02 15:04"), c.want)
	}
}

func TestAClockThatJumpsNeitherRepeatsNorSilencesASchedule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := parse(t, rapid.SampledFrom([]string{"*/15 * * * *", "30 2 * * *", "0 */2 * * *"}).Draw(t, "line"), "Europe/Berlin")
		now := utc("2027-10-30 20:00")
		awaited, started := s.Next(now), []time.Time{}
		tick := func() {
			owed := s.Owed(Timer{Awaited: awaited}, NoObstacle, now, started)
			if awaited = owed.Timer.Awaited; owed.Run.IsZero() {
				return
			}
			if slices.ContainsFunc(started, owed.Run.Equal) || owed.Run.After(now) || now.Sub(owed.Run) > MaxLate {
				t.Fatalf("at %v it ran %v, after %v", now, owed.Run, started)
			}
			started = append(started, owed.Run)
		}
		for _, minutes := range rapid.SliceOf(rapid.IntRange(-3000, 3000)).Draw(t, "jumps") {
			now = now.Add(time.Duration(minutes) * time.Minute)
			tick()
		}
		now = s.Next(now)
		if tick(); !slices.ContainsFunc(started, now.Equal) {
			t.Fatalf("once the clock was steady, %v did not run", now)
		}
	})
}

func TestEveryDueTimeRunsOrIsMissed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, start := parse(t, "0 */2 * * *", "UTC"), utc("2027-10-30 20:00")
		now, timer, settled := start, Timer{Awaited: s.Next(start)}, 0
		look := func(obstacle Obstacle) {
			owed := s.Owed(timer, obstacle, now, nil)
			if timer, settled = owed.Timer, settled+owed.Missed.Count; owed.Run.IsZero() {
				return
			}
			if settled++; obstacle != NoObstacle || !s.Next(owed.Run).After(now) {
				t.Fatalf("at %v it ran %v, with obstacle %d", now, owed.Run, obstacle)
			}
		}
		for _, seconds := range rapid.SliceOf(rapid.IntRange(0, 20_000)).Draw(t, "outages") {
			now = now.Add(time.Duration(seconds) * time.Second)
			look(rapid.SampledFrom([]Obstacle{NoObstacle, OwnRun, NoNode, OtherRollout}).Draw(t, "obstacle"))
		}
		look(NoObstacle)
		if want := int(now.Sub(start) / (2 * time.Hour)); settled != want {
			t.Fatalf("%d due times were settled, of %d", settled, want)
		}
	})
}

func TestOnlyAWaitForAnotherRolloutLetsARunStartLater(t *testing.T) {
	s, due := parse(t, "0 3 * * *", "UTC"), utc("2027-01-04 03:00")
	wait := func(obstacle Obstacle, waited, then time.Duration) string {
		timer, missed, overdue := Timer{Awaited: due}, 0, false
		for at := time.Duration(0); at <= waited; at += time.Minute {
			owed := s.Owed(timer, obstacle, due.Add(at), nil)
			timer, missed, overdue = owed.Timer, missed+owed.Missed.Count, owed.Overdue
		}
		owed := s.Owed(timer, NoObstacle, due.Add(waited+then), nil)
		return fmt.Sprintf("runs %v, missed %d, overdue %v", owed.Run.Equal(due), missed+owed.Missed.Count, overdue)
	}
	testkit.Equal(t, "a short deploy", wait(OtherRollout, MaxLate, time.Second), "runs true, missed 0, overdue false")
	testkit.Equal(t, "a long deploy", wait(OtherRollout, 5*time.Hour, time.Second), "runs true, missed 0, overdue true")
	testkit.Equal(t, "a deploy, then an outage", wait(OtherRollout, 0, 2*time.Hour), "runs false, missed 1, overdue false")
	testkit.Equal(t, "a node that restarts", wait(NoNode, time.Minute, time.Second), "runs true, missed 0, overdue false")
	testkit.Equal(t, "a node that is back in time", wait(NoNode, 30*time.Minute, time.Second), "runs true, missed 0, overdue true")
	testkit.Equal(t, "a node that stays away", wait(NoNode, 2*time.Hour, time.Second), "runs false, missed 1, overdue false")
	testkit.Equal(t, "its own run", wait(OwnRun, time.Minute, time.Second), "runs true, missed 0, overdue false")
	testkit.Equal(t, "its own long run", wait(OwnRun, 2*time.Hour, time.Second), "runs false, missed 1, overdue false")
}
