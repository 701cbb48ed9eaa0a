// Package release describes an app's files at one commit, by their content.
package release

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

const format = 1

// Limits on one release.
const (
	MaxFiles    = 50_000
	MaxFileSize = 1 << 30
	MaxSize     = 2 << 30
)

// Mode is the kind of a file, as far as git records it.
type Mode string

// The modes.
const (
	Regular    Mode = "0644"
	Executable Mode = "0755"
	Symlink    Mode = "link"
)

// Perm returns the permissions that a regular or executable file gets.
func (m Mode) Perm() fs.FileMode {
	if m == Executable {
		return 0o755
	}
	return 0o644
}

// File is one entry. A link's content is its target.
type File struct {
	// Path is from the repository's root.
	Path   string        `json:"path"`
	Mode   Mode          `json:"mode"`
	Size   int64         `json:"size"`
	Digest digest.Digest `json:"digest"`
	Target string        `json:"target,omitempty"`
}

// Release lists files in the order of their paths.
type Release struct {
	Format int    `json:"format"`
	Files  []File `json:"files"`
}

// New sorts and checks files.
func New(files []File) (Release, error) {
	r := Release{Format: format, Files: slices.SortedFunc(slices.Values(files), func(a, b File) int {
		return strings.Compare(a.Path, b.Path)
	})}
	return r, r.check()
}

// Encode returns the listing, whose hash is the release's digest.
func (r Release) Encode() ([]byte, error) { return digest.CanonicalJSON(r) }

// Decode reads a listing, and refuses one that has another digest or that would reach outside its folder.
func Decode(listing []byte, want digest.Digest) (Release, error) {
	var r Release
	if got := digest.Of(listing); got != want {
		return r, fmt.Errorf("the release's file list has digest %s, not %s", got.Short(), want.Short())
	}
	if err := digest.ParseStrictJSON(listing, &r); err != nil {
		return r, fmt.Errorf("read the release's file list: %w", err)
	}
	if r.Format != format {
		return r, fmt.Errorf("the release has format %d, and this program reads format %d", r.Format, format)
	}
	return r, r.check()
}

// Lookup returns the entry at exactly this path.
func (r Release) Lookup(name string) (File, bool) {
	i, found := r.search(name)
	if !found {
		return File{}, false
	}
	return r.Files[i], true
}

// Under returns the files in a folder, at any depth.
func (r Release) Under(dir string) []File {
	if dir == "." {
		return r.Files
	}
	first, _ := r.search(dir + "/")
	end, _ := r.search(dir + "0") // the byte after the slash
	return r.Files[first:end]
}

func (r Release) search(name string) (int, bool) {
	return slices.BinarySearchFunc(r.Files, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
}

// Resolve follows the release's links as the kernel would, and returns the path that name ends at.
func (r Release) Resolve(name string) (string, error) {
	return follow(name, func(name string) string {
		f, _ := r.Lookup(name)
		return f.Target
	})
}

// follow resolves name through links. target returns a link's target, or "" for any other path.
func follow(name string, target func(name string) string) (string, error) {
	const maxLinks = 40
	at, rest, links := ".", strings.Split(name, "/"), 0
	for len(rest) > 0 {
		part := rest[0]
		rest = rest[1:]
		if part == ".." && at == "." {
			return "", fmt.Errorf("%s leads out of the repository", name)
		}
		next := path.Join(at, part)
		to := target(next)
		switch {
		case to == "":
			at = next
		case path.IsAbs(to):
			return "", fmt.Errorf("%s leads out of the repository, to %s", name, to)
		case links == maxLinks:
			return "", fmt.Errorf("%s is a loop of links", name)
		default:
			links++
			rest = append(strings.Split(to, "/"), rest...)
		}
	}
	return at, nil
}

func (r Release) check() error {
	for i, f := range r.Files {
		if err := f.check(); err != nil {
			return err
		}
		if i > 0 && r.Files[i-1].Path >= f.Path {
			return fmt.Errorf("%s is listed twice or out of order", f.Path)
		}
	}
	for _, f := range r.Files {
		if len(r.Under(f.Path)) > 0 {
			return fmt.Errorf("%s is both a file and a folder", f.Path)
		}
		if f.Mode == Symlink {
			if _, err := r.Resolve(f.Path); err != nil {
				return fmt.Errorf("the link %w", err)
			}
		}
	}
	return nil
}

func (f File) check() error {
	if !fs.ValidPath(f.Path) || f.Path == "." || strings.ContainsRune(f.Path, 0) {
		return fmt.Errorf("%q is not a path that a release can contain: it must be UTF-8, and stay inside the repository", f.Path)
	}
	if d, err := digest.Parse(string(f.Digest)); err != nil || d != f.Digest {
		return fmt.Errorf("%s has no valid checksum", f.Path)
	}
	switch f.Mode {
	case Regular, Executable:
		if f.Target == "" && f.Size >= 0 {
			return nil
		}
	case Symlink:
		if f.Target != "" && utf8.ValidString(f.Target) && digest.Of([]byte(f.Target)) == f.Digest {
			return nil
		}
	}
	return fmt.Errorf("%s has an invalid mode, size or link target", f.Path)
}
