// Package checkout keeps a project's files on a node: a cache of content by
// hash, and the app's one stable folder, into which releases are synced in place.
package checkout

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Checkout is one project's folders.
type Checkout struct {
	// Dir mirrors the repository's root.
	Dir string
	// WorkDir is private to the agent.
	WorkDir string
	// Imports go into the folder with a release. They are no part of it, so neither a Tree nor an Export has them.
	Imports []Imported
}

func (c Checkout) cacheDir() string { return filepath.Join(c.WorkDir, "files") }

func (c Checkout) cached(f release.File) string { return filepath.Join(c.cacheDir(), f.Digest.Hex()) }

// Lacking returns the files whose content is not in the cache, or is damaged there. It refuses if they would not fit.
func (c Checkout) Lacking(r release.Release) ([]release.File, error) {
	var lacking []release.File
	seen := map[digest.Digest]bool{}
	for _, f := range r.Files {
		if f.Mode == release.Symlink || seen[f.Digest] {
			continue
		}
		seen[f.Digest] = true
		if sum, err := digest.CopyFile(io.Discard, c.cached(f)); err != nil || sum != f.Digest {
			lacking = append(lacking, f)
		}
	}
	if err := os.MkdirAll(c.cacheDir(), 0o700); err != nil {
		return nil, err
	}
	// Once for the cache, and once for the app's folder.
	return lacking, needRoom(c.cacheDir(), slices.Concat(lacking, lacking))
}

// Keep puts content in the cache, if it is the file's. It needs no fsync, since Lacking checks every file again.
func (c Checkout) Keep(f release.File, content io.Reader) error {
	out, err := os.OpenFile(c.cached(f), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|disk.Direct, 0o600)
	if err != nil {
		return err
	}
	sum, err := digest.Copy(out, io.LimitReader(content, f.Size+1))
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	if err == nil && sum != f.Digest {
		err = fmt.Errorf("what arrived for %s does not match its digest", f.Path)
	}
	if err != nil {
		_ = os.Remove(c.cached(f))
	}
	return err
}

// Tree reads a release from the cache, where the app cannot have changed it.
func (c Checkout) Tree(r release.Release) release.Tree {
	return release.Tree{Release: r, Copy: func(w io.Writer, f release.File) error {
		sum, err := digest.CopyFile(w, c.cached(f))
		if err == nil && sum != f.Digest {
			err = fmt.Errorf("the cached copy of %s is damaged", f.Path)
		}
		return err
	}}
}

// Kept returns a release that was installed before. It is empty if its listing is gone or damaged.
func (c Checkout) Kept(d digest.Digest) release.Release {
	listing, _ := os.ReadFile(filepath.Join(c.ListingDir(), d.Hex()))
	r, _ := release.Decode(listing, d)
	return r
}

// keptFiles returns those of all the releases that are kept.
func (c Checkout) keptFiles() (files []release.File) {
	listings, _ := os.ReadDir(c.ListingDir())
	for _, listing := range listings {
		files = append(files, c.Kept(digest.Digest("sha256:"+listing.Name())).Files...)
	}
	return files
}

// ListingDir has the list of each kept release's files.
func (c Checkout) ListingDir() string { return filepath.Join(c.WorkDir, "releases") }

func (c Checkout) saveListing(r release.Release) error {
	listing, err := r.Encode()
	if err := errors.Join(err, os.MkdirAll(c.ListingDir(), 0o700)); err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(c.ListingDir(), digest.Of(listing).Hex()), listing, 0o600)
}

// Prune deletes all that is cached but for these releases and ciphertexts. It never touches the app's folder.
func (c Checkout) Prune(keep []digest.Digest, ciphertexts ...digest.Digest) error {
	wanted := map[string]bool{}
	for _, d := range ciphertexts {
		wanted[d.Hex()] = true
	}
	for _, d := range keep {
		// If a listing is damaged its files go, and are fetched again when they are needed.
		wanted[d.Hex()] = true
		for _, f := range c.Kept(d).Files {
			wanted[f.Digest.Hex()] = true
		}
	}
	var err error
	for _, dir := range []string{c.cacheDir(), c.ListingDir()} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !wanted[entry.Name()] {
				err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return err
}
