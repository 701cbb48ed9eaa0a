// Package disk writes files so that a crash leaves the old content or the new, never a mix.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".countersign-"

// ReadFile is os.ReadFile, opened with Direct.
func ReadFile(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|Direct, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// WriteFile replaces the file at path with data, durably.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return Replace(path, mode, writing(data))
}

func writing(data []byte) func(*os.File) error {
	return func(f *os.File) error {
		_, err := f.Write(data)
		return err
	}
}

// Replace has fill write a new file, then puts it at path, durably.
func Replace(path string, mode fs.FileMode, fill func(*os.File) error) error {
	if err := place(path, mode, fill); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

func place(path string, mode fs.FileMode, fill func(*os.File) error) error {
	draft, err := NewDraft(path, mode, fill)
	if err != nil {
		return err
	}
	return draft.Publish()
}

// SyncDir makes the folder's entries durable.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.OpenFile(dir, os.O_RDONLY|Direct, 0)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// SyncDirs is SyncDir for folders that may reach the disk in any order, and waits once for all.
func SyncDirs(dirs ...string) error { return syncTogether(dirs, SyncDir) }

// maxSyncs bounds the threads that wait for the disk.
const maxSyncs = 16

// syncTogether runs syncs side by side, so that they share the file system's commit and the disk's flush.
// A sync of the whole file system would also wait for all that other programs have written.
func syncTogether[T any](items []T, sync func(T) error) error {
	if len(items) == 1 {
		return sync(items[0])
	}
	var syncs errgroup.Group
	syncs.SetLimit(maxSyncs)
	for _, item := range items {
		syncs.Go(func() error { return sync(item) })
	}
	return syncs.Wait()
}
