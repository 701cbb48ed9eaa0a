package source

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/countersign-deploy/countersign/internal/text"
)

const (
	maxListed = 50
	// maxFirstListed is for a first deploy, when all of history is new.
	maxFirstListed = 5
	maxWalked      = 10_000
)

// Relation is how a commit stands to the one that runs now.
type Relation string

// The relations. The empty one means that there is nothing to compare, or that it is too far back to tell.
const (
	Ahead     Relation = "ahead" // or the same
	Behind    Relation = "behind"
	Diverged  Relation = "diverged"  // the running commit is on another branch
	Rewritten Relation = "rewritten" // the running commit is on no branch any more
)

// History is how the app got from one commit to another.
type History struct {
	// Commits are those on the mainline that touch the app, newest first.
	Commits  []Commit
	More     bool
	Relation Relation
}

// Commit is what a review shows of one.
type Commit struct {
	ID, Author, Subject string
	Time                time.Time
}

func subject(c *object.Commit) string {
	line, _, _ := strings.Cut(strings.TrimSpace(c.Message), "\n")
	return text.Storable(strings.TrimSpace(line), 200)
}

func (r *repository) history(ctx context.Context, head *object.Commit, since string, roots []string) (h History, err error) {
	most, running := maxFirstListed, map[plumbing.Hash]bool{}
	if since != "" {
		most = maxListed
		if h.Relation, running, err = r.relate(ctx, head, plumbing.NewHash(since)); err != nil {
			return h, err
		}
	}
	for commit, walked := head, 0; commit != nil && !running[commit.Hash]; walked++ {
		if len(h.Commits) == most || walked == maxWalked {
			h.More = true
			break
		}
		parent, _ := commit.Parent(0) // none at the root, or at the edge of a shallow repository
		if slices.ContainsFunc(roots, func(root string) bool { return treeAt(commit, root) != treeAt(parent, root) }) {
			h.Commits = append(h.Commits, Commit{
				ID: commit.Hash.String(), Subject: subject(commit), Time: commit.Committer.When.UTC(),
				Author: text.Storable(commit.Author.Name+" <"+commit.Author.Email+">", 200),
			})
		}
		commit = parent
	}
	return h, nil
}

// relate also returns commits that are already running, where a walk back from head can stop.
func (r *repository) relate(ctx context.Context, head *object.Commit, since plumbing.Hash) (Relation, map[plumbing.Hash]bool, error) {
	for commit, walked := head, 0; commit != nil && walked < maxWalked; walked++ {
		if commit.Hash == since {
			return Ahead, map[plumbing.Hash]bool{since: true}, nil
		}
		commit, _ = commit.Parent(0)
	}
	kept, err := r.reachable(ctx, since, func(name plumbing.ReferenceName) bool { return name.IsBranch() || name.IsTag() })
	enough := func(seen map[plumbing.Hash]bool) bool { return len(seen) == maxWalked }
	running, _ := r.ancestors(enough, since)
	switch reached, whole := r.ancestors(enough, head.Hash); {
	case reached[since]:
		return Ahead, running, err
	case !kept:
		return Rewritten, running, err
	case running[head.Hash]:
		return Behind, running, err
	case !whole:
		return "", running, err
	}
	return Diverged, running, err
}

// ancestors returns the commits and their ancestors, nearest first until there are enough, and whether those are all.
func (r *repository) ancestors(enough func(map[plumbing.Hash]bool) bool, queue ...plumbing.Hash) (map[plumbing.Hash]bool, bool) {
	seen := map[plumbing.Hash]bool{}
	for ; len(queue) > 0 && !enough(seen); queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		if commit, err := r.peel(queue[0]); err == nil {
			seen[commit.Hash] = true
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return seen, len(queue) == 0
}

// treeAt returns the id of what is at a path in a commit, or of the submodule that holds it, or zero.
func treeAt(commit *object.Commit, name string) plumbing.Hash {
	if commit == nil {
		return plumbing.ZeroHash
	}
	if name == "." {
		return commit.TreeHash
	}
	tree, err := commit.Tree()
	for at := name; err == nil && at != "."; at = path.Dir(at) {
		if entry, err := tree.FindEntry(at); err == nil && (at == name || entry.Mode == filemode.Submodule) {
			return entry.Hash
		}
	}
	return plumbing.ZeroHash
}
