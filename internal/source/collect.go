package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/text"
)

// collect lists the files of a folder at a commit, and writes each to the spool under its digest.
func collect(repo *repository, commit *object.Commit, dir, spool string) ([]release.File, error) {
	tree, err := commit.Tree()
	if err == nil && dir != "." {
		if tree, err = tree.Tree(dir); errors.Is(err, object.ErrDirectoryNotFound) {
			return nil, fault.New(fault.InvalidApp, "commit %s has no folder %s", text.ShortCommit(commit.Hash.String()), dir).
				WithHint("Commit the app there, or name its folder with: deployctl project set PROJECT --path FOLDER")
		}
	}
	if err != nil {
		return nil, err
	}
	c := collector{repo: repo, spool: spool}
	err = c.walk(tree, dir)
	return c.files, err
}

type collector struct {
	repo  *repository
	spool string
	files []release.File
	size  int64
}

func (c *collector) walk(tree *object.Tree, dir string) error {
	for _, entry := range tree.Entries {
		name := path.Join(dir, entry.Name)
		if path.Base(name) != entry.Name || !utf8.ValidString(name) {
			return fault.New(fault.InvalidApp, "%q in %s is not a name that a release can hold", entry.Name, dir)
		}
		var err error
		switch entry.Mode {
		case filemode.Dir:
			var sub *object.Tree
			if sub, err = object.GetTree(c.repo.objects, entry.Hash); err == nil {
				err = c.walk(sub, name)
			}
		case filemode.Submodule:
			err = fault.New(fault.InvalidApp, "%s is a submodule, and a release cannot hold one", name)
		default:
			err = c.add(name, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) add(name string, entry object.TreeEntry) error {
	blob, err := object.GetBlob(c.repo.objects, entry.Hash)
	if err != nil {
		return err
	}
	if c.size += blob.Size; len(c.files) == release.MaxFiles || blob.Size > release.MaxFileSize || c.size > release.MaxSize {
		return fault.New(fault.InvalidApp, "the app is too large at %s", name)
	}
	raw, err := blob.Reader()
	if err != nil {
		return err
	}
	defer raw.Close()
	content := bufio.NewReader(raw)
	file := release.File{Path: name, Mode: release.Regular, Size: blob.Size}
	head, _ := content.Peek(content.Size())
	switch {
	case bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/")):
		return fault.New(fault.InvalidApp, "%s is stored in Git LFS, and a release cannot hold its pointer", name)
	case entry.Mode == filemode.Symlink:
		file.Mode, file.Target = release.Symlink, string(head)
	case entry.Mode == filemode.Executable:
		file.Mode = release.Executable
	}
	file.Digest, err = c.keep(content)
	c.files = append(c.files, file)
	return err
}

func (c *collector) keep(content io.Reader) (digest.Digest, error) {
	f, err := os.CreateTemp(c.spool, "partial")
	if err != nil {
		return "", err
	}
	sum, err := digest.Copy(f, content)
	if err := errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	return sum, os.Rename(f.Name(), filepath.Join(c.spool, sum.Hex()))
}
