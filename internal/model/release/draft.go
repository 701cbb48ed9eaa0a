package release

import (
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// actionsDir contains, in a folder for each commit, the files of actions from other repositories.
// They are part of the release, so they are diffed, stored and fetched like any other.
const actionsDir = ".countersign/actions/"

// ActionRoot returns where another repository, at this commit, has its root in a release.
func ActionRoot(commit string) string { return actionsDir + commit }

// commitOf returns the other repository's commit that a path belongs to, or "" for a path of the app's own.
func commitOf(name string) string {
	rest, ok := strings.CutPrefix(name, actionsDir)
	if commit, _, _ := strings.Cut(rest, "/"); ok {
		return commit
	}
	return ""
}

// RootOf returns the root, in a release, of the repository that a path belongs to.
func RootOf(name string) string {
	if IsOwn(name) {
		return "."
	}
	return ActionRoot(commitOf(name))
}

// IsOwn reports whether a path is in the app's own repository.
func IsOwn(name string) bool { return commitOf(name) == "" }

// Draft is a release that grows as the app turns out to use more of its repository, and of others.
type Draft struct {
	Tree
	// Roots are the paths that it covers, from the repository's root. The first is the app's folder.
	Roots []string
	// Gather returns the tree for a longer list of roots, at the same commit. GatherAction does so for another repository.
	Gather       func(roots []string) (Tree, error)
	GatherAction func(commit string, roots []string) (Tree, error)

	// parts has a tree for each repository, by commitOf.
	parts map[string]Tree
}

// Need makes the draft cover the paths, which may or may not exist.
func (d *Draft) Need(paths ...string) error {
	roots, parts := slices.Clone(d.Roots), map[string]Tree{}
	maps.Copy(parts, d.parts)
	var grown []string
	for _, name := range paths {
		if !Within(name, roots) {
			roots, grown = append(roots, name), append(grown, commitOf(name))
		}
	}
	if len(grown) == 0 {
		return nil
	}
	slices.Sort(grown)
	for _, commit := range slices.Compact(grown) {
		var err error
		if parts[commit], err = d.gather(commit, roots); err != nil {
			return err
		}
	}
	var files []File
	for commit, part := range parts {
		files = append(files, slices.DeleteFunc(slices.Clone(part.Files), func(f File) bool { return commitOf(f.Path) != commit })...)
	}
	all, err := New(files)
	if err != nil {
		return fault.New(fault.InvalidApp, "%v", err)
	}
	d.Roots, d.parts = roots, parts
	d.Tree = Tree{all, func(w io.Writer, f File) error { return parts[commitOf(f.Path)].Copy(w, f) }}
	return nil
}

func (d *Draft) gather(commit string, all []string) (Tree, error) {
	roots := slices.DeleteFunc(slices.Clone(all), func(root string) bool { return commitOf(root) != commit })
	if commit == "" {
		return d.Gather(roots)
	}
	if d.GatherAction == nil {
		return Tree{}, fault.New(fault.InvalidApp, "%s is kept for actions from other repositories", actionsDir)
	}
	for i, root := range roots {
		roots[i] = path.Join(".", strings.TrimPrefix(root, ActionRoot(commit)))
	}
	tree, err := d.GatherAction(commit, roots)
	return tree.renamed(tree.Files, func(name string) string { return path.Join(ActionRoot(commit), name) }), err
}
