package checkout

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

const ownerOnly fs.FileMode = 0o700

// Imported is an imported file in the clear. Its digest is that of a secret, and must stay in the work folder.
type Imported struct {
	release.File
	Content []byte
	// Mounted is set if a container reads it. Only the closed folder then keeps other users from it.
	Mounted bool
}

func (c Checkout) importsByPath() map[string]Imported {
	byPath := map[string]Imported{}
	for _, imported := range c.Imports {
		byPath[imported.Path] = imported
	}
	return byPath
}

// withImports returns all that belongs in the folder.
func (c Checkout) withImports(r release.Release) []release.File {
	files := slices.Clip(r.Files)
	for _, imported := range c.Imports {
		files = append(files, imported.File)
	}
	return files
}

// ExportImports adds the imported files to what Export has written. Only the agent's user can read the copies.
func (c Checkout) ExportImports(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, imported := range c.Imports {
		imported.Mounted = false
		s := syncer{root: root, imports: map[string]Imported{imported.Path: imported}}
		if err := s.write(imported.File, ""); err != nil {
			return err
		}
	}
	return nil
}

// imported is false of a version that git once had at the same path.
func (s *syncer) imported(f release.File) (Imported, bool) {
	imported, is := s.imports[f.Path]
	return imported, is && imported.File == f
}

func (s *syncer) copyContent(w io.Writer, f release.File, cached string) (digest.Digest, error) {
	if imported, is := s.imported(f); is {
		return digest.Copy(w, bytes.NewReader(imported.Content))
	}
	return digest.CopyFile(w, cached)
}

// importNeedsWriting judges what is at an imported file's path. Git has no copy of what someone put there,
// so that is always set aside, and never overwritten.
func (s *syncer) importNeedsWriting(f Imported, info fs.FileInfo, onDisk digest.Digest) bool {
	switch put, claim := s.before[f.Path], s.claim(f.File); {
	case onDisk == f.Digest && info.Mode().IsRegular():
		return !modeFits(f.File, info, claim) || (!f.Mounted && info.Mode().Perm()&^ownerOnly != 0)
	case slices.Contains(put, onDisk):
	case claim == Leave && slices.Contains(put, f.Digest):
		s.left = true
		s.notes = append(s.notes, f.Path+" differs from its import, and is left as the app has it")
		return false
	default:
		s.aside[f.Path] = savedName(f.Path)
	}
	return true
}

// savedName tells nothing of the content, since it goes into a run's log.
func savedName(name string) string { return name + ".saved-" + strings.ToLower(rand.Text()[:8]) }

// CloseImports comes before a closed folder is opened to all, ahead of the install that deletes the imported files.
// Those are the files that were placed there, and that no release lists.
func (c Checkout) CloseImports(next release.Release) error {
	if !c.wasClosed() || next.Format == 0 {
		return nil // with its listing lost, any file would pass for an imported one
	}
	placed, err := c.loadOwned()
	if err != nil {
		return err
	}
	for _, f := range slices.Concat(c.keptFiles(), next.Files) {
		delete(placed, f.Path)
	}
	if len(placed) == 0 {
		return nil
	}
	root, err := os.OpenRoot(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range placed {
		if err := closeFile(root, name); err != nil {
			return err
		}
	}
	return nil
}

// closeFile leaves a file to its owner alone.
func closeFile(root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if uid, _ := disk.Owner(info); uid != os.Geteuid() && os.Geteuid() != 0 {
		return nil // only its owner could
	}
	return root.Chmod(name, info.Mode().Perm()&ownerOnly)
}
