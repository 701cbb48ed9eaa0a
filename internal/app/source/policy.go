package source

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Policy limits which commits a project may deploy. The zero value allows all.
type Policy struct {
	// Refs are patterns of full ref names. The commit must be reachable from a ref that matches one.
	Refs []string `json:"refs,omitempty"`
	// Signers contains SSH public keys, one to a line, and armored GPG keys. One of them must have signed the commit.
	Signers string `json:"signers,omitempty"`
}

// Digest tells one policy from another.
func (p Policy) Digest() digest.Digest {
	encoded, _ := json.Marshal(p)
	return digest.Of(encoded)
}

// CleanRefPatterns spells patterns in full. A short one means a branch, so that no tag can pass for it.
func CleanRefPatterns(patterns []string) ([]string, error) {
	clean := []string{}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || CheckRef(pattern) != nil {
			return nil, fault.New(fault.InvalidArgument, "%.80q is not a pattern of refs, such as main, release/* or refs/tags/v*", pattern)
		}
		if !strings.HasPrefix(pattern, "refs/") {
			pattern = "refs/heads/" + pattern
		}
		clean = append(clean, pattern)
	}
	return clean, nil
}

func (p Policy) check(ctx context.Context, r *repository, commit *object.Commit) error {
	if err := p.checkRefs(ctx, r, commit); err != nil || p.Signers == "" {
		return err
	}
	return checkSignature(p.Signers, commit)
}

func (p Policy) checkRefs(ctx context.Context, r *repository, commit *object.Commit) error {
	if len(p.Refs) == 0 {
		return nil
	}
	reachable, err := r.reachable(ctx, commit.Hash, func(name plumbing.ReferenceName) bool {
		return slices.ContainsFunc(p.Refs, func(pattern string) bool {
			matched, _ := path.Match(pattern, name.String())
			return matched
		})
	})
	if err != nil || reachable {
		return err
	}
	return fault.New(fault.RefNotAllowed, "commit %s is on none of the refs that the project allows: %s", text.ShortCommit(commit.Hash.String()), text.List(p.Refs)).
		WithHint("Merge it first.")
}

// reachable reports whether a commit is in the history of one of the chosen refs, as the remote has them now.
func (r *repository) reachable(ctx context.Context, commit plumbing.Hash, chosen func(plumbing.ReferenceName) bool) (bool, error) {
	var queue []plumbing.Hash
	var lacking []string
	for name, ref := range r.refs {
		if ref.Type() != plumbing.HashReference || !chosen(name) {
			continue
		}
		if queue = append(queue, ref.Hash()); !r.has(ref.Hash()) {
			lacking = append(lacking, name.String())
		}
	}
	if err := r.fetch(ctx, lacking...); err != nil {
		return false, err
	}
	seen, _ := r.ancestors(func(seen map[plumbing.Hash]bool) bool { return seen[commit] }, queue...)
	return seen[commit], nil
}
