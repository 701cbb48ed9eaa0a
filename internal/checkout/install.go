package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/text"
)

// partialName is where a file is written before it takes its own name.
const partialName = ".countersign-partial"

// Changes counts what an install did.
type Changes struct{ Written, Removed int }

func (c Changes) String() string {
	if c == (Changes{}) {
		return "unchanged"
	}
	return fmt.Sprintf("%s written, %d removed", text.Count(c.Written, "file"), c.Removed)
}

// owned is the paths that releases put in the folder. All else there is the app's, and is never touched.
type owned map[string]bool

func (c Checkout) ownedFile() string { return filepath.Join(c.WorkDir, "installed.json") }

func (c Checkout) loadOwned() (owned, error) {
	data, err := os.ReadFile(c.ownedFile())
	if errors.Is(err, fs.ErrNotExist) {
		return owned{}, nil
	}
	var paths []string
	if err := errors.Join(err, json.Unmarshal(data, &paths)); err != nil {
		return nil, fmt.Errorf("cannot tell the release's files from the app's: %s: %w", c.ownedFile(), err)
	}
	o := owned{}
	for _, name := range paths {
		o[name] = true
	}
	return o, nil
}

func (c Checkout) saveOwned(sets ...map[string]bool) error {
	data, err := json.Marshal(text.Keys(sets...))
	if err != nil {
		return err
	}
	return disk.WriteFile(c.ownedFile(), data, 0o600)
}

// Install syncs a cached release into the folder. It finds every conflict
// before it changes anything, and can be run again after a crash.
func (c Checkout) Install(r release.Release) (Changes, error) {
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return Changes{}, err
	}
	// Through a Root, no path or link can lead a write out of the folder.
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return Changes{}, err
	}
	defer root.Close()
	before, err := c.loadOwned()
	if err != nil {
		return Changes{}, err
	}
	s := syncer{root: root, before: before, after: owned{}}
	for _, f := range r.Files {
		s.after[f.Path] = true
	}
	stale := slices.DeleteFunc(text.Keys(before), func(name string) bool { return s.after[name] })
	var changed []release.File
	for _, f := range r.Files {
		if needed, err := s.needsWriting(f); err != nil {
			return Changes{}, err
		} else if needed {
			changed = append(changed, f)
		}
	}

	if err := c.saveOwned(s.before, s.after); err != nil {
		return Changes{}, err
	}
	for _, name := range stale {
		if err := s.remove(name); err != nil {
			return Changes{}, err
		}
	}
	for _, f := range changed {
		if err := s.write(f, c.cached(f)); err != nil {
			return Changes{}, fmt.Errorf("write %s: %w", f.Path, err)
		}
	}
	return Changes{Written: len(changed), Removed: len(stale)}, errors.Join(s.syncDirs(changed), c.saveOwned(s.after), c.prune(r))
}

type syncer struct {
	root          *os.Root
	before, after owned
}

// belowStale reports whether one of name's folders is, for now, a file or link that is about to go.
func (s syncer) belowStale(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if s.before[dir] && !s.after[dir] {
			return true
		}
	}
	return false
}

func (s syncer) needsWriting(f release.File) (bool, error) {
	if s.belowStale(f.Path) {
		return true, nil
	}
	inTheWay := fmt.Errorf("%s is in the release, and the app has made something else there: move that away, or rename it in git",
		filepath.Join(s.root.Name(), f.Path))
	info, err := s.root.Lstat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, nil
	case errors.Is(err, syscall.ENOTDIR):
		return false, inTheWay
	case err != nil:
		return false, err
	case info.IsDir():
		return true, fs.WalkDir(s.root.FS(), f.Path, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !s.before[name] {
				return inTheWay
			}
			return err
		})
	}
	same, err := s.holds(f, info)
	if err == nil && !same && !s.before[f.Path] {
		return false, inTheWay
	}
	return !same || (f.Mode != release.Symlink && info.Mode().Perm() != f.Mode.Perm()), err
}

// holds reports whether the file on disk has f's content.
func (s syncer) holds(f release.File, info fs.FileInfo) (bool, error) {
	if f.Mode == release.Symlink {
		target, _ := s.root.Readlink(f.Path)
		return target == f.Target, nil
	}
	if !info.Mode().IsRegular() || info.Size() != f.Size {
		return false, nil
	}
	file, err := s.root.Open(f.Path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	sum, err := digest.Copy(io.Discard, file)
	return sum == f.Digest, err
}

// remove deletes a file of an earlier release, and then the folders that this leaves empty.
func (s syncer) remove(name string) error {
	if info, err := s.root.Lstat(name); err != nil || info.IsDir() {
		return nil //nolint:nilerr // it is gone, or is no longer the file that we put there
	}
	if err := s.root.Remove(name); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && s.removeIfEmpty(dir); {
		dir = path.Dir(dir)
	}
	return nil
}

func (s syncer) removeIfEmpty(dir string) bool {
	info, err := s.root.Lstat(dir)
	return err == nil && info.IsDir() && s.root.Remove(dir) == nil
}

func (s syncer) write(f release.File, cached string) error {
	if err := s.root.MkdirAll(path.Dir(f.Path), 0o755); err != nil {
		return err
	}
	partial := path.Join(path.Dir(f.Path), partialName)
	_ = s.root.Remove(partial)
	var err error
	if f.Mode == release.Symlink {
		err = s.root.Symlink(f.Target, partial)
	} else {
		err = s.copyIn(partial, f, cached)
	}
	if info, statErr := s.root.Lstat(f.Path); err == nil && statErr == nil && info.IsDir() {
		err = s.root.RemoveAll(f.Path) // needsWriting found only empty folders in it
	}
	if err != nil {
		_ = s.root.Remove(partial)
		return err
	}
	return s.root.Rename(partial, f.Path)
}

func (s syncer) copyIn(name string, f release.File, cached string) error {
	out, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	sum, err := digest.CopyFile(out, cached)
	if err == nil && sum != f.Digest {
		err = errors.New("the cached content does not match its digest")
	}
	return errors.Join(err, out.Chmod(f.Mode.Perm()), out.Sync(), out.Close())
}

func (s syncer) syncDirs(written []release.File) error {
	dirs := map[string]bool{}
	for _, f := range written {
		for dir := f.Path; dir != "."; {
			dir = path.Dir(dir)
			dirs[dir] = true
		}
	}
	var err error
	for dir := range dirs {
		err = errors.Join(err, disk.SyncDir(filepath.Join(s.root.Name(), dir)))
	}
	return err
}
