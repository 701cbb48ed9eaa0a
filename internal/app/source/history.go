package source

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	maxListed = 50
	// maxFirstListed is for a first deploy, when all of history is new.
	maxFirstListed = 5
	maxAuthored    = 100_000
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
	// Authors are the addresses of all who wrote or committed what is new in the app, on whichever branch.
	Authors []string
	// MoreAuthors is set if there were too many commits to read, so that Authors may lack some.
	MoreAuthors bool
}

// TooManyCommits is the refusal for a caller that must know every author, and has got MoreAuthors.
func TooManyCommits() error {
	return fault.New(fault.InvalidArgument, "the policy excludes authors, and this change has more than 100,000 commits to find them in").
		WithHint("Deploy an earlier commit first, with --ref. Or an admin turns exclude_authors off for this change.")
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
		// The listed commits give a first deploy its authors, so that walk goes on while the app is there.
		seeksAuthors := since == "" && len(h.Commits) < most && walked >= maxWalked && !treeAt(commit, roots[0]).IsZero()
		h.MoreAuthors = seeksAuthors && walked == maxAuthored
		if len(h.Commits) == most || h.MoreAuthors || (walked >= maxWalked && !seeksAuthors) {
			h.More = true
			break
		}
		parent, _ := commit.Parent(0) // none at the root, or at the edge of a shallow repository
		if touches(commit, parent, roots) {
			h.Commits = append(h.Commits, Commit{
				ID: commit.Hash.String(), Subject: subject(commit), Time: commit.Committer.When.UTC(),
				Author: text.Storable(commit.Author.Name+" <"+commit.Author.Email+">", 200),
			})
		}
		commit = parent
	}
	if since == "" {
		for _, c := range h.Commits {
			commit, _ := r.peel(plumbing.NewHash(c.ID))
			var parent plumbing.Hash
			if commit.NumParents() > 0 {
				parent = commit.ParentHashes[0]
			}
			merged, gaveUp := r.authorsSince(commit.Hash, parent, roots, maxAuthored)
			h.Authors, h.MoreAuthors = slices.Concat(h.Authors, authorsOf(commit), merged), h.MoreAuthors || gaveUp
		}
	} else {
		h.Authors, h.MoreAuthors = r.authorsSince(head.Hash, plumbing.NewHash(since), roots, maxAuthored)
	}
	h.Authors = slices.Compact(slices.Sorted(slices.Values(h.Authors)))
	return h, nil
}

var coAuthor = regexp.MustCompile(`(?im)^co-authored-by:.*<([^<>\s]+)>\s*$`)

// forgeCommitters commit what someone does on a forge's own pages, and say nothing of who that was.
var forgeCommitters = []string{"noreply@github.com", "noreply@gitlab.com"}

func authorsOf(c *object.Commit) (addresses []string) {
	addresses = append(addresses, strings.ToLower(text.Storable(c.Author.Email, 200)))
	if committer := strings.ToLower(text.Storable(c.Committer.Email, 200)); !slices.Contains(forgeCommitters, committer) {
		addresses = append(addresses, committer)
	}
	for _, match := range coAuthor.FindAllStringSubmatch(c.Message, -1) {
		addresses = append(addresses, strings.ToLower(text.Storable(match[1], 200)))
	}
	return addresses
}

// authorsSince walks back from both commits, newest first as git does, until all that is left is shared.
// It gives up, and says so, past the limit of new commits.
// A merge has an author only if it makes the app differ from each of its parents.
func (r *repository) authorsSince(head, since plumbing.Hash, roots []string, limit int) (addresses []string, gaveUp bool) {
	old := map[plumbing.Hash]bool{}
	var queue, found []*object.Commit
	reach := func(hash plumbing.Hash, isOld bool) {
		if was, seen := old[hash]; seen && (was || !isOld) {
			return
		}
		old[hash] = isOld
		if commit, err := r.peel(hash); err == nil {
			at, _ := slices.BinarySearchFunc(queue, commit, func(a, b *object.Commit) int { return a.Committer.When.Compare(b.Committer.When) })
			queue = slices.Insert(queue, at, commit)
		}
	}
	reach(since, true)
	reach(head, false)
	for slices.ContainsFunc(queue, func(c *object.Commit) bool { return !old[c.Hash] }) {
		commit := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; !old[commit.Hash] {
			found = append(found, commit)
		}
		if gaveUp = len(found) > limit; gaveUp {
			break
		}
		for _, parent := range commit.ParentHashes {
			reach(parent, old[commit.Hash])
		}
	}
	for _, commit := range found {
		wrote := !old[commit.Hash]
		for i := 0; wrote && i < max(1, commit.NumParents()); i++ {
			parent, _ := commit.Parent(i)
			wrote = touches(commit, parent, roots)
		}
		if wrote {
			addresses = append(addresses, authorsOf(commit)...)
		}
	}
	return addresses, gaveUp
}

func touches(commit, parent *object.Commit, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return treeAt(commit, root) != treeAt(parent, root) })
}

// relate also returns commits that are already running, where a walk back from head can stop.
func (r *repository) relate(ctx context.Context, head *object.Commit, since plumbing.Hash) (Relation, map[plumbing.Hash]bool, error) {
	for commit, walked := head, 0; commit != nil && walked < maxWalked; walked++ {
		if commit.Hash == since {
			return Ahead, map[plumbing.Hash]bool{since: true}, nil
		}
		commit, _ = commit.Parent(0)
	}
	kept, err := r.reachable(ctx, since, isBranchOrTag)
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

// treeAt returns the id of what is at a path in a commit, or of the submodule that contains it, or zero.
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
