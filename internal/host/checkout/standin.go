package checkout

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// edit is a file of a release that is, on disk, none of its approved versions.
type edit struct {
	name string
	// approved has first the version that was installed. It is empty if the listings are gone.
	approved []release.File
	// aside is where the edited file waits. It is empty for one that is missing.
	aside string
	// standIn is the file that took its place, and made is the topmost folder that was made for that.
	standIn fs.FileInfo
	made    string
}

// Edited names the files that are neither as a release put them in the folder, nor as they are in the next one.
// It leaves out those that are exempt.
func (c Checkout) Edited(next release.Release, exempt func(release.File) bool) (names []string, err error) {
	err = c.withEdits(next, exempt, func(_ *syncer, edits []edit) error {
		for _, e := range edits {
			names = append(names, e.name)
		}
		return nil
	})
	return names, err
}

// WithApproved does work while an approved version stands in for each file that Edited names, and tells it which
// those are. Afterwards the edited files are back, the very same ones, so an install or an undo finds what it would have.
// After a crash they are beside the approved ones.
func (c Checkout) WithApproved(next release.Release, exempt func(release.File) bool, work func(edited []string) error) error {
	return c.withEdits(next, exempt, func(s *syncer, edits []edit) (err error) {
		var names []string
		for i := range edits {
			e := &edits[i]
			defer func() {
				if backErr := s.bringBack(e); backErr != nil {
					err = errors.Join(err, backErr)
				}
			}()
			if err := c.standIn(s, e); err != nil {
				return fmt.Errorf("%s differs from the approved release, and cannot be put back: %w", e.name, err)
			}
			names = append(names, e.name)
		}
		return work(names)
	})
}

func (c Checkout) withEdits(next release.Release, exempt func(release.File) bool, work func(*syncer, []edit) error) (err error) {
	s := &syncer{imports: c.importsByPath()}
	if s.root, err = os.OpenRoot(c.Dir); errors.Is(err, fs.ErrNotExist) {
		return work(s, nil)
	}
	if err != nil {
		return err
	}
	defer s.root.Close()
	if s.before, err = c.loadOwned(); err != nil {
		return err
	}
	var edits []edit
	versions := c.approvedVersions(s.before, next)
	for _, name := range text.Keys(versions) {
		e := edit{name: name, approved: versions[name]}
		if edited, err := s.isEdited(&e, exempt); err != nil {
			return fmt.Errorf("cannot compare %s with the approved release: %w", name, err)
		} else if edited {
			edits = append(edits, e)
		}
	}
	return work(s, edits)
}

func (c Checkout) approvedVersions(placed owned, next release.Release) map[string][]release.File {
	known := map[string][]release.File{}
	for _, f := range c.keptFiles() {
		known[f.Path] = append(known[f.Path], f)
	}
	versions := map[string][]release.File{}
	for name, digests := range placed {
		versions[name] = nil
		for _, d := range digests {
			for _, f := range known[name] {
				if f.Digest == d {
					versions[name] = append(versions[name], f)
				}
			}
		}
	}
	for _, f := range c.withImports(next) {
		versions[f.Path] = append(versions[f.Path], f)
	}
	return versions
}

// isEdited also chooses where the file is to wait: under a name that a shell's * does not match.
func (s *syncer) isEdited(e *edit, exempt func(release.File) bool) (bool, error) {
	f := release.File{Path: e.name, Mode: release.Regular}
	if len(e.approved) > 0 {
		f = e.approved[0]
	}
	if exempt(f) {
		return false, nil
	}
	info, err := s.root.Lstat(e.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.before[e.name] != nil, nil
	case errors.Is(err, syscall.ENOTDIR):
		return false, nil // nothing is there to run
	case err != nil && s.before[e.name] == nil:
		return false, nil // it lies behind a link, which the install replaces or refuses
	case err != nil:
		return false, s.checkBehindLink(e.name)
	case info.IsDir():
		return false, nil
	}
	onDisk, err := s.digestAt(e.name, info)
	// No listing has the earlier versions of an imported file.
	if _, isImported := s.imports[e.name]; isImported || len(e.approved) == 0 {
		e.aside = path.Join(path.Dir(e.name), "."+savedName(path.Base(e.name)))
		return !slices.Contains(s.before[e.name], onDisk) && (len(e.approved) == 0 || onDisk != s.imports[e.name].Digest), err
	}
	e.aside = path.Join(path.Dir(e.name), fmt.Sprintf(".%s.saved-%.8s", path.Base(e.name), onDisk.Hex()))
	isLink := info.Mode()&fs.ModeSymlink != 0
	return !slices.ContainsFunc(e.approved, func(f release.File) bool {
		return f.Digest == onDisk && isLink == (f.Mode == release.Symlink)
	}), err
}

// checkBehindLink is for a file whose folder was moved, and is now a link that leads out of the app's. Nothing can stand in there.
func (s *syncer) checkBehindLink(name string) error {
	path := filepath.Join(s.root.Name(), name)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.Mode().IsRegular()) {
		return nil // nothing is there to run
	}
	onDisk, err := digest.CopyFile(io.Discard, path)
	if err == nil && !slices.Contains(s.before[name], onDisk) {
		return errors.New("it was edited, and lies behind a link that leads out of the app's folder: put it back, or delete it")
	}
	return err
}

func (c Checkout) standIn(s *syncer, e *edit) (err error) {
	if e.aside != "" {
		if err := s.root.Rename(e.name, e.aside); err != nil {
			e.aside = ""
			return err
		}
	}
	for dir := path.Dir(e.name); dir != "."; dir = path.Dir(dir) {
		if _, err := s.root.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			e.made = dir
		}
	}
	for _, f := range e.approved {
		if err = s.write(f, c.cached(f)); err == nil {
			e.standIn, err = s.root.Lstat(e.name)
			break
		}
	}
	return err
}

// bringBack leaves alone what the work has itself written or deleted.
func (s *syncer) bringBack(e *edit) error {
	if now, _ := s.root.Lstat(e.name); e.standIn != nil && !isUntouched(e.standIn, now) {
		return nil
	}
	if e.aside != "" {
		return s.root.Rename(e.aside, e.name)
	}
	if e.standIn == nil {
		return nil
	}
	err := s.root.Remove(e.name)
	for dir := path.Dir(e.name); e.made != "" && len(dir) >= len(e.made) && dir != "."; dir = path.Dir(dir) {
		_ = s.root.Remove(dir) // refused unless it is empty
	}
	return err
}

func isUntouched(then, now fs.FileInfo) bool {
	return then != nil && now != nil && os.SameFile(then, now) &&
		then.Size() == now.Size() && then.Mode() == now.Mode() && then.ModTime().Equal(now.ModTime())
}
