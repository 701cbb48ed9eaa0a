package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// fillFolder writes a folder that the user has named, whole or not at all. It must be new, or empty.
func fillFolder(dir string, fill func(draft string) error) error {
	dir = filepath.Clean(dir)
	entries, err := os.ReadDir(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return fault.New(fault.InvalidArgument, "%v", err)
	}
	if len(entries) > 0 {
		return fault.New(fault.InvalidArgument, "%s is not empty", dir).WithHint("Name a new folder.")
	}
	// A folder that is there is filled and not replaced, since it may be a mount point or the working directory.
	beside := dir
	if isNew {
		beside = filepath.Dir(dir)
	}
	draft, err := os.MkdirTemp(beside, ".deployctl-")
	if err != nil {
		return fault.New(fault.InvalidArgument, "cannot write in %s: %v", beside, errors.Unwrap(err))
	}
	defer func() { _ = os.RemoveAll(draft) }()
	if err := fill(draft); err != nil {
		return err
	}
	if isNew {
		return os.Rename(draft, dir)
	}
	return moveEntries(draft, dir)
}

// moveEntries takes back those that it has moved, if it cannot move all.
func moveEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			for _, moved := range entries[:i] {
				_ = os.RemoveAll(filepath.Join(to, moved.Name()))
			}
			return err
		}
	}
	return nil
}
