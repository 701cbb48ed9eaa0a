package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// Files is what an undo made of the files that the runs had changed, in the order of those changes.
type Files struct {
	// Restored are back as they were, and Removed were not there before.
	Restored, Removed []string
	// Edited have been changed since the run, and Filled are folders that it made and that contain others' files. Both stay.
	Edited, Filled []string
	// Failed says why each of the rest could not be put back.
	Failed []error
}

// RestoreFiles undoes the changes in reverse, each only if the path is still as the run left it. It leaves alone the
// paths in spare. It can be repeated after a crash, and then gives the same answer.
func (r *Record) RestoreFiles(spare ...string) (Files, error) {
	if err := r.recoverFromCrash(); err != nil {
		return Files{}, err
	}
	failures, dirs, spared := map[string]error{}, map[string]string{}, map[string]bool{}
	for _, path := range spare {
		spared[path] = true
	}
	for i, f := range slices.Backward(r.files) {
		if spared[f.path()] {
			continue
		}
		if err := r.restore(i); err != nil {
			failures[f.path()] = err
		}
		dirs[filepath.Dir(f.path())] = f.path()
	}
	// The record is deleted next, so all that it has given back must be on the disk.
	for _, inside := range dirs {
		err := inPlace(inside, func(pinned string) error { return disk.SyncDir(filepath.Dir(pinned)) })
		if err != nil && !errors.Is(err, errNoFolder) {
			failures[inside] = err
		}
	}
	// A full disk may be why the run failed, and the record is deleted next.
	_ = r.write(line{Undone: true})
	return r.judge(spared, failures), nil
}

// RestoreDeleted puts back only what the runs deleted in a folder, which disturbs nothing that is running. RestoreFiles
// follows it, and reports whatever fails here.
func (r *Record) RestoreDeleted(dir string) {
	if r.recoverFromCrash() != nil {
		return
	}
	for i, f := range slices.Backward(r.files) {
		if !f.Own && !f.left.Exists && disk.Within(f.path(), dir) {
			_ = r.restore(i)
		}
	}
}

// HasEarlier reports whether the record has an earlier version of a path.
func (r *Record) HasEarlier(path string) bool {
	i := slices.IndexFunc(r.files, func(f file) bool { return f.path() == path })
	return i >= 0 && r.files[i].Old.Exists
}

// Changed returns the paths that the runs have changed, and that match.
func (r *Record) Changed(matches func(path string) bool) (paths []string) {
	for i, f := range r.files {
		if !f.Own && (f.changed() || i >= r.sealed) && matches(f.path()) {
			paths = append(paths, f.path())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// HasChanges reports whether an undo would have any file or unit to restore.
func (r *Record) HasChanges() bool {
	return len(r.Units) > 0 || r.sealed < len(r.files) ||
		slices.ContainsFunc(r.files, func(f file) bool { return !f.Own && f.changed() })
}

func (r *Record) restore(number int) error {
	f := r.files[number]
	if !f.Own && !f.changed() {
		return nil
	}
	err := inPlace(f.path(), func(pinned string) error {
		now, err := stateOf(pinned)
		if err != nil || !f.mayRestore(now) {
			return err
		}
		return putBack(r.keptName(number), pinned, f.Old, now)
	})
	if errors.Is(err, errNoFolder) || errors.Is(err, syscall.ENOTEMPTY) {
		return nil // someone else's doing, which judge reports
	}
	return err
}

func (f file) mayRestore(now state) bool {
	switch {
	case f.Own:
		return true
	case f.Old.isDir() && f.left.isDir():
		return now == f.left
	case !now.Exists && f.Old.isDir() != f.left.isDir():
		return true // a crash came between removing the one and putting back the other
	}
	return now.sameContent(f.left)
}

func putBack(kept, path string, old, now state) error {
	if !old.Exists {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if _, err := os.Lstat(kept); errors.Is(err, fs.ErrNotExist) {
		return nil // it went back before a crash, or could not be copied
	}
	if old.isDir() && now.isDir() {
		return copyFolderAttributes(kept, path)
	}
	if now.Exists && old.isDir() != now.isDir() {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	if err := os.Rename(kept, path); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	// The name is the same at each try, so that a crash leaves none behind.
	temp := filepath.Join(filepath.Dir(path), disk.TempPrefix+digest.Of([]byte(kept)).Hex()[:16])
	_ = os.Remove(temp)
	defer os.Remove(temp)
	if err := clone(kept, temp); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// judge compares each path with what was there before the first change to it.
func (r *Record) judge(spare map[string]bool, failures map[string]error) (files Files) {
	seen, explained := map[string]bool{}, map[string]bool{}
	for path := range spare {
		explained[filepath.Dir(path)] = true
	}
	for _, f := range r.files {
		if seen[f.path()] || (!f.Own && !f.changed()) || spare[f.path()] {
			continue
		}
		seen[f.path()] = true
		now, err := stateAt(f.path())
		if err == nil {
			err = failures[f.path()]
		}
		switch {
		case err != nil:
			files.Failed = append(files.Failed, f.failure(now, err))
		case f.Own || (!now.Exists && !f.Old.canBeCopied()):
			continue // a socket is its program's to make again
		case now.same(f.Old) || (now.sameContent(f.Old) && now.Inode == f.Old.Inode && !now.isDir()):
			files.add(f)
			continue
		case now.isDir() && !f.Old.Exists:
			files.Filled = append(files.Filled, f.path())
		default:
			files.Edited = append(files.Edited, f.path())
		}
		explained[filepath.Dir(f.path())] = true
	}
	// A folder that stays for the sake of something in it needs no word of its own.
	files.Filled = slices.DeleteFunc(files.Filled, func(dir string) bool { return explained[dir] })
	return files
}

func (files *Files) add(f file) {
	if f.Old.Exists {
		files.Restored = append(files.Restored, f.path())
	} else {
		files.Removed = append(files.Removed, f.path())
	}
}

// bare leaves out the names in an error, which are those of the record and of open folders.
func bare(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
