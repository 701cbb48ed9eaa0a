package policy

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Freeze is a time in which nothing is dispatched. Its ends are on the clock of its zone.
type Freeze struct {
	Name  string `json:"name" required:"true"`
	From  string `json:"from" required:"true"`
	Until string `json:"until" required:"true"`
	Zone  string `json:"zone" required:"true"`
	// Operations has it hold runbooks and restarts too.
	Operations bool `json:"operations,omitempty"`
}

// moment is one end of a freeze.
type moment struct {
	// every is the days after which it comes again: 1, 7, or 0 for never.
	every   int
	weekday time.Weekday
	clock   time.Time
}

func parseMoment(written string) (moment, error) {
	for _, layout := range []string{"2006-01-02 15:04", "2006-01-02 15:04:05"} {
		if at, err := time.Parse(layout, written); err == nil {
			return moment{clock: at}, nil
		}
	}
	m, clock := moment{every: 1}, written
	if day, rest, found := strings.Cut(written, " "); found {
		for d := range time.Weekday(7) {
			if strings.EqualFold(day, d.String()) || strings.EqualFold(day, d.String()[:3]) {
				m, clock = moment{every: 7, weekday: d}, rest
			}
		}
	}
	var err error
	if m.clock, err = time.Parse("15:04", clock); err != nil {
		return m, fmt.Errorf(`%q is not a time such as "22:00", "Fri 16:00" or "2026-12-20 00:00"`, written)
	}
	return m, nil
}

// around returns the last time that the moment came, at or before now, and the next. One that there is not is zero.
func (m moment) around(now time.Time) (last, next time.Time) {
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, m.clock.Hour(), m.clock.Minute(), m.clock.Second(), 0, now.Location())
	}
	times := []time.Time{on(m.clock.Date())}
	if m.every > 0 {
		times = nil
		for days := -8; days <= 8; days++ {
			if day := time.Date(now.Year(), now.Month(), now.Day()+days, 12, 0, 0, 0, time.UTC); m.every == 1 || day.Weekday() == m.weekday {
				times = append(times, on(day.Date()))
			}
		}
	}
	for _, at := range times {
		if at.After(now) {
			return last, at
		}
		last = at
	}
	return last, next
}

func (f Freeze) parse() (from, until moment, zone *time.Location, err error) {
	if from, err = parseMoment(f.From); err != nil {
		return from, until, nil, err
	}
	if until, err = parseMoment(f.Until); err != nil {
		return from, until, nil, err
	}
	if zone, err = time.LoadLocation(f.Zone); err != nil || f.Zone == "" || f.Zone == "Local" {
		return from, until, nil, fmt.Errorf("%q is not a time zone such as Europe/Berlin or UTC", f.Zone)
	}
	return from, until, zone, nil
}

func (f Freeze) check() error {
	switch from, until, _, err := f.parse(); {
	case err != nil:
		return err
	case f.Name == "":
		return errors.New("give it a name")
	case from.every != until.every:
		return errors.New("write from and until in the same form")
	case from == until || (from.every == 0 && until.clock.Before(from.clock)):
		return errors.New("it must end after it begins")
	}
	return nil
}

// endAfter returns when the freeze ends, if it is on. One that cannot be read is on.
func (f Freeze) endAfter(now time.Time) (end time.Time, on bool) {
	from, until, zone, err := f.parse()
	if err != nil {
		return now.Add(time.Hour), true
	}
	began, _ := from.around(now.In(zone))
	ended, end := until.around(now.In(zone))
	return end, began.After(ended)
}

// Frozen words the freeze that is on, or returns "" if none is. thaw is when none is.
func (p Policy) Frozen(now time.Time) (words string, thaw time.Time) {
	name, thaw := "", now
	// Freezes may follow one another for ever.
	for moved := true; moved && thaw.Sub(now) < 400*24*time.Hour; {
		moved = false
		for _, f := range p.Freezes {
			if end, on := f.endAfter(thaw); on {
				if thaw, moved = end, true; name == "" {
					name = f.Name
				}
			}
		}
		if !moved && name != "" {
			return fmt.Sprintf("the freeze %q is on until %s", name, thaw.Format("Mon 2006-01-02 15:04 MST (-07:00)")), thaw
		}
	}
	if name != "" {
		return fmt.Sprintf("the freeze %q is on, with no end in sight", name), thaw
	}
	return "", now
}

// withNarrower adds, for each freeze, the same one that holds only deploys.
func withNarrower(freezes []Freeze) (all []Freeze) {
	for _, f := range freezes {
		narrower := f
		narrower.Operations = false
		all = append(all, f, narrower)
	}
	return all
}
