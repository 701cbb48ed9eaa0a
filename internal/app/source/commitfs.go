package source

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

const maxLinkTarget = 4096

// commitFS reads a commit as a release.Reader, with each submodule in its place at its pinned commit.
type commitFS struct {
	ctx     context.Context
	visitor *visitor
	folders map[string]*folder
}

// module is the repository and commit that a folder belongs to.
type module struct {
	repo   *repository
	commit *object.Commit
	// at is its path in the outermost repository, and depth how many are around it.
	at    string
	depth int
	// A few objects can stand at very many paths, so each is read once.
	trees map[plumbing.Hash]*folder
	sizes map[plumbing.Hash]int64
}

func newModule(at string, depth int) *module {
	return &module{at: at, depth: depth, trees: map[plumbing.Hash]*folder{}, sizes: map[plumbing.Hash]int64{}}
}

type folder struct {
	*module
	tree    *object.Tree
	entries map[string]object.TreeEntry
}

func (m *module) folder(hash plumbing.Hash) (*folder, error) {
	if f := m.trees[hash]; f != nil {
		return f, nil
	}
	tree, err := object.GetTree(m.repo.objects, hash)
	if err != nil {
		return nil, fmt.Errorf("read tree %s: %w", hash, err)
	}
	f := &folder{module: m, tree: tree, entries: map[string]object.TreeEntry{}}
	for _, entry := range tree.Entries {
		if _, twice := f.entries[entry.Name]; twice {
			return nil, fault.New(fault.InvalidApp, "the git tree %s has %q twice", hash, entry.Name)
		}
		f.entries[entry.Name] = entry
	}
	m.trees[hash] = f
	return f, nil
}

func (m *module) size(blob plumbing.Hash) (int64, error) {
	if size, known := m.sizes[blob]; known {
		return size, nil
	}
	size, err := m.repo.objects.EncodedObjectSize(blob)
	if err == nil {
		m.sizes[blob] = size
	}
	return size, err
}

// collect gathers the roots, the first of which is the app's folder, and writes each file to the spool.
func (w *visitor) collect(ctx context.Context, repo *repository, commit *object.Commit) ([]release.File, error) {
	outermost := newModule(".", 0)
	outermost.repo, outermost.commit = repo, commit
	top, err := outermost.folder(commit.TreeHash)
	if err != nil {
		return nil, err
	}
	c := commitFS{ctx: ctx, visitor: w, folders: map[string]*folder{".": top}}
	app, err := c.folder(w.Roots[0])
	if err != nil {
		return nil, err
	}
	if app == nil && !w.Borrows {
		return nil, fault.New(fault.InvalidApp, "commit %s has no folder %s", text.ShortCommit(commit.Hash.String()), w.Roots[0]).
			WithHint("Commit the app there, or name its folder with: deployctl project set PROJECT --path FOLDER")
	}
	files, err := release.Gather(release.WithoutLinksTo(w.Imported, c), w.Roots)
	spooled := map[plumbing.Hash]digest.Digest{}
	for i := 0; i < len(files) && err == nil; i++ {
		f := &files[i]
		if f.Mode == release.Symlink {
			continue
		}
		parent := c.folders[path.Dir(f.Path)]
		blob := parent.entries[path.Base(f.Path)].Hash
		if spooled[blob] == "" {
			err = parent.repo.readBlob(blob, func(content io.Reader) (err error) {
				spooled[blob], err = w.spool.add(*f, content)
				return err
			})
		}
		f.Digest = spooled[blob]
	}
	return files, err
}

// entry returns the zero entry if nothing is at the path.
func (c commitFS) entry(name string) (*folder, object.TreeEntry, error) {
	parent, err := c.folder(path.Dir(name))
	if err != nil || parent == nil {
		return nil, object.TreeEntry{}, err
	}
	return parent, parent.entries[path.Base(name)], nil
}

// folder returns nil if there is no folder at the path.
func (c commitFS) folder(name string) (*folder, error) {
	if f := c.folders[name]; f != nil {
		return f, nil
	}
	parent, entry, err := c.entry(name)
	var f *folder
	switch entry.Mode {
	case filemode.Dir:
		f, err = parent.folder(entry.Hash)
	case filemode.Submodule:
		var sub *module
		if sub, err = c.visitor.submodule(c.ctx, parent.module, name, entry.Hash); err == nil {
			f, err = sub.folder(sub.commit.TreeHash)
		}
	default:
	}
	c.folders[name] = f
	return f, err
}

func (c commitFS) Lstat(name string) (release.File, error) {
	if name == "." {
		return release.File{Path: name, Mode: release.Folder}, nil
	}
	parent, entry, err := c.entry(name)
	f := release.File{Path: name, Mode: release.Regular}
	switch entry.Mode {
	case filemode.Empty:
		return release.File{}, err
	case filemode.Dir, filemode.Submodule:
		return release.File{Path: name, Mode: release.Folder}, nil
	case filemode.Symlink:
		var target strings.Builder
		err := parent.repo.readBlob(entry.Hash, func(content io.Reader) error {
			_, err := io.Copy(&target, io.LimitReader(content, maxLinkTarget))
			return err
		})
		return release.Link(name, target.String()), err
	case filemode.Executable:
		f.Mode = release.Executable
	default:
	}
	if f.Size, err = parent.size(entry.Hash); err != nil {
		return f, fmt.Errorf("read %s: %w", name, err)
	}
	return f, nil
}

func (c commitFS) List(dir string) ([]string, error) {
	f, err := c.folder(dir)
	if err != nil {
		return nil, err
	}
	return text.Keys(f.entries), nil
}

// readBlob passes a blob to read, and then checks it against its id, which go-git does not.
func (r *repository) readBlob(hash plumbing.Hash, read func(io.Reader) error) error {
	blob, err := object.GetBlob(r.objects, hash)
	if err != nil {
		return fmt.Errorf("read blob %s: %w", hash, err)
	}
	content, err := blob.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	hasher := plumbing.NewHasher(plumbing.BlobObject, blob.Size)
	if err := read(io.TeeReader(content, hasher)); err != nil {
		return err
	}
	if hasher.Sum() != hash {
		return fmt.Errorf("blob %s does not match its id", hash)
	}
	return nil
}
