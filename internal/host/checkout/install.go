package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Changes counts what an install did.
type Changes struct {
	Written, Removed int
	// Notes are about files of the release that the app has changed.
	Notes []string
}

// Any reports whether a file was written or removed.
func (c Changes) Any() bool { return c.Written+c.Removed > 0 }

func (c Changes) String() string {
	if !c.Any() {
		return "unchanged"
	}
	return fmt.Sprintf("%s written, %d removed", text.Count(c.Written, "file"), c.Removed)
}

// Claim is how far a file of the release is also the app's.
type Claim int

// The claims. They matter only for a file that differs on disk from what a release put there.
const (
	// Restore overwrites it: the app is not meant to write there.
	Restore Claim = iota
	// SaveAndRestore keeps a copy beside it. The app may write there, but the file must be as it was approved.
	SaveAndRestore
	// Leave leaves it for as long as git has not changed it too.
	Leave
)

// survey is what an install has to do.
type survey struct {
	*syncer
	stale   []string
	changed []release.File
}

// survey finds every conflict, and changes nothing. The caller closes its root.
func (c Checkout) survey(r release.Release, claim func(release.File) Claim) (s survey, err error) {
	s.syncer = &syncer{after: owned{}, claim: claim, aside: map[string]string{}, imports: c.importsByPath()}
	files := c.withImports(r)
	if s.before, err = c.loadOwned(); err != nil {
		return s, err
	}
	if err := c.makeDir(); err != nil {
		return s, err
	}
	// Through a Root, no path or link can lead a write out of the folder.
	if s.root, err = os.OpenRoot(c.Dir); err != nil {
		return s, err
	}
	for _, f := range files {
		s.after[f.Path] = []digest.Digest{f.Digest}
	}
	s.stale = slices.DeleteFunc(text.Keys(s.before), func(name string) bool { return s.after[name] != nil })
	for _, f := range files {
		if needed, err := s.needsWriting(f); err != nil {
			return s, errors.Join(err, s.root.Close())
		} else if needed {
			s.changed = append(s.changed, f)
		}
	}
	return s, nil
}

// Hooks are called only if an install changes something.
type Hooks struct {
	// Begin comes before any change, and Added once the new files are there and before any that was there changes.
	Begin, Added func() error
	// Undo, if set, notes how to put back each file.
	Undo *undo.Record
}

// Install syncs a cached release into the folder. It finds every conflict
// before it changes anything, and can be run again after a crash.
func (c Checkout) Install(r release.Release, claim func(release.File) Claim, hooks Hooks) (Changes, error) {
	s, err := c.survey(r, claim)
	if err != nil {
		return Changes{}, err
	}
	defer s.root.Close()
	stale, changed := s.stale, s.changed
	s.undo = hooks.Undo
	if err := needRoom(c.Dir, changed); err != nil {
		return Changes{}, err
	}
	if err := c.saveListing(r); err != nil {
		return Changes{}, err
	}
	if err := c.announce(s.before, s.after); err != nil {
		return Changes{}, err
	}
	replacing, err := c.addNew(s, hooks)
	if err != nil {
		return Changes{}, err
	}
	if err := s.change(stale, func() error { return s.removeAll(stale) }); err != nil {
		return Changes{}, err
	}
	if err := c.writeAll(s.syncer, replacing); err != nil {
		return Changes{}, err
	}
	// Last, so that a folder whose files were all replaced stays the one that containers have mounted.
	if err := s.removeEmptied(stale); err != nil {
		return Changes{}, err
	}
	if s.spared != nil {
		s.notes = append(s.notes, "leaves "+text.List(s.spared)+", which the release has dropped and the app has changed")
	}
	return Changes{Written: len(changed), Removed: len(stale) - len(s.spared), Notes: s.notes}, errors.Join(s.syncDirs(changed), c.settle())
}

func (c Checkout) writeAll(s *syncer, files []release.File) error {
	var names []string
	for _, f := range files {
		names = append(names, s.foldersAt(f.Path)...)
		names = append(names, f.Path)
	}
	return s.change(names, func() error {
		for _, f := range files {
			if err := s.write(f, c.cached(f)); err != nil {
				return fmt.Errorf("write %s: %w", f.Path, err)
			}
		}
		return nil
	})
}

// addNew writes the files that take the place of nothing, and returns the rest.
func (c Checkout) addNew(s survey, hooks Hooks) (replacing []release.File, err error) {
	if hooks.Begin == nil || len(s.stale)+len(s.changed) == 0 {
		return s.changed, nil
	}
	if err := hooks.Begin(); err != nil {
		return nil, err
	}
	var adding []release.File
	for _, f := range s.changed {
		if _, err := s.root.Lstat(f.Path); !errors.Is(err, fs.ErrNotExist) || s.belowStale(f.Path) {
			replacing = append(replacing, f)
		} else {
			adding = append(adding, f)
		}
	}
	if err := c.writeAll(s.syncer, adding); err != nil {
		return nil, err
	}
	return replacing, hooks.Added()
}

// Export copies a cached release into a new folder. One that stands in for a closed folder is closed too.
func (c Checkout) Export(r release.Release, dir string) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	if dir == c.Dir && c.wasClosed() {
		if err := disk.OpenOnlyTo(dir); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for i := 0; i < len(r.Files) && err == nil; i++ {
		err = (&syncer{root: root}).write(r.Files[i], c.cached(r.Files[i]))
	}
	return err
}
