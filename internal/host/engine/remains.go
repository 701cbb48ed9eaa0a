package engine

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func (r *Run) remainsFile() string { return filepath.Join(r.Host.Site.WorkDir, "not-undone.json") }

// answerForRemains ends a run that has otherwise succeeded. One that goes back has not got there while a file is as an
// earlier undo had to leave it. A stop, or a deploy of another revision, takes the host as it is.
func (r *Run) answerForRemains() error {
	if r.DryRun || r.Upkeep || r.operates() {
		return nil
	}
	remains := undo.LoadRemains(r.remainsFile())
	returnsToBefore := remains.Before != "" && remains.Before == r.Undo.Revision
	if !r.Undoes && r.Action != revision.ActionUndo && !returnsToBefore {
		return undo.DiscardRemains(r.remainsFile())
	}
	if paths := remains.Unmended(); paths != nil {
		return fmt.Errorf("the undo is incomplete, and is not tried again; NOT undone (%s): "+
			"mend that by hand, with any earlier versions in %s", r.Host.Mask.Hide(text.List(paths)), r.rescuedDir())
	}
	if remains.Others != nil {
		r.notes = append(r.notes, "NOT undone by an earlier rollback, unless it was mended since ("+strings.Join(remains.Others, "; ")+")")
	}
	return undo.DiscardRemains(r.remainsFile())
}
