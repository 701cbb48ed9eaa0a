package reconcile

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/store"
)

// sourcing gets one resolution its files: from stored content where it may, and otherwise from git.
type sourcing struct {
	*resolution
	// The commit is empty until the ref has been resolved.
	source revision.Source
	ref    string
	policy source.Policy
	// stored are the snapshots of the commit, if the intent is bound to it.
	stored       []db.ListSnapshotsRow
	fetched      []*source.Snapshot
	needsHistory bool
	// importedPaths may stand in for links of the repository.
	importedPaths []string
	// excludesAuthors is set if the policy does, and the change has authors.
	excludesAuthors bool
}

// readApp loads the app, stores its release, and fills in the revision's source and release.
func (r *resolution) readApp(
	ctx context.Context, rev *revision.Revision, nodes []manifest.Node,
) (app manifest.App, err error) {
	imported, err := r.imports(ctx)
	if err != nil {
		return app, err
	}
	s := &sourcing{
		resolution: r, policy: source.Policy{Refs: r.project.AllowedRefs, Signers: r.project.CommitSigners},
		importedPaths: imported.files.Paths(),
	}
	defer func() { closeAll(s.fetched) }()
	if err := s.bind(ctx); err != nil {
		return app, err
	}
	draft := &release.Draft{Gather: func(roots []string) (release.Tree, error) { return s.gather(ctx, roots) }}
	if err := draft.Need(s.source.Path); err != nil {
		return app, err
	}
	pool, err := r.store.Read().GetPool(ctx, r.project.Org, r.project.Pool)
	if err != nil {
		return app, err
	}
	unpinned, err := r.unpinnedBuilds(ctx)
	if err != nil {
		return app, err
	}
	app, err = r.evaluation().Load(ctx, s.source.Commit, manifest.Input{
		Draft: draft, Action: s.gatherAction, StackName: cmp.Or(r.project.ComposeName, r.project.OriginalName), Tags: rev.Tags,
		PoolVars: pool.Vars, ProjectVars: imported.projectVars, IntentVars: r.carried.vars, Imports: imported.files,
		Version: r.version.name, VersionIsKept: r.version.keptFrom != nil,
		Nodes: nodes, Saved: wire.ReadSavedPlan(s.intent.GetSavedPlan()),
		IsLocalImage:   func(reference string) bool { return isLocal(reference, r.project.LocalImages) },
		UnpinnedBuilds: unpinned,
		Peers:          r.peerLookup(ctx, nodes),
		// A promotion reuses a release too, but one that is new to this project.
		HasRun: s.intent.GetReuse() != "" && s.intent.GetFrom() == "",
	})
	if err != nil {
		return app, err
	}
	rev.Source, app.Vars.Imported = s.source, imported.varNames
	// A dispatch that has read only what its proposal keeps has nothing to store.
	listing, _ := draft.Encode()
	if r.approved != nil && s.fetched == nil && digest.Of(listing) == r.approved.Release {
		rev.Release, r.files = r.approved.Release, draft.Tree
		return app, nil
	}
	if r.preview != nil {
		rev.Release, r.files, r.preview.roots = digest.Of(listing), draft.Tree, draft.Roots
		return app, nil
	}
	if r.poll.hasSeen(digest.Of(listing)) {
		rev.Release = r.poll.seen
		return app, nil
	}
	if rev.Release, err = r.store.PutRelease(ctx, draft.Tree); err != nil {
		return app, err
	}
	if r.files, err = r.store.Release(ctx, rev.Release); err != nil {
		return app, err
	}
	return app, r.store.Autocommit().PutSnapshot(ctx, db.PutSnapshotParams{
		ProjectID: r.project.ID, Repository: s.source.Repository, Path: s.source.Path,
		Commit: s.source.Commit, Release: rev.Release,
		Roots: draft.Roots, RootsHash: digest.Of([]byte(strings.Join(draft.Roots, "\x00"))), Policy: s.policy.Digest(),
	})
}

