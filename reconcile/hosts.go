package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/store"
)

// guarded makes a call to hosts that the app or the requester has chosen. Before a refusal stands, it looks whether
// the project used the host before there was a guard.
func (r *resolution) guarded(ctx context.Context, call func(netguard.Guard) error) error {
	guard, unread, err := r.guard(ctx)
	if err != nil {
		return err
	}
	if err := call(guard); !fault.Is(err, fault.AddressNotAllowed) || len(unread) == 0 {
		return err
	}
	for _, revision := range unread {
		// The plan may turn out to be confined, and other revisions have hosts that the running one does not use.
		if r.preview != nil && (r.running == nil || string(r.running.Digest) != revision) {
			continue
		}
		hosts, err := r.inheritHosts(ctx, guard, digest.Digest(revision))
		if err != nil {
			return err
		}
		guard = guard.With(hosts...)
	}
	return call(guard)
}

// guard returns what admins have named for the project, and the revisions whose hosts it has yet to inherit.
func (r *resolution) guard(ctx context.Context) (guard netguard.Guard, unread []string, err error) {
	if guard.Ranges, err = r.store.Read().AllowedAddresses(ctx); err != nil {
		return guard, nil, err
	}
	inherited, err := r.store.Read().InheritedHosts(ctx, r.project.ID)
	if err != nil && !store.IsMissing(err) {
		return guard, nil, err
	}
	guard.Hosts = append([]string{source.Host(r.project.Repository)}, inherited.Hosts...)
	for _, c := range r.credentials {
		guard.Hosts = append(guard.Hosts, c.Host)
	}
	return guard, inherited.UnreadRevisions, nil
}

// inheritHosts returns the hosts of a revision, and saves them unless this is a plan.
// If git is down, it saves those it has found, and leaves the revision unread.
func (r *resolution) inheritHosts(ctx context.Context, guard netguard.Guard, of digest.Digest) ([]string, error) {
	rev, err := r.store.Revision(ctx, of)
	if err != nil {
		return nil, err
	}
	files, err := r.store.Release(ctx, rev.Release)
	if err != nil {
		return nil, err
	}
	hosts, fetches := r.usesOf(ctx, rev, files)
	whole := true
	for _, req := range fetches {
		req.Credentials, req.Guard = r.credentials, guard
		found, err := r.git.Hosts(ctx, req)
		hosts = append(hosts, found...)
		whole = whole && !fault.Is(err, fault.GitUnreachable) && !fault.Is(err, fault.NoAccess)
	}
	for i, host := range hosts {
		hosts[i] = credential.NormalHost(credential.HTTPS, host)
	}
	if r.preview != nil {
		return hosts, nil
	}
	if err := r.store.Autocommit().AddInheritedHosts(ctx, hosts, r.project.ID); err != nil || !whole {
		return hosts, err
	}
	return hosts, r.store.Autocommit().NoteRevisionRead(ctx, string(of), r.project.ID)
}

// usesOf reads a stored revision's app again. It returns the registries of its base images, and what it took from git.
func (r *resolution) usesOf(
	ctx context.Context, rev *store.Revision, files release.Tree,
) (registries []string, fetches []source.Request) {
	in := storedInput(rev, files)
	readAction := in.Action
	in.Action = func(ctx context.Context, pin action.Pin, roots []string) (release.Tree, error) {
		if pin.Git != "" {
			fetches = append(fetches, source.Request{Repository: pin.Git, Ref: pin.Commit, Roots: roots, Borrows: true})
		}
		return readAction(ctx, pin, roots)
	}
	// An app whose files have been pruned still tells the part that was read.
	roots := []string{rev.Source.Path}
	if in.Draft.Need(rev.Source.Path) == nil {
		// This may be in the middle of the resolution's own load, so it must not wait for that.
		line := r.line()
		line.Nested = true
		app, _ := r.evaluator.Begin(line).Load(ctx, rev.Source.Commit, in)
		for _, image := range app.Images {
			for _, base := range image.Bases {
				registries = append(registries, stack.RegistryOf(base.Reference))
			}
		}
		roots = slices.DeleteFunc(in.Draft.Roots, func(root string) bool { return !release.IsOwn(root) })
	}
	return registries, append(fetches, source.Request{
		Repository: rev.Source.Repository, Ref: rev.Source.Commit, Roots: roots, Imported: rev.Plan.Imports().Paths(),
	})
}
