package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/text"
)

// entry is a file, a folder or a link in a tree.
type entry struct {
	name string
	mode fs.FileMode
	// target is a symbolic link's, or the name of the file that a hard link is to.
	target string
	// digest is empty if only reading the content tells.
	digest digest.Digest
	copyTo func(io.Writer) error
}

// tree is a folder as it should be. The mode is the folder's own; owner and group go for all that is put in it.
type tree struct {
	dir        string
	attributes Attributes
	// walk visits what belongs in the folder. If it is nil, the content is left alone.
	walk  func(visit func(entry) error) error
	prune bool
}

// survey is how a folder's content differs from a tree.
type survey struct {
	stale   map[string]bool
	surplus []string
}

func (t tree) check(ctx context.Context, h *Host) (string, error) {
	if err := h.refusePlantedLinks(t.dir); err != nil {
		return "", err
	}
	info, err := os.Stat(t.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "create", nil
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s exists and is not a folder", t.dir)
	}
	attrs, err := t.attributes.resolve(ctx, h)
	differences := attrs.differences(info)
	if err != nil || t.walk == nil {
		return strings.Join(differences, ", "), err
	}
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	s, err := t.survey(ctx, root, attrs)
	if len(s.stale) > 0 {
		differences = append(differences, "write "+text.List(text.Keys(s.stale)))
	}
	if len(s.surplus) > 0 {
		differences = append(differences, "delete "+text.List(s.surplus))
	}
	return strings.Join(differences, "; "), err
}

func (t tree) survey(ctx context.Context, root *os.Root, owners attributes) (survey, error) {
	s, wanted := survey{stale: map[string]bool{}}, map[string]bool{".": true}
	owners.mode = nil
	err := t.each(ctx, func(e entry) error {
		wanted[e.name] = true
		info, err := root.Lstat(e.name)
		if err == nil && info.IsDir() && !e.mode.IsDir() && !t.prune {
			return fmt.Errorf("%s is a folder", filepath.Join(t.dir, e.name))
		}
		// An archive may list a name twice, and the last one counts.
		if delete(s.stale, e.name); err != nil || owners.differences(info) != nil || !e.isAt(root, info, s.stale) {
			s.stale[e.name] = true
		}
		return nil
	})
	if err != nil || !t.prune {
		return s, err
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || wanted[name] {
			return err
		}
		if s.surplus = append(s.surplus, name); d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return s, err
}

// each is walk, with every folder visited ahead of what is in it.
func (t tree) each(ctx context.Context, visit func(entry) error) error {
	seen := map[string]bool{".": true}
	var withParents func(entry) error
	withParents = func(e entry) error {
		if parent := path.Dir(e.name); !seen[parent] {
			if err := withParents(entry{name: parent, mode: fs.ModeDir | 0o755}); err != nil {
				return err
			}
		}
		seen[e.name] = true
		return cmp.Or(context.Cause(ctx), visit(e))
	}
	return t.walk(withParents)
}

// isAt reports whether what stands at the entry's name is the entry.
func (e entry) isAt(root *os.Root, info fs.FileInfo, stale map[string]bool) bool {
	switch {
	case info.Mode().Type() != e.mode.Type():
		return false
	case info.IsDir():
		return true
	case e.mode&fs.ModeSymlink != 0:
		target, _ := root.Readlink(e.name)
		return target == e.target
	case e.target != "":
		other, err := root.Lstat(e.target)
		return err == nil && os.SameFile(info, other) && !stale[e.target]
	}
	f, err := root.Open(e.name)
	if err != nil || info.Mode()&modeBits != e.modeOver(info) {
		return false
	}
	defer f.Close()
	have, err := digest.Copy(io.Discard, f)
	if e.digest == "" {
		sum := digest.NewWriter()
		err = cmp.Or(err, e.copyTo(sum))
		e.digest = sum.Digest()
	}
	return err == nil && have == e.digest
}

// modeOver returns the mode that a file gets. One that is already there keeps its own, but for whether it is executable.
func (e entry) modeOver(old fs.FileInfo) fs.FileMode {
	switch {
	case old == nil || !old.Mode().IsRegular():
		return e.mode
	case old.Mode()&0o100 == e.mode&0o100:
		return old.Mode() & modeBits
	case e.mode&0o100 == 0:
		return old.Mode() & modeBits &^ 0o111
	}
	return old.Mode()&modeBits | old.Mode()&0o444>>2 | 0o100
}

func (t tree) write(ctx context.Context, h *Host) error {
	attrs, err := t.attributes.resolve(ctx, h)
	if err != nil {
		return untouched{err}
	}
	if err := t.makeFolder(attrs); err != nil || t.walk == nil {
		return err
	}
	// Through a Root, no name or link can lead a write out of the folder.
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	s, err := t.survey(ctx, root, attrs)
	if err != nil {
		return err
	}
	err = t.each(ctx, func(e entry) error {
		if !s.stale[e.name] {
			return nil
		}
		return e.put(root, attrs, t.prune)
	})
	for i := 0; i < len(s.surplus) && err == nil; i++ {
		if _, missing := root.Lstat(s.surplus[i]); missing == nil {
			err = root.RemoveAll(s.surplus[i])
		}
	}
	return cmp.Or(err, syncFileSystem(t.dir))
}

func (t tree) makeFolder(attrs attributes) error {
	if err := os.MkdirAll(filepath.Dir(t.dir), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o755)
	if attrs.mode != nil {
		mode = attrs.mode.fileMode()
	}
	// Never wider than asked, not even for an instant.
	if err := os.MkdirAll(t.dir, mode.Perm()); err != nil {
		return err
	}
	if err := os.Chown(t.dir, attrs.uid, attrs.gid); err != nil || attrs.mode == nil {
		return err
	}
	return os.Chmod(t.dir, mode)
}

// put replaces a file or a link in one step, so that a reader sees the old or the new.
func (e entry) put(root *os.Root, attrs attributes, overFolder bool) error {
	old, _ := root.Lstat(e.name)
	if old != nil && old.IsDir() != e.mode.IsDir() {
		if !overFolder {
			return fmt.Errorf("%s is in the way, and only prune deletes it", filepath.Join(root.Name(), e.name))
		} else if err := root.RemoveAll(e.name); err != nil {
			return err
		}
	}
	if e.mode.IsDir() {
		return cmp.Or(root.MkdirAll(e.name, e.mode.Perm()|0o700), root.Lchown(e.name, attrs.uid, attrs.gid))
	}
	if old != nil && !old.IsDir() && os.Geteuid() == 0 {
		uid, gid := ownerOf(old)
		attrs.uid, attrs.gid = given(attrs.uid, uid), given(attrs.gid, gid)
	}
	temp := path.Join(path.Dir(e.name), ".countersign-"+rand.Text())
	defer root.Remove(temp)
	var err error
	switch {
	case e.mode&fs.ModeSymlink != 0:
		err = root.Symlink(e.target, temp)
	case e.target != "":
		err = root.Link(e.target, temp)
	default:
		var f *os.File
		if f, err = root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			err = errors.Join(e.copyTo(f), f.Chmod(e.modeOver(old)), f.Close())
		}
	}
	if err == nil {
		err = root.Lchown(temp, attrs.uid, attrs.gid)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", filepath.Join(root.Name(), e.name), err)
	}
	return root.Rename(temp, e.name)
}
