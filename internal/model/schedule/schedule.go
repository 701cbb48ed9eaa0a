// Package schedule says when a runbook is due, and what is owed for the due times that have passed.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	maxLine = 200
	// searchYears covers 29 February, which can be eight years away.
	searchYears = 9
	allHours    = 1<<24 - 1
	fields      = "minute, hour, day of the month, month and day of the week"
)

// A line that names both a day of the month and a day of the week fires on either, as in a crontab.
var parser = cron.MustNewParser(
	cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom | cron.Descriptor,
).WithMaxSearchYears(searchYears)

// Schedule is a cron line in a zone.
type Schedule struct {
	// line works on readings of the zone's clock, which are written as times in UTC. The parser's own handling of
	// summer time would run a repeated time twice, and would read the host's zone files.
	line *cron.SpecSchedule
	zone *time.Location
}

// Parse refuses a schedule that cannot be read, or that would never fire.
func Parse(written plan.Schedule) (Schedule, error) {
	line, err := parseLine(strings.TrimSpace(written.Cron))
	if err != nil {
		return Schedule{}, fmt.Errorf("cron %.80q %w", written.Cron, err)
	}
	if written.Zone == "" {
		return Schedule{}, errors.New("a schedule needs a zone, such as UTC or Europe/Berlin")
	}
	zone, err := expr.Zone(written.Zone)
	if err != nil {
		return Schedule{}, fmt.Errorf("zone %.80q is not an IANA time zone, such as UTC or Europe/Berlin", written.Zone)
	}
	return Schedule{line, zone}, nil
}

func parseLine(written string) (*cron.SpecSchedule, error) {
	count := len(strings.Fields(written))
	switch {
	case len(written) > maxLine:
		return nil, fmt.Errorf("is longer than %d bytes", maxLine)
	case strings.Contains(written, "="):
		return nil, errors.New("may set no variable: give the time zone under zone")
	case !strings.HasPrefix(written, "@") && count != 5:
		return nil, fmt.Errorf("needs 5 fields, and has %d: write the %s", count, fields)
	}
	parsed, err := parser.Parse(written)
	line, isCalendar := parsed.(*cron.SpecSchedule)
	switch {
	case !isCalendar && strings.HasPrefix(written, "@"):
		return nil, errors.New("is not one of @hourly, @daily, @weekly, @monthly and @yearly")
	case err != nil:
		return nil, fmt.Errorf("cannot be read as the %s: %w", fields, err)
	case line.Minute == 0 || line.Hour == 0 || line.Dom == 0 || line.Month == 0 || line.Dow == 0:
		return nil, errors.New("never fires, because a field lists nothing")
	}
	line.Location = time.UTC
	if line.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("never fires, because none of its months has such a day")
	}
	return line, nil
}

// Next returns the first due time that is later than after, in the schedule's zone.
//
// A time that the zone's clock skips is due at the moment of the change, and one that it repeats is due the first time.
// A line that fires in every hour names no time of day, so it keeps its pace through both.
func (s Schedule) Next(after time.Time) time.Time {
	from := after.Truncate(time.Second).Add(time.Second).In(s.zone)
	for {
		start, end := offsetBounds(from)
		searched := s.reading(from).Add(-time.Second)
		if !start.IsZero() && s.line.Hour&allHours != allHours {
			beforeChange := s.reading(start.Add(-time.Second))
			if from.Equal(start) || beforeChange.After(searched) {
				searched = beforeChange
			}
		}
		due := from.Add(max(0, s.line.Next(searched).Sub(s.reading(from))))
		if end.IsZero() || due.Before(end) {
			return due
		}
		from = end
	}
}

// Local returns a moment in the schedule's zone.
func (s Schedule) Local(at time.Time) time.Time { return at.In(s.zone) }

// reading returns what the zone's clock shows at a moment.
func (s Schedule) reading(at time.Time) time.Time {
	_, offset := at.In(s.zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// offsetBounds returns a span around a time in which its zone's offset does not change. A zero side is open.
func offsetBounds(at time.Time) (start, end time.Time) {
	start, end = at.ZoneBounds()
	// Go ends a year's last span after 365 days, which leaves out the last day of a leap year.
	if !end.IsZero() && !end.After(at) {
		end = end.Add(24 * time.Hour)
	}
	return start, end
}
