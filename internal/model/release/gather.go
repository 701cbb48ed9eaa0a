package release

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// Folder is the mode that a Reader gives a folder. A release lists none.
const Folder Mode = "folder"

const maxPathLength = 1024

// Reader is a repository at one commit. It is asked only for paths with no link above them.
// Git, stored content and a work tree each implement it, so that all three give the same release.
type Reader interface {
	// Lstat describes what is at a path, with or without its digest. Its Mode is empty if nothing is.
	Lstat(name string) (File, error)
	// List names what is in a folder.
	List(dir string) ([]string, error)
}

// Gather lists all that is at or below the roots, and all that their links lead
// to. A root may be missing. It reads no content, so a limit is met quickly.
func Gather(from Reader, roots []string) ([]File, error) {
	g := gatherer{from: from, files: map[string]File{}, visited: map[string]bool{}}
	for _, root := range roots {
		if err := g.reach(root); err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Values(g.files)), nil
}

type gatherer struct {
	from    Reader
	files   map[string]File
	visited map[string]bool
	size    int64
}

// reach takes the links on the way to a path, and what is at its end.
func (g *gatherer) reach(name string) error {
	var failure error
	end, err := follow(name, func(step string) string {
		f, err := g.from.Lstat(step)
		if err == nil && f.Mode == Symlink {
			err = g.add(f)
		}
		if err != nil && failure == nil {
			failure = err
		}
		return f.Target
	})
	switch {
	case failure != nil:
		return failure
	case err != nil:
		return fault.New(fault.InvalidApp, "the link %v", err).WithHint(
			"A release has only what the repository has. If the stack reads a file through the link, import that with deployctl project import. " +
				"Otherwise have a task make the link on the node.")
	}
	return g.visit(end)
}

func (g *gatherer) visit(name string) error {
	if g.visited[name] {
		return nil
	}
	if g.visited[name] = true; len(g.visited) > 2*MaxFiles || len(name) > maxPathLength {
		return tooLarge("has more than %d files and folders, or a path of more than %d bytes", 2*MaxFiles, maxPathLength)
	}
	f, err := g.from.Lstat(name)
	switch {
	case err != nil || f.Mode == "":
		return err
	case f.Mode == Symlink:
		return g.reach(name)
	case f.Mode != Folder:
		return g.add(f)
	}
	children, err := g.from.List(name)
	for _, child := range children {
		if child == "" || child == "." || child == ".." || strings.Contains(child, "/") || strings.EqualFold(child, ".git") {
			return fault.New(fault.InvalidApp, "%q in %s is not a name that a release can contain", child, name)
		}
		if err := g.visit(path.Join(name, child)); err != nil {
			return err
		}
	}
	return err
}

func (g *gatherer) add(f File) error {
	if _, have := g.files[f.Path]; have {
		return nil
	}
	g.files[f.Path] = f
	switch g.size += f.Size; {
	case f.Size > MaxFileSize:
		return tooLarge("has a file of more than %d GiB: %s", MaxFileSize>>30, f.Path)
	case g.size > MaxSize:
		return tooLarge("is larger than %d GiB", MaxSize>>30)
	case len(g.files) > MaxFiles:
		return tooLarge("has more than %d files", MaxFiles)
	}
	return nil
}

func tooLarge(format string, args ...any) error {
	return fault.New(fault.InvalidApp, "the release "+format, args...).WithHint("Narrow the app's folder, mounts and build contexts, or ship the bulk in an image.")
}

// Lstat implements Reader.
func (r Release) Lstat(name string) (File, error) {
	f, found := r.Lookup(name)
	if !found && len(r.Under(name)) > 0 {
		f = File{Path: name, Mode: Folder}
	}
	return f, nil
}

// List implements Reader.
func (r Release) List(dir string) ([]string, error) {
	var names []string
	for _, f := range r.Under(dir) {
		name, _, _ := strings.Cut(strings.TrimPrefix(f.Path, dir+"/"), "/")
		names = append(names, name)
	}
	return slices.Compact(names), nil
}

// Narrow returns the part of the release that the roots reach.
func (r Release) Narrow(roots ...string) (Release, error) {
	files, err := Gather(r, roots)
	if err != nil {
		return Release{}, err
	}
	return New(files)
}

// Within reports whether a path is at or below one of the roots. An action's files are not below the repository's own root.
func Within(name string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return (name == root || root == "." || strings.HasPrefix(name, root+"/")) && commitOf(name) == commitOf(root)
	})
}
