package source

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
)

// listTimeout bounds the first answer, so that a silent server is given up long before a big fetch would be.
const listTimeout = 30 * time.Second

// repository is a local repository, or the clone of a remote one.
type repository struct {
	address address
	objects *filesystem.Storage
	// refs are the repository's as of now, whatever the clone has.
	refs map[plumbing.ReferenceName]*plumbing.Reference

	// The rest is for a remote one.
	remote *git.Remote
	access access
	clone  *clone
	// packs are those that the clone had when it was opened.
	packs      []plumbing.Hash
	fetchedAll bool
}

func (w *visitor) open(ctx context.Context, a address) (*repository, error) {
	if r := w.opened[a.text]; r != nil {
		return r, nil
	}
	r := &repository{address: a, refs: map[plumbing.ReferenceName]*plumbing.Reference{}}
	w.opened[a.text] = r
	if a.scheme == "file" {
		return r, r.openLocal()
	}
	var err error
	if r.access, err = accessTo(a, w.Credentials); err != nil {
		return nil, err
	}
	if err := w.guardConnections(r); err != nil {
		return nil, err
	}
	// The server is asked first, every time: a clone must not stand in for access to it.
	if err := r.list(ctx); err != nil {
		return nil, err
	}
	if r.clone, err = w.Cache.open(w.cloneName(a), w.Afresh); err != nil {
		return nil, err
	}
	r.objects = storageOn(osfs.New(r.clone.dir))
	var into storage.Storer = receiver{r.objects, r.clone}
	if w.Afresh {
		into = offeringNothing{receiver{r.objects, r.clone}}
	}
	r.remote = git.NewRemote(into, r.remoteConfig())
	r.packs, _ = r.objects.ObjectPacks()
	return r, r.objects.Init()
}

func (r *repository) remoteConfig() *config.RemoteConfig {
	return &config.RemoteConfig{Name: "origin", URLs: []string{r.address.text}}
}

func (r *repository) openLocal() error {
	repo, err := git.PlainOpenWithOptions(r.address.path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return r.explain(err)
	}
	opened, ok := repo.Storer.(*filesystem.Storage)
	if !ok {
		return r.explain(git.ErrRepositoryNotExists)
	}
	r.objects = storageOn(opened.Filesystem())
	refs, err := r.objects.IterReferences()
	if err != nil {
		return r.explain(err)
	}
	return refs.ForEach(func(ref *plumbing.Reference) error {
		r.refs[ref.Name()] = ref
		return nil
	})
}

func (r *repository) list(ctx context.Context) error {
	var refs []*plumbing.Reference
	// go-git's SSH handshake ignores the context, so the wait is ours.
	listed := make(chan error, 1)
	go func() {
		var err error
		refs, err = git.NewRemote(nil, r.remoteConfig()).ListContext(ctx, &git.ListOptions{Auth: r.access.auth})
		listed <- err
	}()
	select {
	case <-time.After(listTimeout):
		return r.explain(context.DeadlineExceeded)
	case err := <-listed:
		if err != nil {
			return r.explain(err)
		}
	}
	for _, ref := range refs {
		r.refs[ref.Name()] = ref
	}
	return nil
}

// fetchAll brings in every branch and tag.
func (r *repository) fetchAll(ctx context.Context) error {
	if r.fetchedAll {
		return nil
	}
	r.fetchedAll = true
	var names []string
	for name, ref := range r.refs {
		if isBranchOrTag(name) && !r.has(ref.Hash()) {
			names = append(names, name.String())
		}
	}
	return r.fetch(ctx, names...)
}

func (r *repository) has(hash plumbing.Hash) bool { return r.objects.HasEncodedObject(hash) == nil }

