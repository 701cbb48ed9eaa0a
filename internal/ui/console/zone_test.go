package console

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/schedule"
)

func TestASentencesTimesAreInTheReadersZone(t *testing.T) {
	due := time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC)
	for sentence, want := range map[string]string{
		schedule.Missed{First: due.In(zoneNamed("Europe/Berlin")), Count: 1}.String():  "the run due at 2030-02-01 03:00:00 JST",
		schedule.Missed{First: due.In(zoneNamed("Asia/Kathmandu")), Count: 2}.String(): "2 runs due from 2030-02-01 03:00:00 JST",

		"the token expired at 2030-01-31T23:30:00Z":                        "the token expired at 2030-02-01 08:30:00 JST",
		"signed, until 2030-01-31T23:30:00+01:00, at 2030-01-01T00:00:00Z": "signed, until 2030-02-01 07:30:00 JST, at 2030-01-01 09:00:00 JST",
		"it is scheduled for Thu 2030-01-31 23:30:00 UTC":                  "it is scheduled for 2030-02-01 08:30:00 JST",
		"the freeze is on until Thu 2030-01-31 18:00 CET (+01:00).":        "the freeze is on until 2030-02-01 02:00:00 JST.",
		"it was due at 2030-01-31 15:00 UTC":                               "it was due at 2030-02-01 00:00:00 JST",
	} {
		testkit.Equal(t, sentence, timesIn(zoneNamed("Asia/Tokyo"), sentence), want)
	}
	for _, kept := range []string{
		"it was due at 2030-01-31 15:00 CET", "set built=2030-01-31T23:30:00Z", "at 2030-13-45T23:30:00Z", "until 2030-01-31",
	} {
		testkit.Equal(t, kept, timesIn(zoneNamed("Asia/Tokyo"), kept), kept)
	}
}

func TestAZoneThatIsNotKnownIsUTC(t *testing.T) {
	for _, name := range []string{"", "Local", "undefined", "Mars/Olympus"} {
		testkit.Equal(t, name, zoneNamed(name).String(), "UTC")
	}
}
