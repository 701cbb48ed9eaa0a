package task

import (
	"bytes"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/applog"
)

// FuzzJournal checks that no line of journalctl is dropped in silence, and that no entry has a line break.
func FuzzJournal(f *testing.F) {
	f.Add([]byte(`{"__CURSOR":"s=1","__REALTIME_TIMESTAMP":"1","_TRANSPORT":"stdout","MESSAGE":"a\nb"}` + "\n"))
	f.Add([]byte(`{"MESSAGE":[104,10,255]}` + "\n" + `{"MESSAGE":["a",[98]]}` + "\nnull\n{"))
	f.Fuzz(func(t *testing.T, journal []byte) {
		entries := 0
		readJournalEntries(bytes.NewReader(journal), func(e applog.Entry) {
			testkit.Equal(t, "an entry has a line break", strings.Contains(e.Text, "\n"), false)
			entries++
		})
		testkit.Equal(t, "each line has an entry", entries >= bytes.Count(journal, []byte("\n")), true)
	})
}
