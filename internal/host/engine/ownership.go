package engine

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// findClaims tells the steps which paths the app's tasks write. It follows the downloads, whose archives it reads.
func (r *Run) findClaims() {
	var clashes []string
	r.claims, clashes = task.ClaimsOf(r.steps, r.Host)
	for _, clash := range clashes {
		r.note(clash)
	}
	r.Host.Claims, r.Host.Site.Written = r.claims, map[string]digest.Digest{}
	for _, c := range r.claims {
		if c.Writes() {
			r.Host.Site.Written[c.Named], r.Host.Site.Written[c.Path] = c.Content, c.Content
		}
	}
}

// respectOthers keeps every prune from the files of the node's other projects, and refuses a run that would change one.
// If the run is to own its paths, it takes them under the same lock, so that of two projects that race only one passes.
func (r *Run) respectOthers(own bool) error {
	if r.Owners == nil {
		return nil
	}
	r.Owners.Lock()
	defer r.Owners.Unlock()
	if len(r.claims) > 0 {
		others, err := r.Owners.FilesOfOthers(r.Host.Site.Project)
		if err != nil {
			return err
		}
		// What the node has run before must stay possible to mend, to stop and to go back to.
		found := conflicts(r.claims, others)
		if found != nil && !r.Upkeep && !r.Host.Site.StepsBack && !r.stops() {
			return fault.New(fault.InvalidApp, "nothing was changed: %s. Let one project manage each path", strings.Join(found, "; "))
		}
		r.Host.Claims = slices.Clip(r.claims)
		for path := range others {
			r.Host.Claims = append(r.Host.Claims, task.Claim{Named: path, Path: path})
		}
	}
	if !own {
		return nil
	}
	// The install follows, and syncs the work folder before any task has its turn.
	return ownership.Place(r.Host.Site.WorkDir, func(record *ownership.Record) {
		files, units := r.managed(nil)
		record.Files, record.Units = union(record.Files, files), slices.Compact(slices.Sorted(slices.Values(append(units, record.Units...))))
	})
}

// sharedWithOthers returns the files in an undo record that another project has come to rely on.
func (r *Run) sharedWithOthers(record *undo.Record) ([]string, error) {
	if r.Owners == nil {
		return nil, nil
	}
	r.Owners.Lock()
	defer r.Owners.Unlock()
	others, err := r.Owners.FilesOfOthers(r.Host.Site.Project)
	return record.Changed(func(path string) bool { return others[path].Project != "" }), err
}

func union(older, newer map[string]ownership.File) map[string]ownership.File {
	if older == nil {
		return newer
	}
	maps.Copy(older, newer)
	return older
}

// conflicts words, for each other project, its files that the claims would change or delete.
func conflicts(claims []task.Claim, others map[string]ownership.Owned) (words []string) {
	deleters, paths := map[string]string{}, map[[2]string][]string{}
	for _, c := range claims {
		if c.Deletes {
			deleters[c.Path] = c.Task
		} else if theirs, owned := others[c.Path]; owned && c.Writes() && theirs.Content != c.Content {
			key := [2]string{"task " + c.Task + " has other content for", theirs.Project}
			paths[key] = append(paths[key], c.Named)
		}
	}
	for _, path := range text.Keys(others) {
		for at := path; len(deleters) > 0 && at != "/" && at != "."; at = filepath.Dir(at) {
			if deleter := deleters[at]; deleter != "" {
				key := [2]string{"task " + deleter + " would delete", others[path].Project}
				paths[key] = append(paths[key], path)
			}
		}
	}
	for key, named := range paths {
		words = append(words, fmt.Sprintf("%s %s, which project %s manages on this node", key[0], text.List(named), key[1]))
	}
	slices.Sort(words)
	return words
}

// managed returns what the steps manage. Those that the tags leave out keep what they had in the earlier record.
func (r *Run) managed(earlier map[string]ownership.File) (files map[string]ownership.File, units []string) {
	files, leftOut := map[string]ownership.File{}, map[string]bool{}
	for _, s := range r.steps {
		leftOut[s.Key] = s.Status == plan.LeftOut
		if unit := s.Unit(); unit != "" {
			units = append(units, unit)
		}
	}
	for path, file := range earlier {
		if leftOut[file.Task] {
			files[path] = file
		}
	}
	for _, c := range r.claims {
		if c.Writes() {
			files[c.Path] = ownership.File{Task: c.Task, Content: c.Content}
		}
	}
	if len(files) == 0 {
		files = nil
	}
	return files, slices.Compact(slices.Sorted(slices.Values(units)))
}

// ownOnly gives up, after a successful apply, all that the app's tasks no longer manage.
func (r *Run) ownOnly() error {
	if r.Owners == nil || r.Action != revision.ActionApply {
		return nil
	}
	// The agent syncs the work folder as it notes the success. The old record only claims more.
	return ownership.Place(r.Host.Site.WorkDir, func(record *ownership.Record) {
		record.Files, record.Units = r.managed(record.Files)
	})
}

// disown gives up the project's files and units. Its stack's record stays, since the data does.
func (r *Run) disown() error {
	if r.Owners == nil || !ownership.Exists(r.Host.Site.WorkDir) {
		return nil
	}
	return ownership.Update(r.Host.Site.WorkDir, func(record *ownership.Record) { record.Files, record.Units = nil, nil })
}

// RecordInstalled makes the ownership record from the revision that is installed, for a project whose tasks have not
// made it. It runs no task and opens no secret. Unless the revision is known to be applied, it records only the stack's mounts.
func (r *Run) RecordInstalled(ctx context.Context, applied bool) error {
	files, err := r.Fetch(ctx, r.checkout())
	if err != nil {
		return err
	}
	app := r.Host.App
	if app.Files = r.checkout().Tree(files); applied {
		if r.steps, err = app.Bind(ctx, app.Plan.Tasks, r.Host.Node, r.Host.Site.Root, nil); err != nil {
			return err
		}
	}
	r.claims, _ = task.ClaimsOf(r.steps, r.Host)
	for i, c := range r.claims {
		if info, err := os.Lstat(c.Path); c.HidesContent() && err == nil && info.Mode().IsRegular() {
			r.claims[i].Content, _ = digest.CopyFile(io.Discard, c.Path)
		}
	}
	if s := app.Plan.Runs(); s != nil && !ownership.Exists(r.Host.Site.WorkDir) {
		r.Host.Output, r.Host.Mask = io.Discard, new(secret.Mask)
		if err := r.Host.StackNode().RecordInstalled(ctx, *s); err != nil {
			return err
		}
	}
	return ownership.Update(r.Host.Site.WorkDir, func(record *ownership.Record) { record.Files, record.Units = r.managed(nil) })
}
