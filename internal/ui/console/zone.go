package console

import (
	"regexp"
	"strings"
	"time"
)

// zoneCookie has the name of the browser's time zone. console.js sets it.
const zoneCookie = "countersign-zone"

// ZoneCookie is the name under which console.js must set it.
func (v *visit) ZoneCookie() string { return v.cookieName(zoneCookie) }

// Zone is the reader's time zone, or UTC if the browser has named none that the server knows.
func (v *visit) Zone() *time.Location {
	if v.zone == nil {
		v.zone = zoneNamed(v.cookie(zoneCookie))
	}
	return v.zone
}

func zoneNamed(name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return time.UTC
	}
	return zone
}

// Now is the time in the reader's zone.
func (v *visit) Now() time.Time { return time.Now().In(v.Zone()) }

const momentLayout = time.DateTime + " MST"

// The server words a time in one of these ways, after a preposition. Its sentences are stored, and are the same for
// every reader. Each has an offset, since a zone's letters alone could not be converted.
var (
	wordedLayouts = []string{
		time.RFC3339, "Mon 2006-01-02 15:04:05 UTC", "2006-01-02 15:04 UTC",
		"Mon 2006-01-02 15:04 (-07:00)", "2006-01-02 15:04 (-07:00)",
	}
	wordedTime = regexp.MustCompile(`\b(at|until|since|from|for|of) ((?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?)` +
		`(?: \S+( \([+-]\d\d:\d\d\))|(Z\b|[+-]\d\d:\d\d| UTC\b))`)
)

// timesIn puts the times in a sentence of the server's in a zone. It is not for a file, a var or a task's output.
func timesIn(zone *time.Location, sentence string) string {
	return wordedTime.ReplaceAllStringFunc(sentence, func(phrase string) string {
		parts := wordedTime.FindStringSubmatch(phrase)
		for _, layout := range wordedLayouts {
			if t, err := time.Parse(layout, strings.Join(parts[2:], "")); err == nil {
				return parts[1] + " " + t.In(zone).Format(momentLayout)
			}
		}
		return phrase
	})
}
