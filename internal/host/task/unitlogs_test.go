package task

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/model/applog"
)

func TestOnlyAProjectsOwnUnitsHaveLogs(t *testing.T) {
	dir := disk.RealDir(unitDir)
	record := ownership.Record{
		Units: []string{"web.service", "tick.timer", "system.slice", "pool@.service", "*.service"},
		Files: map[string]ownership.File{
			filepath.Join(dir, "tick.service"): {}, filepath.Join(dir, "web.service"): {},
			filepath.Join(dir, "ssh.service.d/more.conf"): {}, "/srv/ssh.service": {},
		},
	}
	testkit.Equal(t, "units", strings.Join(LoggedUnits(record), " "), "tick.service tick.timer web.service")
}

func TestAJournalIsReadInEachOfItsForms(t *testing.T) {
	var journal string
	for _, message := range []string{`"one\ntwo"`, `[27,104,105]`, `"` + strings.Repeat("x", 2*maxJournalEntry) + `"`, `["a",[98]]`, "null"} {
		journal += `{"__CURSOR":"c","__REALTIME_TIMESTAMP":"5000000","MESSAGE":` + message + "}\n"
	}
	var got []string
	cursor := readJournalEntries(strings.NewReader(journal+`{"__CURSOR":"torn`), func(e applog.Entry) {
		testkit.Equal(t, "the time", e.Time.Unix(), 5)
		got = append(got, e.Text)
	})
	testkit.Equal(t, "the lines", strings.Join(got, "|"), "one|two|\x1bhi|(an entry is left out: it is too large, or damaged)|a|b|")
	testkit.Equal(t, "the cursor", cursor, "c")
}
