package release

import (
	"io/fs"
	"path"
	"slices"
)

// LeadsOut reports whether f is a link whose own target is outside the repository.
func (f File) LeadsOut() bool {
	return f.Mode == Symlink && (path.IsAbs(f.Target) || !fs.ValidPath(path.Join(path.Dir(f.Path), f.Target)))
}

// WithoutLinksTo leaves out each link that leads out of the repository, and through which one of the imported files
// was read. No release can contain such a link, and on a node the imported file is in its place.
func WithoutLinksTo(imported []string, from Reader) Reader { return withoutLinks{from, imported} }

type withoutLinks struct {
	Reader
	imported []string
}

func (w withoutLinks) Lstat(name string) (File, error) {
	f, err := w.Reader.Lstat(name)
	if f.LeadsOut() && slices.ContainsFunc(w.imported, func(file string) bool { return Within(file, []string{name}) }) {
		return File{}, err
	}
	return f, err
}
