// Package forge posts commit statuses and pull-request comments to GitHub, GitLab and Gitea, through their Go clients.
package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/version"
)

// Kind is the product that a forge is.
type Kind string

// The kinds.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// State is how a commit status stands.
type State string

// The states. Only GitLab tells Running from Pending.
const (
	Pending State = "pending"
	Running State = "running"
	Success State = "success"
	Failure State = "failure"
)

// word is the state as GitHub and Gitea spell it.
func (s State) word() string {
	if s == Running {
		return string(Pending)
	}
	return string(s)
}

// Status takes the place of a commit's earlier one of the same name.
type Status struct {
	Name        string
	State       State
	Description string
	Link        string
}

// PullRequest is also GitLab's merge request.
type PullRequest struct {
	Number int64
	// Head is the id of its latest commit.
	Head string
	// Base is the branch that it would be merged into.
	Base string
	Open bool
	// FromFork is set unless its branch is known to be in the repository itself.
	FromFork bool
}

type comment struct {
	id   int64
	body string
	// ours is set if the token's own account wrote it.
	ours bool
}

// api is one product's calls on one repository. Lists take a page from 1, and return the next page or 0.
type api interface {
	setStatus(ctx context.Context, commit string, status Status) error
	pullRequest(ctx context.Context, number int64) (PullRequest, error)
	openPullRequests(ctx context.Context, page int) ([]PullRequest, int, error)
	changedPaths(ctx context.Context, number int64, page int) ([]string, int, error)
	comments(ctx context.Context, number int64, page int) ([]comment, int, error)
	createComment(ctx context.Context, number int64, body string) error
	editComment(ctx context.Context, number, id int64, body string) error
	deleteComment(ctx context.Context, number, id int64) error
}

const (
	perPage  = 100
	maxPages = 30
	// maxPullRequests are those that were changed last.
	maxPullRequests = 300
	// maxPaths is below the number at which any of the forges cuts its own list short.
	maxPaths = 900
)

var userAgent = "Countersign/" + version.Version

// ErrNoCommit means that the repository does not have the commit, so that trying again will not help.
var ErrNoCommit = errors.New("the forge does not have the commit")

// Client calls one repository, from one goroutine. Its errors are ErrNoCommit or an *Error.
type Client struct {
	api       api
	transport *transport
	host      string
}

// Login is how to sign in.
type Login struct {
	Token string
	// App is the ID or client ID of the GitHub App whose token it is, if any.
	App string
	// Authority has the PEM certificates of a private authority, if any.
	Authority string
}

// Open makes no call yet.
func Open(site Site, login Login) (*Client, error) {
	c := &Client{transport: newTransport(site.API, login.Authority), host: site.API.Host}
	web := &http.Client{Transport: c.transport, CheckRedirect: checkRedirect, Timeout: callTimeout}
	var err error
	switch site.Kind {
	case GitHub:
		c.api, err = newGitHub(site, login, web)
	case GitLab:
		c.api, err = newGitLab(site, login, web)
	case Gitea:
		c.api, err = newGitea(site, login, web)
	default:
		return nil, fmt.Errorf("there is no forge of the kind %q", site.Kind)
	}
	return c, c.word(err)
}

// Close ends the connections.
func (c *Client) Close() { c.transport.guarded.CloseIdleConnections() }

// SetStatus sets the status of a commit.
func (c *Client) SetStatus(ctx context.Context, commit string, status Status) error {
	return c.word(c.api.setStatus(ctx, commit, status))
}

// PullRequest returns one, whether or not it is open.
func (c *Client) PullRequest(ctx context.Context, number int64) (PullRequest, error) {
	pull, err := c.api.pullRequest(ctx, number)
	return pull, c.word(err)
}

// OpenPullRequests returns those that were changed last, latest first.
func (c *Client) OpenPullRequests(ctx context.Context) ([]PullRequest, error) {
	all, _, err := collect(maxPullRequests, func(page int) ([]PullRequest, int, error) {
		return c.api.openPullRequests(ctx, page)
	})
	// One that changes while the pages are read can be on two of them.
	seen := map[int64]bool{}
	return slices.DeleteFunc(all, func(pull PullRequest) bool {
		again := seen[pull.Number]
		seen[pull.Number] = true
		return again
	}), c.word(err)
}

// ChangedPaths returns the files that a pull request changes, with both names of one that it renames.
// It reports whether those are all.
func (c *Client) ChangedPaths(ctx context.Context, number int64) (paths []string, whole bool, err error) {
	paths, whole, err = collect(maxPaths, func(page int) ([]string, int, error) {
		return c.api.changedPaths(ctx, number, page)
	})
	return paths, whole, c.word(err)
}

// Comment is the one that a pull request is to have.
type Comment struct {
	// Marker is its first line, by which it is found again.
	Marker string
	Body   string
	// OnlyEdit leaves a pull request alone that has no such comment yet.
	OnlyEdit bool
}

// KeepComment leaves a pull request with one comment of ours that has the marker. It asks the forge which there are,
// so a call whose outcome was lost can be made again. What anyone else wrote is left as it is.
func (c *Client) KeepComment(ctx context.Context, number int64, want Comment) error {
	all, whole, err := collect(maxPages*perPage, func(page int) ([]comment, int, error) {
		return c.api.comments(ctx, number, page)
	})
	if err != nil {
		return c.word(err)
	}
	ours := slices.DeleteFunc(all, func(c comment) bool { return !c.ours || !strings.HasPrefix(c.body, want.Marker) })
	body := strings.TrimSpace(want.Marker + "\n" + want.Body)
	switch {
	case len(ours) == 0 && want.OnlyEdit:
		return nil
	case len(ours) == 0 && !whole:
		return &Error{host: c.host, why: "there are too many comments to find ours among them", answered: true}
	case len(ours) == 0:
		return c.word(c.api.createComment(ctx, number, body))
	}
	// A call that timed out, or one of a former leader, may have taken effect after all.
	for _, extra := range ours[1:] {
		if err := c.api.deleteComment(ctx, number, extra.id); err != nil {
			return c.word(err)
		}
	}
	if strings.TrimSpace(ours[0].body) == body {
		return nil
	}
	return c.word(c.api.editComment(ctx, number, ours[0].id, body))
}

// collect reads pages until it has atMost items, and reports whether it came to the end.
func collect[T any](atMost int, read func(page int) ([]T, int, error)) (all []T, whole bool, err error) {
	page := 1
	for range maxPages {
		var items []T
		if items, page, err = read(page); err != nil {
			return nil, false, err
		}
		if all = append(all, items...); page == 0 || len(all) >= atMost {
			break
		}
	}
	return all, page == 0, nil
}

// withFormer adds a file's path, and the one that it had if it is renamed.
func withFormer(paths []string, path, former string) []string {
	if former == "" || former == path {
		return append(paths, path)
	}
	return append(paths, path, former)
}
