// Package disk writes files so that a crash leaves the old content or the new, never a mix.
package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".countersign-"

// WriteFile replaces the file at path with data, durably.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return Replace(path, mode, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
}

// Replace has fill write a new file, then puts it at path, durably.
func Replace(path string, mode fs.FileMode, fill func(*os.File) error) error {
	dir, _ := filepath.Split(path)
	f, err := os.OpenFile(dir+TempPrefix+rand.Text()[:16]+filepath.Ext(path), os.O_RDWR|os.O_CREATE|os.O_EXCL|Direct, 0o600) // some validators go by the extension
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Op, pathErr.Path = "write", path // the temporary name means nothing to the reader
	}
	if err != nil {
		return err
	}
	// The mode comes after fill, whose change of owner would clear a setuid bit.
	if err = errors.Join(fill(f), f.Chmod(mode), f.Sync(), CloseWritten(f)); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	return SyncDir(filepath.Dir(path))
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
