package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func parse(t rapid.TB, line, zone string) Schedule {
	t.Helper()
	s, err := Parse(plan.Schedule{Cron: line, Zone: zone})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// utc reads a time such as "2027-03-28 01:00".
func utc(written string) time.Time {
	at, err := time.Parse("2006-01-02 15:04", written)
	if err != nil {
		panic(err)
	}
	return at
}

func TestDueTimes(t *testing.T) {
	for _, c := range []struct{ name, line, zone, after, want string }{
		{"every night", "15 3 * * *", "Europe/Berlin", "2027-01-04 02:15", "01-05 03:15 CET, 01-06 03:15 CET"},
		{"a skipped time", "30 2 * * *", "Europe/Berlin", "2027-03-27 12:00", "03-28 03:00 CEST, 03-29 02:30 CEST"},
		{"skipped times, and the one after them", "0,30 2,3 * * *", "Europe/Berlin", "2027-03-27 12:00",
			"03-28 03:00 CEST, 03-28 03:30 CEST, 03-29 02:00 CEST"},
		{"a repeated time", "30 2 * * *", "Europe/Berlin", "2027-10-30 12:00", "10-31 02:30 CEST, 11-01 02:30 CET"},
		{"asked in the repeated hour", "30 2 * * *", "Europe/Berlin", "2027-10-31 01:10", "11-01 02:30 CET"},
		{"a pace in one repeated hour", "*/30 2 * * *", "Europe/Berlin", "2027-10-30 12:00",
			"10-31 02:00 CEST, 10-31 02:30 CEST, 11-01 02:00 CET"},
		{"a pace through the repeated hour", "*/15 * * * *", "Europe/Berlin", "2027-10-31 00:30",
			"10-31 02:45 CEST, 10-31 02:00 CET, 10-31 02:15 CET"},
		{"a pace through the skipped hour", "30 * * * *", "Europe/Berlin", "2027-03-28 00:00",
			"03-28 01:30 CET, 03-28 03:30 CEST"},
		{"a skipped midnight", "@daily", "America/Havana", "2027-03-13 12:00", "03-14 01:00 CDT, 03-15 00:00 CDT"},
		{"a change by half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02 00:00",
			"10-03 02:30 +11, 10-04 02:15 +11"},
		{"a skipped day", "0 9 * * *", "Pacific/Apia", "2011-12-29 20:00", "12-31 00:00 +14, 12-31 09:00 +14"},
		{"the end of a leap year", "0 12 * * *", "Europe/Berlin", "2028-12-30 12:00", "12-31 12:00 CET, 01-01 12:00 CET"},
		{"a leap day after 2100", "0 0 29 2 *", "America/New_York", "2096-03-01 00:00", "02-29 00:00 EST"},
		{"either kind of day", "0 0 6 * mon", "UTC", "2027-01-01 00:00", "01-04 00:00 UTC, 01-06 00:00 UTC"},
		{"Sunday as 7", "0 0 * * 7", "UTC", "2027-01-01 00:00", "01-03 00:00 UTC, 01-10 00:00 UTC"},
	} {
		s, due := parse(t, c.line, c.zone), utc(c.after)
		var got []string
		for range strings.SplitSeq(c.want, ", ") {
			due = s.Next(due)
			got = append(got, due.Format("01-02 15:04 MST"))
		}
		testkit.Equal(t, c.name, strings.Join(got, ", "), c.want)
	}
}

func TestARefusalNamesTheCause(t *testing.T) {
	for _, c := range []struct{ line, zone, want string }{
		{"0 0 30 2 *", "UTC", "never fires, because none of its months has such a day"},
		{"0 0 31 4,6 *", "UTC", "never fires"},
		{", * * * *", "UTC", "a field lists nothing"},
		{"", "UTC", "needs 5 fields, and has 0"},
		{"0 15 3 * * *", "UTC", "needs 5 fields, and has 6"},
		{"61 * * * *", "UTC", "above maximum (59)"},
		{"*/90 * * * *", "UTC", "step (90)"},
		{"@every 5m", "UTC", "is not one of @hourly"},
		{"@reboot", "UTC", "is not one of @hourly"},
		{"CRON_TZ=Asia/Tokyo 0 3 * * *", "UTC", "under zone"},
		{strings.Repeat("1,", 100) + "1 * * * *", "UTC", "longer than 200 bytes"},
		{"@daily", "", "needs a zone"},
		{"@daily", "Europe/Bonn", `zone "Europe/Bonn" is not an IANA time zone`},
		{"@daily", "Local", "is not an IANA time zone"},
		{"@daily", "Europe", "is not an IANA time zone"},
		{"@daily", "+02:00", "is not an IANA time zone"},
	} {
		_, err := Parse(plan.Schedule{Cron: c.line, Zone: c.zone})
		testkit.Fails(t, err, c.want)
	}
}

// Next must agree with a person who looks at the zone's clock each minute, and acts on every time that it first passes.
func TestEachTimeOfDayIsDueOnceAroundAChangeOfTheZonesClock(t *testing.T) {
	zones := []string{
		"Europe/Berlin", "Europe/Dublin", "America/New_York", "America/Havana", "America/Santiago", "America/Nuuk",
		"Australia/Lord_Howe", "Pacific/Chatham", "Africa/Casablanca", "Antarctica/Troll",
	}
	rapid.Check(t, func(t *rapid.T) {
		minutes := rapid.SliceOfN(rapid.IntRange(0, 59), 1, 3).Draw(t, "minutes")
		hours := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 2, 3, 4, 22, 23}), 1, 3).Draw(t, "hours")
		line := strings.NewReplacer(" ", ",", "][", " ", "[", "", "]", "").Replace(fmt.Sprintf("%d%d", minutes, hours))
		s := parse(t, line+" * * *", rapid.SampledFrom(zones).Draw(t, "zone"))
		_, change := utc("2026-01-01 00:00").AddDate(0, rapid.IntRange(0, 200).Draw(t, "month"), 0).In(s.zone).ZoneBounds()

		now := change.Add(-30 * time.Hour)
		passed, due := s.reading(now), s.Next(now)
		for range 60 * 60 {
			if asked := s.Next(now.Add(59 * time.Second)); !asked.Equal(due) {
				t.Fatalf("just after %v, the next is %v and not %v", now, asked, due)
			}
			now = now.Add(time.Minute)
			want := false
			for passed.Before(s.reading(now)) {
				passed = passed.Add(time.Minute)
				want = want || slices.Contains(minutes, passed.Minute()) && slices.Contains(hours, passed.Hour())
			}
			if due.Equal(now) != want {
				t.Fatalf("at %v, due should be %v, and the next is %v", now, want, due)
			}
			if want {
				due = s.Next(now)
			}
		}
	})
}
