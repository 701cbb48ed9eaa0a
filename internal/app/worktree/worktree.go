// Package worktree reads an app from a folder on disk, as it would be released if it were committed.
package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Read returns the draft of the app in dir. Outside a git repository, dir itself is the root.
func Read(ctx context.Context, dir string) (*release.Draft, error) {
	c, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return c.Draft(ctx, c.Dir, View{})
}

// View says what a draft leaves out, besides what git ignores.
type View struct {
	// OnlyTracked leaves out what git has not been told of.
	OnlyTracked bool
	// Imported are the paths of imported files, as for release.WithoutLinksTo.
	Imported []string
	// LinkOut, if set, is told of each link that leads out of the repository, and the link is left out.
	LinkOut func(name string)
}

// Draft returns that of the app in a folder, which is named from the repository's root.
func (c *Copy) Draft(ctx context.Context, appDir string, view View) (*release.Draft, error) {
	d := disk{Copy: c, View: view, enter: func(dir string) error { return c.enter(ctx, dir) }}
	draft := &release.Draft{Gather: d.gather}
	return draft, draft.Need(appDir)
}

// disk is a work tree, less what git ignores.
type disk struct {
	*Copy
	View
	enter func(dir string) error
}

func (d disk) gather(roots []string) (tree release.Tree, err error) {
	files, err := release.Gather(release.WithoutLinksTo(d.Imported, d), roots)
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
		_, err := digest.CopyFile(w, d.OnDisk(f.Path))
		return err
	}
	return tree, nil
}

func (d disk) checksum(f release.File) (digest.Digest, error) {
	content, err := os.Open(d.OnDisk(f.Path))
	if err != nil {
		return "", err
	}
	defer content.Close()
	return release.CopyContent(io.Discard, f, content)
}

func (d disk) Lstat(name string) (release.File, error) {
	standing := d.StandingOf(name)
	if standing == Ignored || (standing == Untracked && d.OnlyTracked) || strings.Contains("/"+name+"/", "/.git/") {
		return release.File{}, nil
	}
	onDisk := d.OnDisk(name)
	info, err := os.Lstat(onDisk)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return release.File{}, nil
	case err != nil:
		return release.File{}, err
	case info.IsDir() || name == ".":
		return release.File{Path: name, Mode: release.Folder}, d.enter(name)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(onDisk)
		link := release.Link(name, target)
		if err == nil && d.LinkOut != nil && link.LeadsOut() {
			d.LinkOut(name)
			return release.File{}, nil
		}
		return link, err
	case !info.Mode().IsRegular():
		return release.File{}, nil
	case info.Mode()&0o100 != 0:
		return release.File{Path: name, Mode: release.Executable, Size: info.Size()}, nil
	}
	return release.File{Path: name, Mode: release.Regular, Size: info.Size()}, nil
}

func (d disk) List(dir string) (names []string, err error) {
	entries, err := os.ReadDir(d.OnDisk(dir))
	for _, entry := range entries {
		if entry.Name() != ".git" {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
