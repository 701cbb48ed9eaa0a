package present

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Ago is Distance for what may never have happened.
func Ago(t *timestamppb.Timestamp, now time.Time) string {
	if t == nil {
		return "never"
	}
	return Distance(t, now)
}

// Distance words how far a time is from now: "3m ago", "in 24h".
func Distance(t *timestamppb.Timestamp, now time.Time) string {
	switch d := now.Sub(t.AsTime()); {
	case d.Abs() < time.Second:
		return "just now"
	case d < 0:
		return "in " + roughly(-d)
	default:
		return roughly(d) + " ago"
	}
}

// Lasted words how long a state that began at a time has lasted: "for 3m".
func Lasted(since *timestamppb.Timestamp, now time.Time) string {
	return "for " + roughly(max(now.Sub(since.AsTime()), time.Second))
}

func roughly(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

// TimeForms are what ParsePast takes.
const TimeForms = "now, 24h or 7d (ago), 2026-01-31 or \"2026-01-31 14:05\" (local), or RFC 3339"

// ParsePast reads a time, or how long ago it was, in the zone of now.
func ParsePast(what, value string, now time.Time) (time.Time, error) {
	if d, err := text.ParseDuration(value); (err == nil && d >= 0) || value == "now" {
		return now.Add(-d), nil
	}
	if t, ok := ParseTime(value, now.Location()); ok {
		return t, nil
	}
	return now, fault.New(fault.InvalidArgument, "%s %q is not a time", what, value).WithHint("Write %s.", TimeForms)
}

// ParseTime reads a date or a time.
func ParseTime(value string, zone *time.Location) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, value, zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// ParseUntil is ParsePast for the end of a period. A date alone includes that day.
func ParseUntil(what, value string, now time.Time) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, value, now.Location()); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	return ParsePast(what, value, now)
}