// bind finds where the app comes from, and its commit if that is already fixed.
func (s *sourcing) bind(ctx context.Context) (err error) {
	s.ref = cmp.Or(s.intent.GetRef(), s.project.Ref)
	// Nobody chose the pin of what git proposed, so another try at it answers to the project's ref.
	if s.dispatched != nil && string(s.dispatched.Requester) == ledger.Git.Name {
		s.ref = s.project.Ref
	}
	s.source = revision.Source{Repository: s.project.Repository, Path: s.project.Path}
	projects := []int64{s.project.ID}
	if reuse := s.intent.GetReuse(); reuse != "" {
		earlier, err := s.store.Revision(ctx, digest.Digest(reuse))
		if err != nil {
			return err
		}
		if s.source = earlier.Source; earlier.Project != s.project.OriginalName {
			other, err := s.store.Read().GetProject(ctx, s.project.Org, earlier.Project)
			if err != nil {
				return err
			}
			projects = append(projects, other.ID)
		}
	} else if s.intent.GetPin() && source.IsCommitID(s.ref) {
		s.source.Commit = s.ref
	}
	followsRef := s.source.Commit == ""
	if s.approved != nil {
		switch was := s.approved.Source; {
		case was.Repository != s.source.Repository:
			return fault.New(fault.StaleRevision,
				"the repository was %s and is now %s", was.Repository, s.source.Repository)
		case was.Path != s.source.Path:
			return fault.New(fault.StaleRevision, "the app's folder was %q and is now %q", was.Path, s.source.Path)
		case followsRef:
			s.source.Commit = was.Commit
		}
	}
	// Only git can tell who wrote a release that is new here.
	gate, err := store.PolicyOf(ctx, s.store.Read(), s.project)
	if err != nil {
		return err
	}
	hasAuthors := s.approved == nil && !s.intent.GetRollback() && s.intent.GetSavedPlan() == nil &&
		(!s.intent.GetCurrent() || s.running == nil)
	// What git proposes excludes its authors too, even if the project's ref is a commit that is stored.
	mayBePushed := (s.project.PollSeconds > 0 || s.project.WebhookSecret != nil) &&
		s.intent.GetRef() == "" && s.intent.GetReuse() == ""
	s.authorsUnread, s.excludesAuthors = hasAuthors, hasAuthors && gate.ExcludeAuthors
	s.needsHistory = s.excludesAuthors || (hasAuthors && mayBePushed)
	// Only git can tell a plan how a commit stands.
	if s.preview != nil && s.intent.GetReuse() == "" {
		return nil
	}
	s.stored, err = s.store.Read().ListSnapshots(ctx, db.ListSnapshotsParams{
		Projects: projects, Repository: s.source.Repository, Path: s.source.Path, Commit: s.source.Commit,
	})
	if err == nil && s.approved != nil && followsRef {
		return s.refuseIfAppMoved(ctx)
	}
	return err
}

func (s *sourcing) fetch(ctx context.Context, req source.Request) (*source.Snapshot, error) {
	req.Repository, req.Credentials = cmp.Or(req.Repository, s.source.Repository), s.credentials
	if !req.Borrows {
		req.Imported = s.importedPaths
	}
	if s.preview != nil {
		return s.fetchForPlan(ctx, req)
	}
	snapshot, err := s.fetchGuarded(ctx, req)
	if err == nil {
		s.fetched = append(s.fetched, snapshot)
	}
	return snapshot, err
}

func (r *resolution) fetchGuarded(ctx context.Context, req source.Request) (snapshot *source.Snapshot, err error) {
	err = r.guarded(ctx, func(guard netguard.Guard) (err error) {
		req.Guard = guard
		snapshot, err = r.git.Fetch(ctx, req)
		return err
	})
	return snapshot, err
}

