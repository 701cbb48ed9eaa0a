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

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/release"
)

// partialName is where a file is written before it takes its own name.
const partialName = ".countersign-partial"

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
	out, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|disk.Direct, 0o600)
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
