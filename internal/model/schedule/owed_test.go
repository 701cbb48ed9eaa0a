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
		owed, got := parse(t, c.line, "UTC").Owed(awaited, awaited.Add(c.after), c.started), ""
		if owed.Missed.Count > 0 {
			got += fmt.Sprintf("miss %s; ", owed.Missed)
		}
		if !owed.Run.IsZero() {
			got += owed.Run.Format("run 01-02 15:04; ")
		}
		testkit.Equal(t, c.name, got+owed.Next.Format("next 01-02 15:04"), c.want)
	}
}

func TestAClockThatJumpsNeitherRepeatsNorSilencesASchedule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := parse(t, rapid.SampledFrom([]string{"*/15 * * * *", "30 2 * * *", "0 */2 * * *"}).Draw(t, "line"), "Europe/Berlin")
		now := utc("2027-10-30 20:00")
		awaited, started := s.Next(now), []time.Time{}
		tick := func() {
			owed := s.Owed(awaited, now, started)
			if awaited = owed.Next; owed.Run.IsZero() {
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
		s, start := parse(t, "*/15 * * * *", "Europe/Berlin"), utc("2027-10-30 20:00")
		now, awaited, settled := start, s.Next(start), 0
		for _, seconds := range rapid.SliceOf(rapid.IntRange(0, 20_000)).Draw(t, "outages") {
			now = now.Add(time.Duration(seconds) * time.Second)
			owed := s.Owed(awaited, now, nil)
			if awaited, settled = owed.Next, settled+owed.Missed.Count; !owed.Run.IsZero() {
				settled++
			}
		}
		if want := int(now.Sub(start) / (15 * time.Minute)); settled != want {
			t.Fatalf("%d due times were settled, of %d", settled, want)
		}
	})
}
