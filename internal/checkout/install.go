package checkout

import (
	"cmp"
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
type Changes struct {
	Written, Removed int
	// Notes are about files of the release that the app has changed.
	Notes []string
}

func (c Changes) String() string {
	if c.Written+c.Removed == 0 {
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

// owned has the paths that releases put in the folder, and the content that they put
// there: more than one while an install is under way. All else is the app's, and is never touched.
type owned map[string][]digest.Digest

func (c Checkout) ownedFile() string { return filepath.Join(c.WorkDir, "owned.json") }

func (c Checkout) loadOwned() (owned, error) {
	o := owned{}
	data, err := os.ReadFile(c.ownedFile())
	if errors.Is(err, fs.ErrNotExist) {
		return o, nil
	}
	if err := errors.Join(err, json.Unmarshal(data, &o)); err != nil {
		return nil, fmt.Errorf("cannot tell the release's files from the app's: %s: %w", c.ownedFile(), err)
	}
	return o, nil
}

func (c Checkout) saveOwned(sets ...owned) error {
	all := owned{}
	for _, set := range sets {
		for name, digests := range set {
			all[name] = slices.Compact(slices.Sorted(slices.Values(append(all[name], digests...))))
		}
	}
	data, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return disk.WriteFile(c.ownedFile(), data, 0o600)
}

// Install syncs a cached release into the folder. It finds every conflict
// before it changes anything, and can be run again after a crash.
func (c Checkout) Install(r release.Release, claim func(release.File) Claim) (Changes, error) {
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return Changes{}, err
	}
	// Through a Root, no path or link can lead a write out of the folder.
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return Changes{}, err
	}
	defer root.Close()
	s := &syncer{root: root, after: owned{}, claim: claim}
	if s.before, err = c.loadOwned(); err != nil {
		return Changes{}, err
	}
	for _, f := range r.Files {
		s.after[f.Path] = []digest.Digest{f.Digest}
	}
	stale := slices.DeleteFunc(text.Keys(s.before), func(name string) bool { return s.after[name] != nil })
	var changed []release.File
	for _, f := range r.Files {
		if needed, err := s.needsWriting(f); err != nil {
			return Changes{}, err
		} else if needed {
			changed = append(changed, f)
		}
	}

	if err := cmp.Or(c.saveListing(r), s.saveAside(), c.saveOwned(s.before, s.after)); err != nil {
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
	// Last, so that a folder whose files were all replaced stays the one that containers have mounted.
	for _, name := range stale {
		for dir := path.Dir(name); dir != "." && !s.holdsData(dir) && s.removeIfEmpty(dir); {
			dir = path.Dir(dir)
		}
	}
	return Changes{Written: len(changed), Removed: len(stale), Notes: s.notes}, errors.Join(s.syncDirs(changed), c.saveOwned(s.after))
}

// Export copies a cached release into a new folder.
func (c Checkout) Export(r release.Release, dir string) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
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

type syncer struct {
	root          *os.Root
	before, after owned
	claim         func(release.File) Claim
	// aside has files that the app changed, each with the name that it is saved under.
	aside [][2]string
	notes []string
}

func (s *syncer) holdsData(dir string) bool { return s.claim(release.File{Path: dir}) != Restore }

func (s *syncer) saveAside() error {
	for _, names := range s.aside {
		if err := s.root.Rename(names[0], names[1]); err != nil {
			return err
		}
		s.notes = append(s.notes, fmt.Sprintf("%s had been changed on the node, and that version is now %s", names[0], names[1]))
	}
	return nil
}

// belowStale reports whether one of name's folders is, for now, a file or link that is about to go.
func (s *syncer) belowStale(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if s.before[dir] != nil && s.after[dir] == nil && !s.changedByApp(dir) {
			return true
		}
	}
	return false
}

func (s *syncer) needsWriting(f release.File) (bool, error) {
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
			if err == nil && !entry.IsDir() && (s.before[name] == nil || s.changedByApp(name)) {
				return inTheWay
			}
			return err
		})
	}
	onDisk, err := s.digestAt(f.Path, info)
	switch claim, put := s.claim(f), s.before[f.Path]; {
	case err != nil:
		return false, err
	case onDisk == f.Digest:
		return (info.Mode()&fs.ModeSymlink != 0) != (f.Mode == release.Symlink) || (info.Mode().IsRegular() && !modeFits(f, info, claim)), nil
	case len(s.before) == 0 && claim == Leave:
		// It was brought here with the app's data, before the first deploy.
		s.notes = append(s.notes, f.Path+" differs from git, and is left as the app has it")
		return false, nil
	case put == nil:
		return false, inTheWay
	case slices.Contains(put, onDisk) || claim == Restore:
	case claim == Leave && slices.Contains(put, f.Digest):
		s.notes = append(s.notes, f.Path+" differs from git, and is left as the app has it")
		return false, nil
	default:
		s.aside = append(s.aside, [2]string{f.Path, fmt.Sprintf("%s.saved-%.8s", f.Path, onDisk.Hex())})
	}
	return true, nil
}

// modeFits lets the app keep the permissions that it gave its data.
func modeFits(f release.File, info fs.FileInfo, claim Claim) bool {
	return info.Mode().Perm() == f.Mode.Perm() || (claim == Leave && info.Mode().Perm() != release.Executable.Perm())
}

// digestAt digests a file's content or a link's target. Anything else has no digest.
func (s *syncer) digestAt(name string, info fs.FileInfo) (digest.Digest, error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := s.root.Readlink(name)
		return digest.Of([]byte(target)), err
	}
	if !info.Mode().IsRegular() {
		return "", nil
	}
	file, err := s.root.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digest.Copy(io.Discard, file)
}

// changedByApp reports whether something is at a path other than what a release put there.
func (s *syncer) changedByApp(name string) bool {
	info, err := s.root.Lstat(name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	onDisk, _ := s.digestAt(name, info)
	return !slices.Contains(s.before[name], onDisk)
}

// remove deletes a file of an earlier release. One that has been changed since is the app's from now on.
func (s *syncer) remove(name string) error {
	if s.changedByApp(name) {
		return nil
	}
	if err := s.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *syncer) removeIfEmpty(dir string) bool {
	info, err := s.root.Lstat(dir)
	return err == nil && info.IsDir() && s.root.Remove(dir) == nil
}

func (s *syncer) write(f release.File, cached string) error {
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

func (s *syncer) copyIn(name string, f release.File, cached string) error {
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

func (s *syncer) syncDirs(written []release.File) error {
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
