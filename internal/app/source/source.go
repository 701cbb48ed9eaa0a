// Package source reads an app's files from git. The work is done by go-git in a
// child process, so that a hung remote or a huge object can be killed.
package source

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/countersign-deploy/countersign/internal/app/githubapp"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
	"github.com/countersign-deploy/countersign/internal/base/worker"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// The defaults of Git's limits.
const (
	DefaultTimeout   = 5 * time.Minute
	DefaultCacheSize = 10 << 30
	DefaultMemory    = worker.DefaultMemory
)

// Git fetches from repositories.
type Git struct {
	// Dir contains the clones, and files on their way to the database. It may be deleted.
	Dir string
	// AllowLocal lets a repository be a folder on this machine.
	AllowLocal bool
	// Timeout and Memory bound one git process, and CacheSize all clones together. Sizes are in bytes.
	Timeout           time.Duration
	Memory, CacheSize int64
	// Apps is needed if a request's credentials have a GitHub App.
	Apps *githubapp.Tokens
}

// Request names an app at a commit.
type Request struct {
	Repository  string
	Credentials credential.Set
	// Guard says which private hosts a submodule, or a repository that the app Borrows from, may be on.
	Guard netguard.Guard
	// Ref is any name for a commit. Empty means the default branch.
	Ref    string
	Policy Policy
	// Roots are the paths to read. The first is the app's folder, unless the app only Borrows from this repository. The others may be missing.
	Roots   []string
	Borrows bool
	// Imported are the paths of the project's imported files, as for release.WithoutLinksTo.
	Imported []string
	// History asks for the commits since Since, or for the latest few if that is empty.
	History bool
	Since   string
	// Preview is set for a plan.
	Preview *Preview
}

// Snapshot is what a request resolved to. Its files can be read until it is closed.
type Snapshot struct {
	release.Tree
	Commit  string
	History History
	// Previewed is set if the request has a Preview, and does not borrow.
	Previewed Previewed
	spool     spool
}

// Close deletes the snapshot's files.
func (s *Snapshot) Close() { _ = s.spool.file.Close() }

// job is what the child reads, and answer what it writes.
type (
	job struct {
		Request
		Cache cloneCache
		// Afresh deletes each clone before it is used.
		Afresh bool
		// Vouched takes the host of each repository and submodule for named.
		Vouched bool
	}
	answer struct {
		Commit string
		Files  []release.File
		// Offsets say where in the spool each file is.
		Offsets map[digest.Digest]int64
		History History
		// Hosts are those of the repositories that it opened, or tried to.
		Hosts []string
		// Submodules are those that it opened, or tried to.
		Submodules []Submodule
		Previewed  Previewed

		Fetched bool
	}
)

// Fetch resolves the request. If the repository cannot be reached, the error has the reason git_unreachable.
func (g Git) Fetch(ctx context.Context, req Request) (*Snapshot, error) {
	if err := g.CheckRepository(req.Repository); err != nil {
		return nil, err
	}
	spool, err := newSpool(g.Dir)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{spool: spool}
	a, err := g.runHealing(ctx, spool, g.jobFor(req))
	if err == nil {
		if s.Release, err = release.New(a.Files); err != nil {
			err = fault.New(fault.InvalidApp, "%v", err)
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Commit, s.History, s.spool.offsets = a.Commit, a.History, a.Offsets
	s.Copy, s.Previewed = s.spool.copy, a.Previewed
	return s, nil
}

// Hosts returns the hosts that a request reads from, with those of its submodules, as far as it gets.
// It calls them though nobody has named them, so it is only for a commit that the server has read before.
func (g Git) Hosts(ctx context.Context, req Request) ([]string, error) {
	j := g.jobFor(req)
	j.Vouched = true
	a, err := g.survey(ctx, j)
	return a.Hosts, err
}

// Submodules returns those that a request reads from.
func (g Git) Submodules(ctx context.Context, req Request) ([]Submodule, error) {
	a, err := g.survey(ctx, g.jobFor(req))
	return a.Submodules, err
}

// survey runs a job for what it tells, and keeps none of its files.
func (g Git) survey(ctx context.Context, j job) (answer, error) {
	if err := g.CheckRepository(j.Repository); err != nil {
		return answer{}, err
	}
	spool, err := newSpool(g.Dir)
	if err != nil {
		return answer{}, err
	}
	defer spool.file.Close()
	return g.runHealing(ctx, spool, j)
}

func (g Git) jobFor(req Request) job {
	return job{
		Request: req,
		Cache:   cloneCache{Dir: filepath.Join(g.Dir, "clones"), Size: cmp.Or(g.CacheSize, DefaultCacheSize)},
	}
}

// runHealing tries once more with a new token if an app's is refused. It takes a failure with no known cause for a damaged clone,
// and tries once more from nothing.
func (g Git) runHealing(ctx context.Context, to spool, j job) (answer, error) {
	stored := j.Credentials
	// Tokens are fetched here, so that the child never has a GitHub App's key.
	j.Credentials = g.Apps.Exchange(ctx, stored)
	a, err := g.runChild(ctx, to, j)
	if isRefused := fault.Is(err, fault.NoAccess) || fault.Is(err, fault.RepositoryNotFound); isRefused && g.Apps.Forget(stored) {
		j.Credentials = g.Apps.Exchange(ctx, stored)
		a, err = g.runChild(ctx, to, j)
	}
	if fault.Is(err, fault.Internal) && ctx.Err() == nil {
		j.Afresh = true
		a, err = g.runChild(ctx, to, j)
		if answered, isAnswer := errors.AsType[*fault.Error](err); isAnswer && answered.Cause == fault.Internal {
			err = fault.New(fault.GitUnreachable, "cannot read %s: %.300s", j.Repository, answered.Message).WithHint("Check the git server, then try again.")
		}
	}
	if a.Fetched || err != nil {
		_ = j.Cache.trim() // what is too much now goes after the next fetch
	}
	return a, err
}

func (g Git) runChild(ctx context.Context, to spool, j job) (answer, error) {
	timeout, memory := cmp.Or(g.Timeout, DefaultTimeout), cmp.Or(g.Memory, DefaultMemory)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	child, err := program.Start(childEnv(), to.file)
	if err != nil {
		return answer{}, err
	}
	defer child.Close()
	// The budget is needed because go-git reads commits and trees whole.
	a, err := visitGit.Call(limited, child, worker.Budget{Memory: memory}, j)
	over, isOver := errors.AsType[*worker.Exceeded](err)
	switch {
	case ctx.Err() != nil:
		return a, ctx.Err()
	case limited.Err() != nil:
		return a, fault.New(fault.GitUnreachable, "reading %s took more than %s", j.Repository, timeout).WithHint("Check the git server, then try again.")
	case isOver && over.Resource == worker.Memory:
		return a, fault.New(fault.InvalidApp, "reading %s takes more than %d MiB of memory: it contains a huge object", j.Repository, memory>>20).
			WithHint("Take the object out of its history, or raise deployd serve --git-memory-mib.")
	case isOver:
		return a, fault.New(fault.InvalidApp, "reading %s ran out of %s: it may contain a huge object", j.Repository, over.Resource).
			WithHint("Take the object out of its history, or give the server more memory.")
	}
	return a, err
}
