package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/gofrs/flock"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
)

const (
	// listTimeout bounds the first answer, so that a silent server is given up long before a big fetch would be.
	listTimeout = 30 * time.Second
	// Objects above this size are streamed from disk.
	largeObject = 4 << 20
)

// repository is a local repository, or the clone of a remote one.
type repository struct {
	address string
	objects *filesystem.Storage
	// refs are the repository's as of now, whatever the clone holds.
	refs   map[plumbing.ReferenceName]*plumbing.Reference
	remote *git.Remote
	// lock is held until the process ends: go-git is not safe for two users of one clone.
	lock *flock.Flock
}

func openRepository(ctx context.Context, address, cacheDir string) (*repository, error) {
	r := &repository{address: address, refs: map[plumbing.ReferenceName]*plumbing.Reference{}}
	if folder, local := localPath(address); local {
		return r, r.openLocal(folder)
	}
	return r, r.openRemote(ctx, filepath.Join(cacheDir, digest.Of([]byte(address)).Hex()))
}

func storageOptions() filesystem.Options {
	return filesystem.Options{LargeObjectThreshold: largeObject}
}

func (r *repository) openLocal(folder string) error {
	repo, err := git.PlainOpenWithOptions(folder, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return r.explain(err)
	}
	opened, ok := repo.Storer.(*filesystem.Storage)
	if !ok {
		return r.explain(git.ErrRepositoryNotExists)
	}
	r.objects = filesystem.NewStorageWithOptions(opened.Filesystem(), cache.NewObjectLRUDefault(), storageOptions())
	refs, err := r.objects.IterReferences()
	if err != nil {
		return r.explain(err)
	}
	return refs.ForEach(func(ref *plumbing.Reference) error {
		r.refs[ref.Name()] = ref
		return nil
	})
}

func (r *repository) openRemote(ctx context.Context, clone string) error {
	r.objects = filesystem.NewStorageWithOptions(osfs.New(clone), cache.NewObjectLRUDefault(), storageOptions())
	r.remote = git.NewRemote(r.objects, &config.RemoteConfig{Name: "origin", URLs: []string{r.address}})
	listing, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	refs, err := r.remote.ListContext(listing, &git.ListOptions{})
	if err != nil {
		return r.explain(err)
	}
	for _, ref := range refs {
		r.refs[ref.Name()] = ref
	}
	if err := os.MkdirAll(filepath.Dir(clone), 0o700); err != nil {
		return err
	}
	r.lock = flock.New(clone + ".lock")
	if err := r.lock.Lock(); err != nil {
		return err
	}
	return r.objects.Init()
}

// fetch brings the refs that match the patterns into the clone.
func (r *repository) fetch(ctx context.Context, patterns ...string) error {
	if r.remote == nil {
		return nil
	}
	var specs []config.RefSpec
	for _, pattern := range patterns {
		// Flat names, so that a branch a/b can follow a deleted branch a.
		local := "refs/fetched/" + digest.Of([]byte(pattern)).Hex()[:16]
		if strings.HasSuffix(pattern, "*") {
			local += "/*"
		}
		specs = append(specs, config.RefSpec("+"+pattern+":"+local))
	}
	err := r.remote.FetchContext(ctx, &git.FetchOptions{RefSpecs: specs, Tags: git.NoTags, Force: true, Prune: true})
	if err == nil || errors.Is(err, git.NoErrAlreadyUpToDate) {
		return nil
	}
	return r.explain(err)
}

// explain words a failure to reach or read the repository.
func (r *repository) explain(err error) error {
	fixAddress := "Check the address. An admin changes it with: deployctl project set PROJECT --repo URL"
	switch {
	case errors.Is(err, transport.ErrRepositoryNotFound), errors.Is(err, git.ErrRepositoryNotExists):
		return fault.New(fault.RepositoryNotFound, "there is no git repository at %s", r.address).WithHint("%s", fixAddress)
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return fault.New(fault.RepositoryNotFound, "%s does not exist, or is private", r.address).WithHint("%s", fixAddress)
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return r.empty()
	}
	return fault.New(fault.GitUnreachable, "cannot read %s: %.300s", r.address, err.Error()).WithHint("Check the git server, then try again.")
}

func (r *repository) empty() error {
	return fault.New(fault.UnknownRef, "%s has no commits", r.address).WithHint("Commit the app, and push it.")
}
