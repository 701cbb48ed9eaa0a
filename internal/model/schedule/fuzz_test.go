package schedule

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// FuzzSchedule checks that a schedule which is accepted always has a later due time, and the same one however it is asked.
func FuzzSchedule(f *testing.F) {
	f.Add("15 3 * * *", "Europe/Berlin", uint32(1_806_195_600))
	f.Add("*/15 22-2 1,29 feb fri-mon", "Australia/Lord_Howe", uint32(1_861_833_600))
	f.Add("@yearly", "UTC", uint32(0))
	f.Add("TZ=", "../UTC", uint32(0))
	f.Fuzz(func(t *testing.T, line, zone string, seconds uint32) {
		s, err := Parse(plan.Schedule{Cron: line, Zone: zone})
		if err != nil {
			return
		}
		after := utc("2026-01-01 00:00").Add(time.Duration(seconds) * time.Second)
		due := s.Next(after)
		if !due.After(after) || due.After(after.AddDate(searchYears, 0, 0)) || !s.Next(due.Add(-time.Second)).Equal(due) {
			t.Errorf("after %v, the next is %v", after, due)
		}
	})
}
