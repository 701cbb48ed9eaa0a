package engine_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const threeFiles = `
tasks:
  - {id: a, file: {path: a, content: new}}
  - {id: b, file: {path: b, content: new}}
  - {id: c, file: {path: c, content: new}}
  - {id: after, command: {run: 'true'}}
`

// tellingJournal passes on each line.
type tellingJournal struct {
	engine.NoJournal
	tell func(line string)
}

func (j tellingJournal) Began(step plan.Record) error {
	j.tell("began " + step.Key)
	return nil
}

func (j tellingJournal) Ended(step plan.Record) error {
	j.tell("ended " + step.Key)
	return nil
}

func newHostWithOldFiles(t *testing.T) *host {
	h := newHost(t, testkit.Files{"deploy.yaml": threeFiles})
	testkit.Files{"a": "old", "b": "old", "c": "old"}.WriteTo(t, h.path("."))
	return h
}

// threeFiles words their content, and adds the name of any temporary file.
func (h *host) threeFiles() string {
	temporary, _ := filepath.Glob(h.path(disk.TempPrefix + "*"))
	return strings.Join(append([]string{h.read("a"), h.read("b"), h.read("c")}, temporary...), " ")
}

// deployThreeFiles calls beforeB when a is in place, and b is about to have its turn. It returns the journal, with the
// files as they were at each line.
func (h *host) deployThreeFiles(beforeB func() error) (journal string, err error) {
	var lines []string
	h.adjust = func(r *engine.Run) {
		r.Undo.Revision = digest.Of([]byte(threeFiles))
		r.Journal = tellingJournal{tell: func(line string) { lines = append(lines, line+": "+h.threeFiles()) }}
		r.MayContinue = func() error {
			if _, step := r.Log.Progress(); step == "b" {
				return beforeB()
			}
			return nil
		}
	}
	_, err = h.try()
	return strings.Join(lines, "\n"), err
}

func TestNoFileOfABatchIsJournalledBeforeAllAreInPlace(t *testing.T) {
	h := newHostWithOldFiles(t)
	journal, err := h.deployThreeFiles(func() error { return nil })
	testkit.Must(t, err)
	testkit.Equal(t, "the journal", journal, `began a: old old old
ended a: new new new
began b: new new new
ended b: new new new
began c: new new new
ended c: new new new
began after: new new new
ended after: new new new`)
	h.mustRollBack("")
	testkit.Equal(t, "the files after the undo", h.threeFiles(), "old old old")
}

func TestABatchThatIsCutShortChangesNoLaterFile(t *testing.T) {
	h := newHostWithOldFiles(t)
	journal, err := h.deployThreeFiles(func() error { return errors.New("superseded") })
	testkit.Fails(t, err, "task b: superseded")
	testkit.Equal(t, "the journal", journal, "began a: old old old\nended a: new old old")

	testkit.Files{"c": "by hand"}.WriteTo(t, h.path("."))
	h.mustRollBack("")
	testkit.Equal(t, "the files after the undo", h.threeFiles(), "old old by hand")
}

func TestAFileThatChangesWhileItWaitsInABatchKeepsItsNewMode(t *testing.T) {
	h := newHostWithOldFiles(t)
	_, err := h.deployThreeFiles(func() error { return os.Chmod(h.path("b"), 0o400) })
	testkit.Must(t, err)
	info, err := os.Stat(h.path("b"))
	testkit.Must(t, err)
	testkit.Equal(t, "the mode", info.Mode(), 0o400)
	testkit.Equal(t, "the files", h.threeFiles(), "new new new")
	h.mustRollBack("")
	testkit.Equal(t, "the files after the undo", h.threeFiles(), "old old old")
}
