// Package worktree reads an app from a folder on disk, as it would be released if it were committed.
package worktree

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/release"
)

// Read returns the files of the app in dir, and that folder's path from the
// root of its repository. Outside a repository, dir itself is the root.
func Read(ctx context.Context, dir string) (tree release.Tree, appDir string, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return tree, "", fault.New(fault.InvalidArgument, "%s is not a folder", dir).WithHint("Name the folder that holds deploy.yaml or the Compose file.")
	}
	root, appDir, names := tracked(ctx, dir)
	if len(names) == 0 {
		root, appDir = dir, "."
		if names, err = everything(dir); err != nil {
			return tree, "", err
		}
	}
	var files []release.File
	for _, name := range names {
		if f, ok, err := describe(root, name); err != nil {
			return tree, "", err
		} else if ok {
			files = append(files, f)
		}
	}
	if tree.Release, err = release.New(files); err != nil {
		return tree, "", fault.New(fault.InvalidApp, "%v", err)
	}
	tree.Copy = func(w io.Writer, f release.File) error {
		_, err := digest.CopyFile(w, filepath.Join(root, f.Path))
		return err
	}
	return tree, appDir, nil
}

// tracked asks git for the files that it does not ignore. It returns none if git cannot tell.
func tracked(ctx context.Context, dir string) (root, appDir string, names []string) {
	git := func(args ...string) string {
		out, _ := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
		return strings.TrimSuffix(string(out), "\n")
	}
	listed := git("ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard", "--deduplicate")
	return git("rev-parse", "--show-toplevel"), filepath.ToSlash(filepath.Clean(git("rev-parse", "--show-prefix"))),
		strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
}

func everything(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		names = append(names, name)
		return err
	})
	return names, err
}

func describe(root, name string) (f release.File, ok bool, err error) {
	onDisk := filepath.Join(root, name)
	info, statErr := os.Lstat(onDisk)
	switch {
	case statErr != nil:
		return f, false, nil //nolint:nilerr // deleted, and not yet committed
	case info.Mode()&fs.ModeSymlink != 0:
		f = release.File{Path: name, Mode: release.Symlink}
		f.Target, err = os.Readlink(onDisk)
		f.Size, f.Digest = int64(len(f.Target)), digest.Of([]byte(f.Target))
	case info.Mode().IsRegular():
		f = release.File{Path: name, Mode: release.Regular, Size: info.Size()}
		if info.Mode()&0o100 != 0 {
			f.Mode = release.Executable
		}
		f.Digest, err = digest.CopyFile(io.Discard, onDisk)
	}
	return f, f.Path != "", err
}
