package publish

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestARefusedStatusIsTriedLessAndLessOftenForAWeek(t *testing.T) {
	now := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		was  db.RefusedStatus
		want string
	}{
		"at first":         {db.RefusedStatus{}, "1s true"},
		"the fourth time":  {db.RefusedStatus{Settings: 1, Failures: 3, Since: now.Add(-time.Minute)}, "8s true"},
		"after six days":   {db.RefusedStatus{Settings: 1, Failures: 1700, Since: now.AddDate(0, 0, -6)}, "5m0s true"},
		"after a week":     {db.RefusedStatus{Settings: 1, Failures: 2000, Since: now.AddDate(0, 0, -7)}, "5m0s false"},
		"with a new token": {db.RefusedStatus{Failures: 2000, Since: now.AddDate(0, 0, -7)}, "1s true"},
	} {
		row, isKept := refusedAgain(c.was, 1, now, errors.New("no"))
		testkit.Equal(t, name, fmt.Sprint(row.NotBefore.Sub(now), " ", isKept), c.want)
	}
}

func TestRefusedStatusesComeDueEachByItself(t *testing.T) {
	now := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	r := refusals{now: now, rows: []db.RefusedStatus{
		{Commit: "a", NotBefore: now.Add(time.Second), Error: "earlier"},
		{Commit: "b", NotBefore: now.Add(time.Minute), Error: "later"},
	}}
	says := func(made progress) string {
		made = r.addTo(made)
		return fmt.Sprint(r.due(), " ", *made.next, " ", made.trouble)
	}
	testkit.Equal(t, "while both wait", says(progress{}), "[] 1s later")
	testkit.Equal(t, "with more of the log to read", says(progress{next: new(time.Duration)}), "[] 0s later")
	r.now = now.Add(2 * time.Second)
	testkit.Equal(t, "once one is due", says(progress{}), "[a] 0s later")
	r.settings++
	testkit.Equal(t, "under new settings", says(progress{}), "[a b] 0s later")
	r.rows = make([]db.RefusedStatus, 3*retriesPerRound)
	testkit.Equal(t, "retries in a round", len(r.due()), retriesPerRound)
}
