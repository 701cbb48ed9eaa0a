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
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// partialName is where a file is written before it takes its own name.
const partialName = disk.TempPrefix + "partial"

type syncer struct {
	root          *os.Root
	before, after owned
	claim         func(release.File) Claim
	imports       map[string]Imported
	// aside has files that the app changed, each with the name that it is saved under.
	aside map[string]string
	// spared are files that the release has dropped, and that stay since the app has changed them.
	spared []string
	// left is set if a file of the release stays as the app has changed it.
	left  bool
	undo  *undo.Record
	notes []string
}

func (s *syncer) hasData(dir string) bool { return s.claim(release.File{Path: dir}) != Restore }

// change has the undo record keep the files that work is about to replace, make or delete.
func (s *syncer) change(names []string, work func() error) error {
	paths, dirs := make([]string, len(names)), disk.RealPaths{}
	for i, name := range names {
		paths[i] = dirs.Of(filepath.Join(s.root.Name(), name))
	}
	if err := s.undo.Save(paths...); err != nil {
		return err
	}
	return errors.Join(work(), s.undo.Seal())
}

// foldersAt lists the folders within one that stands at a file's name, the deepest first.
func (s *syncer) foldersAt(name string) (folders []string) {
	if info, err := s.root.Lstat(name); err != nil || !info.IsDir() {
		return nil
	}
	_ = fs.WalkDir(s.root.FS(), name, func(inside string, _ fs.DirEntry, err error) error {
		if inside != name {
			folders = append(folders, inside)
		}
		return err
	})
	slices.Reverse(folders)
	return folders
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
	if imported, is := s.imported(f); is && err == nil {
		return s.importNeedsWriting(imported, info, onDisk), nil
	}
	switch claim, put := s.claim(f), s.before[f.Path]; {
	case err != nil:
		return false, err
	case onDisk == f.Digest:
		return (info.Mode()&fs.ModeSymlink != 0) != (f.Mode == release.Symlink) || (info.Mode().IsRegular() && !modeFits(f, info, claim)), nil
	case len(s.before) == 0 && claim == Leave:
		// It was brought here with the app's data, before the first deploy.
		s.leave(f)
		return false, nil
	case put == nil:
		return false, inTheWay
	case slices.Contains(put, onDisk) || claim == Restore:
	case claim == Leave && slices.Contains(put, f.Digest):
		s.leave(f)
		return false, nil
	default:
		s.aside[f.Path] = fmt.Sprintf("%s.saved-%.8s", f.Path, onDisk.Hex())
	}
	return true, nil
}

func (s *syncer) leave(f release.File) {
	s.left = true
	s.notes = append(s.notes, f.Path+" differs from git, and is left as the app has it")
}

// modeFits goes only by whether the file is executable, which is all that git says of its mode. The app's data may be either.
func modeFits(f release.File, info fs.FileInfo, claim Claim) bool {
	return (info.Mode()&0o100 != 0) == (f.Mode == release.Executable) || (claim == Leave && info.Mode().Perm() != release.Executable.Perm())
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

// removeAll deletes files of an earlier release. One that has been changed since is the app's from now on.
func (s *syncer) removeAll(names []string) error {
	for _, name := range names {
		if s.changedByApp(name) {
			s.spared = append(s.spared, name)
			continue
		}
		if err := s.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// removeEmptied deletes the folders of deleted files, if nothing else is in them and they are not for the app's data.
func (s *syncer) removeEmptied(deleted []string) error {
	folders := map[string]bool{}
	for _, name := range deleted {
		for dir := path.Dir(name); dir != "." && !folders[dir] && !s.hasData(dir); dir = path.Dir(dir) {
			if info, err := s.root.Lstat(dir); err != nil || !info.IsDir() {
				break
			}
			folders[dir] = true
		}
	}
	deepestFirst := text.Keys(folders)
	slices.Reverse(deepestFirst)
	return s.change(deepestFirst, func() error {
		for _, dir := range deepestFirst {
			_ = s.root.Remove(dir) // refused unless it is empty
		}
		return nil
	})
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
	if err == nil {
		err = s.makeWay(f.Path)
	}
	if err != nil {
		_ = s.root.Remove(partial)
		return err
	}
	return s.root.Rename(partial, f.Path)
}

// makeWay sets aside what the app has changed at a name, or deletes the empty folders that are there.
func (s *syncer) makeWay(name string) error {
	if saved := s.aside[name]; saved != "" {
		s.notes = append(s.notes, fmt.Sprintf("%s had been changed on the node, and that version is now %s", name, saved))
		if _, isImported := s.imports[name]; isImported {
			if err := closeFile(s.root, name); err != nil {
				return err
			}
		}
		return s.root.Rename(name, saved)
	}
	if info, err := s.root.Lstat(name); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // the rename reports what is wrong
	}
	for _, folder := range append(s.foldersAt(name), name) {
		if err := s.root.Remove(folder); err != nil {
			return err
		}
	}
	return nil
}

func (s *syncer) copyIn(name string, f release.File, cached string) error {
	attributes, err := s.attributesFor(f)
	if err != nil {
		return err
	}
	out, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|disk.Direct, 0o600)
	if err != nil {
		return err
	}
	sum, err := s.copyContent(out, f, cached)
	if err == nil && sum != f.Digest {
		err = errors.New("the cached content does not match its digest")
	}
	return errors.Join(err, attributes.Give(out), out.Sync(), disk.CloseWritten(out))
}

// attributesFor returns those of the file that f replaces, with git's word on whether it is executable.
func (s *syncer) attributesFor(f release.File) (disk.Attributes, error) {
	if imported, is := s.imported(f); is && !imported.Mounted {
		return disk.NewAttributes(f.Mode.Perm() & ownerOnly), nil
	}
	old, err := s.root.Lstat(f.Path)
	if err != nil || !old.Mode().IsRegular() {
		return disk.NewAttributes(f.Mode.Perm()), nil //nolint:nilerr // there is none
	}
	attributes, err := disk.ReadAttributes(s.root.OpenFile, f.Path, old)
	attributes.Mode = disk.WithExecutable(attributes.Mode, f.Mode == release.Executable)
	return attributes, err
}

func (s *syncer) syncDirs(written []release.File) error {
	dirs := map[string]bool{}
	for _, f := range written {
		for dir := f.Path; dir != "."; {
			dir = path.Dir(dir)
			dirs[filepath.Join(s.root.Name(), dir)] = true
		}
	}
	return disk.SyncDirs(text.Keys(dirs)...)
}
