package source

import (
	"context"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Preview makes a request one for a plan. It then reads a commit that the policy refuses too, and uses clones that no
// other request does, so that no commit of a stranger's can be named, or make a name ambiguous, because of it.
type Preview struct {
	// Target is the ref that the commit would be merged into. Empty means the default branch.
	Target string
	// Confined treats the commit as one that is not Deployable, whatever it is.
	Confined bool
	// Submodules are the only ones that a commit which is not Deployable may have fetched.
	Submodules []Submodule
}

// Submodule is a repository at a path of the outermost one.
type Submodule struct{ Path, Repository string }

// Standing is whether a project may deploy a commit.
type Standing string

// The standings.
const (
	Deployable    Standing = "deployable"
	RefNotAllowed Standing = "ref_not_allowed"
	Unsigned      Standing = "unsigned"
	// Unmerged is a commit on no branch or tag, under a policy that allows any ref. Whoever can open a pull request
	// can make such a commit.
	Unmerged Standing = "unmerged"
)

// Previewed is what a request with a Preview finds out about a commit of the app's own repository.
type Previewed struct {
	Standing Standing
	// Touches is set if the files differ from those of the commit at which it parted from the target.
	Touches bool
	// Borrowed are the folders that are submodules, in the commit or in the request's Since.
	Borrowed []string
}

// cloneName keeps the clones of previews apart. No address has a line break.
func (w *visitor) cloneName(a address) string {
	if w.Preview != nil {
		return "preview\n" + a.text
	}
	return a.text
}

// judge applies the policy. Outside a preview, a refusal is an error.
func (w *visitor) judge(ctx context.Context, repo *repository, commit *object.Commit) (Standing, error) {
	err := w.Policy.check(ctx, repo, commit)
	switch {
	case w.Preview == nil || w.Borrows:
		return Deployable, err
	case fault.Is(err, fault.RefNotAllowed):
		return RefNotAllowed, nil
	case fault.Is(err, fault.UnsignedCommit):
		return Unsigned, nil
	case err != nil || len(w.Policy.Refs) > 0:
		return Deployable, err
	}
	// An admin chose the target, whatever sort of ref it is.
	if target, err := w.target(ctx, repo); err != nil || (target != nil && target.Hash == commit.Hash) {
		return Deployable, err
	}
	if merged, err := repo.reachable(ctx, commit.Hash, isBranchOrTag); err != nil || merged {
		return Deployable, err
	}
	return Unmerged, nil
}

func isBranchOrTag(name plumbing.ReferenceName) bool { return name.IsBranch() || name.IsTag() }

// target returns nil if the preview's target does not name one commit.
func (w *visitor) target(ctx context.Context, repo *repository) (*object.Commit, error) {
	commit, err := repo.resolve(ctx, w.Preview.Target)
	if fault.Is(err, fault.UnknownRef) || fault.Is(err, fault.AmbiguousRef) {
		return nil, nil
	}
	return commit, err
}

// mayOpen comes before anything is asked of a submodule's host.
func (w *visitor) mayOpen(sub Submodule) error {
	if w.Preview == nil || slices.Contains(w.Preview.Submodules, sub) {
		return nil
	}
	if w.Preview.Confined || w.standing != Deployable {
		return NotFetched(sub.Repository)
	}
	return nil
}

// NotFetched is the refusal of a repository that only a commit which is not Deployable names.
func NotFetched(repository string) *fault.Error {
	return fault.New(fault.NotFetched,
		"%s is not fetched for this commit, since the deployed revision does not use it there", repository).
		WithHint("Review the change and merge it. Then plan it, or prepare it.")
}

func (w *visitor) preview(
	ctx context.Context, repo *repository, commit *object.Commit, files []release.File,
) (Previewed, error) {
	target, err := w.target(ctx, repo)
	if err != nil {
		return Previewed{}, err
	}
	p := Previewed{Standing: w.standing, Touches: true, Borrowed: submodulePaths(commit)}
	if running, err := repo.peel(plumbing.NewHash(w.Since)); err == nil {
		p.Borrowed = append(p.Borrowed, submodulePaths(running)...)
	}
	if target == nil {
		return p, nil
	}
	// In a shallow repository there may be no telling where they parted.
	if parted, err := commit.MergeBase(target); err == nil && len(parted) > 0 {
		paths := Covered(w.Roots, files)
		p.Touches = slices.ContainsFunc(parted, func(base *object.Commit) bool { return touches(commit, base, paths) })
	}
	return p, nil
}

// Covered returns the roots in the app's own repository, and the files outside them that links lead to.
func Covered(roots []string, files []release.File) []string {
	paths := slices.Clone(roots)
	for _, f := range files {
		if !release.Within(f.Path, roots) {
			paths = append(paths, f.Path)
		}
	}
	return slices.DeleteFunc(paths, func(name string) bool { return !release.IsOwn(name) })
}

// submodulePaths returns none if .gitmodules cannot be read, as no submodule can be fetched then.
func submodulePaths(commit *object.Commit) (paths []string) {
	modules, err := readModules(commit)
	if err != nil {
		return nil
	}
	for _, sub := range modules.Submodules {
		paths = append(paths, path.Join(".", sub.Path))
	}
	return paths
}