// refuseIfAppMoved lets the approved commit stand if the ref has moved and the app's files have not.
func (s *sourcing) refuseIfAppMoved(ctx context.Context) error {
	roots := []string{s.source.Path}
	if i := slices.IndexFunc(s.stored, func(row db.ListSnapshotsRow) bool {
		return row.Release == s.approved.Release
	}); i >= 0 {
		roots = slices.DeleteFunc(slices.Clone(s.stored[i].Roots), func(root string) bool {
			return !release.IsOwn(root)
		})
	}
	now, err := s.fetch(ctx, source.Request{Ref: s.ref, Roots: roots})
	if err != nil {
		return err
	}
	approved, err := s.store.Release(ctx, s.approved.Release)
	var paths []string
	for _, change := range release.Diff(approved.Release, now.Release) {
		// An action's files follow from the lockfile, which is among the app's own.
		if release.IsOwn(change.Path) {
			paths = append(paths, change.Path)
		}
	}
	if err != nil || len(paths) == 0 {
		return err
	}
	return fault.New(fault.StaleRevision, "%s is now at commit %s, where the app's files differ: %s",
		cmp.Or(s.ref, "the default branch"), text.ShortCommit(now.Commit), text.List(paths))
}

// gather gives the same tree either way.
// A snapshot serves if it covers the roots, and its commit passed today's policy.
func (s *sourcing) gather(ctx context.Context, roots []string) (release.Tree, error) {
	for _, row := range s.stored {
		passed := row.Policy == s.policy.Digest() || s.policy.Digest() == (source.Policy{}).Digest()
		if passed && !s.needsHistory && covers(row, roots) {
			tree, err := s.store.Release(ctx, row.Release)
			if err == nil {
				tree.Release, err = tree.Narrow(roots...)
			}
			return tree, err
		}
	}
	req := source.Request{
		Ref: cmp.Or(s.source.Commit, s.ref), Roots: roots, Policy: s.policy, History: s.approved == nil,
	}
	if s.running != nil && s.running.Source.Repository == s.source.Repository {
		req.Since = s.running.Source.Commit
	}
	snapshot, err := s.fetch(ctx, req)
	if err != nil {
		return release.Tree{}, err
	}
	if s.excludesAuthors && snapshot.History.MoreAuthors {
		return release.Tree{}, source.TooManyCommits()
	}
	s.source.Commit, s.history = snapshot.Commit, snapshot.History
	s.authorsUnread = snapshot.History.MoreAuthors
	return snapshot.Tree, nil
}

func covers(row db.ListSnapshotsRow, roots []string) bool {
	return !slices.ContainsFunc(roots, func(root string) bool { return !release.Within(root, row.Roots) })
}

// gatherAction reads another repository at its pinned commit, unless a snapshot of the app has those files.
func (s *sourcing) gatherAction(ctx context.Context, pin action.Pin, roots []string) (release.Tree, error) {
	at := release.ActionRoot(pin.ID())
	inRelease := make([]string, len(roots))
	for i, root := range roots {
		inRelease[i] = path.Join(at, root)
	}
	for _, row := range s.stored {
		if covers(row, inRelease) {
			tree, err := s.store.Release(ctx, row.Release)
			if tree = tree.Sub(at); err == nil {
				tree.Release, err = tree.Narrow(roots...)
			}
			return tree, err
		}
	}
	if pin.URL != "" {
		return s.gatherArchive(ctx, pin, roots)
	}
	if source.IsLocal(pin.Git) && !source.IsLocal(s.source.Repository) {
		return release.Tree{}, fault.New(fault.InvalidApp,
			"the action's repository %s is a folder on this server, which a remote repository may not name", pin.Git)
	}
	snapshot, err := s.fetch(ctx, source.Request{Repository: pin.Git, Ref: pin.Commit, Roots: roots, Borrows: true})
	if err != nil {
		f := fault.From(err)
		return release.Tree{}, &fault.Error{
			Cause: f.Cause, Message: "the action from " + pin.Git + ": " + f.Message, Hint: f.Hint,
		}
	}
	return snapshot.Tree, nil
}
