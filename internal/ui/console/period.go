package console

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// period is a number of days or of weeks, the last of which has begun and not ended.
type period struct {
	Key, Label string
	// Unit is what one bar stands for.
	Unit       string
	bars, days int
}

const defaultPeriod = "30d"

var periods = []period{
	{"7d", "7 days", "day", 7, 1}, {defaultPeriod, "30 days", "day", 30, 1},
	{"13w", "13 weeks", "week", 13, 7}, {"52w", "52 weeks", "week", 52, 7},
}

func findPeriod(key string) (period, error) {
	i := slices.IndexFunc(periods, func(p period) bool { return p.Key == key })
	if i < 0 {
		return period{}, fault.New(fault.InvalidArgument, "there is no period %.40q", key).WithHint("Choose one of those above.")
	}
	return periods[i], nil
}

// starts returns when each day or week begins, by the calendar of now's zone. Weeks begin on Monday.
func (p period) starts(now time.Time) []time.Time {
	year, month, day := now.Date()
	if p.days == 7 {
		day -= (int(now.Weekday()) + 6) % 7
	}
	starts := make([]time.Time, p.bars)
	for i := range starts {
		starts[i] = startOfDay(year, month, day-(p.bars-1-i)*p.days, now.Location())
	}
	return starts
}

// startOfDay is midnight, except where daylight saving time skips that.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	midnight, noon := time.Date(year, month, day, 0, 0, 0, 0, zone), time.Date(year, month, day, 12, 0, 0, 0, zone)
	if midnight.Day() == noon.Day() {
		return midnight
	}
	changed, _ := noon.ZoneBounds()
	return changed
}
