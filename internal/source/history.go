package source

import (
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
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

func (r *repository) history(head *object.Commit, since, dir string) History {
	var h History
	most, running := maxFirstListed, map[plumbing.Hash]bool{}
	if since != "" {
		most = maxListed
		h.Relation, running = r.relate(head, plumbing.NewHash(since))
	}
	for commit, walked := head, 0; commit != nil && !running[commit.Hash]; walked++ {
		if len(h.Commits) == most || walked == maxWalked {
			h.More = true
			break
		}
		parent, _ := commit.Parent(0) // none at the root, or at the edge of a shallow repository
		if treeAt(commit, dir) != treeAt(parent, dir) {
			h.Commits = append(h.Commits, Commit{
				ID: commit.Hash.String(), Subject: subject(commit), Time: commit.Committer.When.UTC(),
				Author: text.Storable(commit.Author.Name+" <"+commit.Author.Email+">", 200),
			})
		}
		commit = parent
	}
	return h
}

// relate also returns commits that are already running, where a walk back from head can stop.
func (r *repository) relate(head *object.Commit, since plumbing.Hash) (Relation, map[plumbing.Hash]bool) {
	for commit, walked := head, 0; commit != nil && walked < maxWalked; walked++ {
		if commit.Hash == since {
			return Ahead, map[plumbing.Hash]bool{since: true}
		}
		commit, _ = commit.Parent(0)
	}
	running, _ := r.ancestors(since)
	reached, whole := r.ancestors(head.Hash)
	switch {
	case reached[since]:
		return Ahead, running
	case running[head.Hash]:
		return Behind, running
	case !whole:
		return "", running
	}
	return Diverged, running
}

// ancestors returns the commits and their nearest ancestors, and whether those are all of them.
func (r *repository) ancestors(queue ...plumbing.Hash) (map[plumbing.Hash]bool, bool) {
	seen := map[plumbing.Hash]bool{}
	for ; len(queue) > 0 && len(seen) < maxWalked; queue = queue[1:] {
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

// treeAt returns the id of what is at a path in a commit, or zero.
func treeAt(commit *object.Commit, path string) plumbing.Hash {
	if commit == nil {
		return plumbing.ZeroHash
	}
	if path == "." {
		return commit.TreeHash
	}
	if tree, err := commit.Tree(); err == nil {
		if entry, err := tree.FindEntry(path); err == nil {
			return entry.Hash
		}
	}
	return plumbing.ZeroHash
}
