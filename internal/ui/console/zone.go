package console

import "time"

// zoneCookie has the name of the browser's time zone. console.js sets it.
const zoneCookie = "countersign-zone"

// Zone is the reader's time zone, or UTC if the browser has named none that the server knows.
func (v *visit) Zone() *time.Location {
	name := v.cookie(zoneCookie)
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return time.UTC
	}
	return zone
}

// Now is the time in the reader's zone.
func (v *visit) Now() time.Time { return time.Now().In(v.Zone()) }
