// Package worktree reads an app from a folder on disk, as it would be released if it were committed.
package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Read returns the draft of the app in dir. Outside a git repository, dir itself is the root.
func Read(ctx context.Context, dir string) (*release.Draft, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.New(fault.InvalidArgument, "%s is not a folder", dir).WithHint("Name the folder that contains deploy.yaml or the Compose file.")
	}
	git := func(dir string, args ...string) string {
		out, _ := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
		return strings.TrimSuffix(string(out), "\n")
	}
	d, appDir := disk{root: dir, ignored: map[string]bool{}}, "."
	if root := git(dir, "rev-parse", "--show-toplevel"); root != "" {
		d.root, appDir = root, path.Clean(git(dir, "rev-parse", "--show-prefix"))
		for name := range strings.SplitSeq(git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"), "\x00") {
			d.ignored[strings.TrimSuffix(name, "/")] = true
		}
	}
	draft := &release.Draft{Gather: d.gather}
	return draft, draft.Need(appDir)
}

// disk is a work tree, less what git ignores.
type disk struct {
	root    string
	ignored map[string]bool
}

func (d disk) gather(roots []string) (tree release.Tree, err error) {
	files, err := release.Gather(d, roots)
	for i := 0; i < len(files) && err == nil; i++ {
		if f := &files[i]; f.Mode != release.Symlink {
			f.Digest, err = d.checksum(*f)
		}
	}
	if err != nil {
		return tree, err
	}
	if tree.Release, err = release.New(files); err != nil {
		return tree, fault.New(fault.InvalidApp, "%v", err)
	}
	tree.Copy = func(w io.Writer, f release.File) error {
		_, err := digest.CopyFile(w, filepath.Join(d.root, f.Path))
		return err
	}
	return tree, nil
}

func (d disk) checksum(f release.File) (digest.Digest, error) {
	content, err := os.Open(filepath.Join(d.root, f.Path))
	if err != nil {
		return "", err
	}
	defer content.Close()
	return release.CopyContent(io.Discard, f, content)
}

func (d disk) Lstat(name string) (release.File, error) {
	for above := name; above != "."; above = path.Dir(above) {
		if d.ignored[above] {
			return release.File{}, nil
		}
	}
	onDisk := filepath.Join(d.root, name)
	info, err := os.Lstat(onDisk)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return release.File{}, nil
	case err != nil:
		return release.File{}, err
	case info.IsDir() || name == ".":
		return release.File{Path: name, Mode: release.Folder}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(onDisk)
		return release.Link(name, target), err
	case !info.Mode().IsRegular():
		return release.File{}, nil
	case info.Mode()&0o100 != 0:
		return release.File{Path: name, Mode: release.Executable, Size: info.Size()}, nil
	}
	return release.File{Path: name, Mode: release.Regular, Size: info.Size()}, nil
}

func (d disk) List(dir string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(d.root, dir))
	for _, entry := range entries {
		if entry.Name() != ".git" {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
