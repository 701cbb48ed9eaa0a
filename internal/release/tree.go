package release

import (
	"bytes"
	"io"
	"slices"

	"github.com/countersign-deploy/countersign/internal/fault"
)

// Tree is a release together with a way to read its files.
type Tree struct {
	Release
	// Copy writes a file's content to w.
	Copy func(w io.Writer, f File) error
}

// Stat returns the regular file that name leads to, through any links.
func (t Tree) Stat(name string) (File, bool) {
	resolved, err := t.Resolve(name)
	if err != nil {
		return File{}, false
	}
	return t.Lookup(resolved)
}

// Read returns the content of f, unless it is larger than limit.
func (t Tree) Read(f File, limit int64) ([]byte, error) {
	if f.Size > limit {
		return nil, fault.New(fault.InvalidApp, "%s is larger than %d MiB", f.Path, limit>>20)
	}
	var content bytes.Buffer
	err := t.Copy(&content, f)
	return content.Bytes(), err
}

// Draft is a release that grows as the app turns out to use more of its repository.
type Draft struct {
	Tree
	// Roots are the paths that it covers, from the repository's root. The first is the app's folder.
	Roots []string
	// Gather returns the tree for a longer list of roots, at the same commit.
	Gather func(roots []string) (Tree, error)
}

// Need makes the draft cover the paths, which may or may not exist.
func (d *Draft) Need(paths ...string) error {
	roots := slices.Clone(d.Roots)
	for _, name := range paths {
		if !Within(name, roots) {
			roots = append(roots, name)
		}
	}
	if len(roots) == len(d.Roots) {
		return nil
	}
	tree, err := d.Gather(roots)
	if err == nil {
		d.Tree, d.Roots = tree, roots
	}
	return err
}
