package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func (r *Run) remainsFile() string { return filepath.Join(r.Host.Site.WorkDir, "not-undone.json") }

// answerForRemains ends a run that has otherwise succeeded. One that goes back has not got there while a path is as an
// earlier undo had to leave it. Of a unit or a container only a person can tell that, and says so by deleting the list.
// A stop, or a deploy of another revision, takes the host as it is.
func (r *Run) answerForRemains() error {
	if r.DryRun || r.Upkeep || r.operates() {
		return nil
	}
	remains := undo.LoadRemains(r.remainsFile())
	returnsToBefore := remains.Before != "" && remains.Before == r.Undo.Revision
	if !r.Undoes && r.Action != revision.ActionUndo && !returnsToBefore {
		return undo.DiscardRemains(r.remainsFile())
	}
	left := slices.Concat(listed("%s", remains.Unmended()), remains.Others)
	if len(left) == 0 {
		return undo.DiscardRemains(r.remainsFile())
	}
	advice := "mend that by hand, with any earlier versions in " + r.rescuedDir()
	if remains.Others != nil {
		advice += ", and then delete " + r.remainsFile()
	}
	return fmt.Errorf("the undo is incomplete, and is not tried again; NOT undone (%s): %s",
		text.Storable(r.Host.Mask.Hide(strings.Join(left, "; ")), maxDone), advice)
}
