package upgrade

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// snapshot is a folder with copies of files, each named by its place in a list.
type snapshot string

func (s snapshot) listFile() string    { return filepath.Join(string(s), "list.json") }
func (s snapshot) copyOf(i int) string { return filepath.Join(string(s), strconv.Itoa(i)) }

// take copies the files. It counts only once its list is written.
func (s snapshot) take(files []string) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	for i, file := range files {
		if err := copyFile(file, s.copyOf(i)); err != nil {
			return err
		}
	}
	if err := disk.WriteJSON(s.listFile(), files); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(string(s)))
}

// restore puts back what was taken, and removes those of the present files that were not there then.
// It goes on past a failure, and can be repeated.
func (s snapshot) restore(present []string) (failures []error) {
	taken, err := disk.ReadJSON[[]string](s.listFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return []error{err}
	}
	for _, file := range present {
		if !slices.Contains(taken, file) {
			failures = append(failures, errors.Join(os.Remove(file), disk.SyncDir(filepath.Dir(file))))
		}
	}
	for i, file := range taken {
		failures = append(failures, putBack(s.copyOf(i), file))
	}
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

func putBack(saved, file string) error {
	want, err := digest.CopyFile(io.Discard, saved)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // an earlier try has moved it back
	}
	if have, _ := digest.CopyFile(io.Discard, file); err != nil || have == want {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	// A copy gets the SELinux label of its folder, and a rename works on a full disk.
	if err := copyFile(saved, file); err == nil || os.Rename(saved, file) != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(file))
}

func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return disk.Replace(to, info.Mode().Perm(), func(f *os.File) error {
		_, err := digest.CopyFile(f, from)
		return err
	})
}

// files lists what the new agent or its package may change, and that is there now.
func (t *Trial) files() (files []string) {
	for _, pattern := range t.Records {
		names, _ := fs.Glob(os.DirFS(t.StateDir), pattern)
		for _, name := range names {
			files = append(files, filepath.Join(t.StateDir, name))
		}
	}
	if t.Package != nil {
		files = append(files, t.Package.Files...)
	}
	return slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Lstat(file)
		return err != nil || !info.Mode().IsRegular()
	})
}
