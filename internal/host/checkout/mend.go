package checkout

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// The checks in this file change nothing, and their errors name a file of the work folder.

// CheckOwned checks the list of the releases' files, which must exist once one has been installed.
func (c Checkout) CheckOwned(installed bool) error {
	if _, err := c.loadOwned(); err != nil || !installed {
		return err
	}
	// In this order, since the first becomes the second.
	if _, err := os.Lstat(c.comingFile()); err == nil {
		return nil
	}
	_, err := os.Lstat(c.ownedFile())
	return err
}

// RebuildOwned writes that list again. It has the files of the installed release. Unless that is known to be all that
// is there, it also has those that are just as another kept release has them. So it never claims what the app wrote.
func (c Checkout) RebuildOwned(installed digest.Digest, onlyThat bool) error {
	all := owned{}
	add := func(name string, content digest.Digest) {
		if !slices.Contains(all[name], content) {
			all[name] = append(all[name], content)
		}
	}
	for _, f := range c.Kept(installed).Files {
		add(f.Path, f.Digest)
	}
	for _, file := range c.StateFiles() {
		sound, err := disk.ReadJSON[owned](file)
		if err != nil {
			continue
		}
		for name, digests := range sound {
			for _, content := range digests {
				add(name, content)
			}
		}
	}
	if !onlyThat {
		for _, f := range c.keptFilesInPlace() {
			add(f.Path, f.Digest)
		}
	}
	if err := all.save(c.ownedFile()); err != nil {
		return err
	}
	return os.RemoveAll(c.comingFile())
}

func (c Checkout) keptFilesInPlace() (files []release.File) {
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, f := range c.keptFiles() {
		if isInPlace(root, f) {
			files = append(files, f)
		}
	}
	return files
}

func isInPlace(root *os.Root, f release.File) bool {
	info, err := root.Lstat(f.Path)
	if err != nil {
		return false
	}
	onDisk, _ := (&syncer{root: root}).digestAt(f.Path, info)
	return onDisk == f.Digest
}

// CheckListing checks the list of an installed release's files.
func (c Checkout) CheckListing(d digest.Digest) error {
	file := filepath.Join(c.ListingDir(), d.Hex())
	sum, err := digest.CopyFile(io.Discard, file)
	if err == nil && sum != d {
		err = errors.New("it does not match its digest")
	}
	return disk.Damaged(file, err)
}

// CheckCache reads all that is cached of an installed release.
func (c Checkout) CheckCache(d digest.Digest) error {
	for _, f := range c.Kept(d).Files {
		if err := c.checkCached(f); err != nil {
			return disk.Damaged(c.cacheDir(), err)
		}
	}
	return nil
}

func (c Checkout) checkCached(f release.File) error {
	if f.Mode == release.Symlink {
		return nil
	}
	sum, err := digest.CopyFile(io.Discard, c.cached(f))
	if err == nil && sum != f.Digest {
		return fmt.Errorf("the copy of %s does not match its digest", f.Path)
	}
	return err
}

// RefillCache takes what the cache lacks of a release from the app's folder, and reports whether that had it all.
// setAside is given each damaged copy.
func (c Checkout) RefillCache(d digest.Digest, setAside func(path string) error) (whole bool, err error) {
	root, err := os.OpenRoot(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer root.Close()
	if err := os.MkdirAll(c.cacheDir(), 0o700); err != nil {
		return false, err
	}
	for _, f := range c.Kept(d).Files {
		if c.checkCached(f) == nil || !isInPlace(root, f) {
			continue
		}
		if err := setAside(c.cached(f)); err != nil {
			return false, err
		}
		if err := c.keepFrom(root, f); err != nil {
			return false, err
		}
	}
	return c.CheckCache(d) == nil, nil
}

func (c Checkout) keepFrom(root *os.Root, f release.File) error {
	content, err := root.Open(f.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	return c.Keep(f, content)
}

// CheckClosing checks the notes of who may enter a closed folder.
func (c Checkout) CheckClosing() error {
	if _, err := disk.ReadJSON[[]int](c.closedFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := disk.ReadNonNull[Opening](c.openingFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ForgetWhoMayEnter replaces those notes with ones that let nobody in, until the next Close. keep is given them first.
func (c Checkout) ForgetWhoMayEnter(keep func(paths ...string) error) error {
	if err := keep(c.closedFile(), c.openingFile()); err != nil {
		return err
	}
	if err := os.RemoveAll(c.openingFile()); err != nil || !c.wasClosed() {
		return err
	}
	return disk.WriteJSON(c.closedFile(), []int{})
}

// CheckCiphertexts reads what is cached of an installed revision's imported files.
func (c Checkout) CheckCiphertexts(files []release.File) error {
	for _, f := range files {
		if err := c.checkCached(f); err != nil {
			return disk.Damaged(c.cached(f), err)
		}
	}
	return nil
}