// fetch brings refs, or commits by their id, into the clone.
func (r *repository) fetch(ctx context.Context, names ...string) error {
	if r.remote == nil || len(names) == 0 {
		return nil
	}
	var specs []config.RefSpec
	for _, name := range names {
		// Flat names, so that a branch a/b can follow a deleted branch a.
		specs = append(specs, config.RefSpec("+"+name+":refs/fetched/"+digest.Of([]byte(name)).Hex()[:16]))
	}
	err := r.clone.change(func() error {
		// Another process may have fetched meanwhile.
		if packs, _ := r.objects.ObjectPacks(); !slices.Equal(packs, r.packs) {
			r.objects.Reindex()
		}
		return r.remote.FetchContext(ctx, &git.FetchOptions{RefSpecs: specs, Tags: git.NoTags, Force: true, Auth: r.access.auth})
	})
	_, overNetwork := errors.AsType[*net.OpError](err)
	_, badStatus := errors.AsType[*plumbing.UnexpectedError](err)
	switch {
	case err == nil || errors.Is(err, git.NoErrAlreadyUpToDate):
		return nil
	case errors.Is(err, syscall.EFBIG):
		return fault.New(fault.InvalidApp, "%s is larger than the server's whole git cache", r.address.text).WithHint("Raise it with deployd serve --git-cache-mib.")
	case fault.Is(fault.NameFullDisk(err), fault.DiskFull):
		return fault.ServerDiskFull()
	// A server that finds fault with the request may take one that names none of the clone's commits.
	case overNetwork || isRefusal(err) || (badStatus && statusOf(err) != http.StatusBadRequest):
		return r.explain(err)
	}
	// The clone may be at fault. An error with no reason gets a second try, from nothing.
	return errors.New("fetch: " + describeFailure(err))
}

// explain words a failure to reach or read the repository.
func (r *repository) explain(err error) error {
	if f, ours := errors.AsType[*fault.Error](err); ours {
		return f
	}
	a, message := r.address, err.Error()
	if refusal, ok := errors.AsType[*netguard.Refusal](err); ok {
		return refusal.Fault(a.text, credential.HTTPS)
	}
	if a.scheme != "file" {
		message = describeFailure(err)
	}
	store := fmt.Sprintf("deployctl credential set PROJECT %s %s", a.credentialKind(), a.host)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	isMissing := errors.Is(err, transport.ErrRepositoryNotFound) || errors.Is(err, git.ErrRepositoryNotExists)
	isRefused := isRefusal(err)
	switch {
	// Hosts answer for a private repository that may not be read as for one that does not exist.
	case (isMissing || isRefused) && r.access.asApp:
		return fault.New(fault.NoAccess, "the project's GitHub App may not read %s, or there is no such repository", a.text).
			WithHint("Check the address, and install the app on that repository.")
	case isMissing && r.access.auth != nil:
		return fault.New(fault.RepositoryNotFound, "there is no git repository at %s that the project's credential may read", a.text).
			WithHint("Check the address, and the credential's rights. An admin changes the address with: deployctl project set PROJECT --repo URL")
	case isMissing:
		return fault.New(fault.RepositoryNotFound, "there is no git repository at %s", a.text).
			WithHint("Check the address. An admin changes it with: deployctl project set PROJECT --repo URL")
	case isRefused:
		if r.access.auth == nil {
			return fault.New(fault.NoAccess, "%s is private, or does not exist", a.text).WithHint("An admin stores a token with: %s --secret-file FILE", store)
		}
		return fault.New(fault.NoAccess, "%s refused the project's credential for %s", a.host, a.text).
			WithHint("Check that it may read this repository. An admin replaces it with: %s%s", store, a.userAdvice())
	case untrusted:
		return fault.New(fault.NoAccess, "the certificate of %s is signed by an unknown authority", a.host).WithHint("An admin names it with: %s --host-trust-file FILE", store)
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return r.empty()
	case strings.Contains(err.Error(), "pkt-line") || strings.Contains(err.Error(), "objectformat"):
		return fault.New(fault.RepositoryNotFound, "%s does not answer as a git repository with SHA-1 ids does", a.text).
			WithHint("Check the address. SHA-256 repositories and the dumb HTTP protocol cannot be read.")
	}
	return fault.New(fault.GitUnreachable, "cannot read %s: %.300s", a.text, message).WithHint("Check the git server, then try again.")
}

// isRefusal reports whether the host wants a credential, or another one.
func isRefusal(err error) bool {
	return errors.Is(causeOf(err), transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed) ||
		strings.Contains(err.Error(), "unable to authenticate")
}

// describeFailure repeats nothing that the other side has sent.
func describeFailure(err error) string {
	return netguard.Describe(causeOf(err), statusOf(err))
}

// causeOf opens go-git's wrapper, which has no Unwrap.
func causeOf(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		return unexpected.Err
	}
	return err
}

// statusOf returns the HTTP status behind a failure, or 0.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*githttp.Err](causeOf(err)); ok {
		return reply.StatusCode()
	}
	return 0
}

func (r *repository) empty() error {
	return fault.New(fault.UnknownRef, "%s has no commits", r.address.text).WithHint("Commit the app, and push it.")
}
