package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"

	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// refuseToCrossMounts refuses to delete names in a folder if one of them is a mount point, contains one, or lies below one.
// What is mounted there is someone else's, such as a share or a data disk. The folder itself may be one.
func refuseToCrossMounts(dir string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return fmt.Errorf("cannot tell what is mounted in %s: %w", dir, err)
	}
	for _, m := range mounts {
		if m.Mountpoint == dir || !disk.Within(m.Mountpoint, dir) {
			continue
		}
		for _, name := range names {
			if doomed := filepath.Join(dir, name); disk.Within(m.Mountpoint, doomed) || disk.Within(doomed, m.Mountpoint) {
				return fmt.Errorf("deleting %s would reach into the file system that is mounted at %s, so nothing was deleted: "+
					"unmount it, or mount it outside the folder", doomed, m.Mountpoint)
			}
		}
	}
	return nil
}

// contentsFirst lists a name and all that is in it, in the order in which they can be deleted. It follows no link.
func contentsFirst(root *os.Root, name string) (names []string, err error) {
	info, err := root.Lstat(name)
	if err != nil || !info.IsDir() {
		return []string{name}, err
	}
	dir, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	// Not fs.WalkDir, which refuses a name that is not UTF-8.
	children, err := dir.Readdirnames(0)
	if _ = dir.Close(); err != nil {
		return nil, err
	}
	slices.Sort(children)
	for _, child := range children {
		inside, err := contentsFirst(root, path.Join(name, child))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		names = append(names, inside...)
	}
	return append(names, name), nil
}

// eraseFolder deletes a folder and all in it, once the undo record has them.
func (h *Host) eraseFolder(dir string) error {
	dir = disk.RealPath(dir)
	parent, name := filepath.Dir(dir), filepath.Base(dir)
	if err := refuseToCrossMounts(parent, []string{name}); err != nil {
		return untouched{err}
	}
	root, err := os.OpenRoot(parent)
	if err != nil {
		return untouched{err}
	}
	defer root.Close()
	names, err := contentsFirst(root, name)
	if err != nil {
		return untouched{err}
	}
	if err := h.saveIn(parent, names); err != nil {
		return err
	}
	return root.RemoveAll(name)
}

// save has the undo record keep a path that is about to change.
func (h *Host) save(path string) error {
	path = disk.RealPath(path)
	return h.saveIn(filepath.Dir(path), []string{filepath.Base(path)})
}

// saveIn is save for names in a folder whose path has no links.
func (h *Host) saveIn(dir string, names []string) error {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	if err := h.asAgent(func() error { return h.Undo.Save(paths...) }); err != nil {
		return untouched{err}
	}
	return nil
}
