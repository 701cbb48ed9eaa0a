package publish

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// A round reads the files of, plans or posts to so many pull requests. The next takes up the rest.
	pullsPerRound = 10
	// A project that does not poll git asks its forge at one of these intervals.
	usualInterval, intervalWithWebhook = time.Minute, 5 * time.Minute
	// commentsRest keeps a flood of webhooks, which anyone who can comment can cause, from using up the rate limit.
	commentsRest = 3 * time.Second
	// A forge may tell of a new head before it has worked out the files, so "none of the app's" is checked once more.
	relistAfter = 30 * time.Second
)

// survey is what a round knows of all of a project's pull requests.
type survey struct {
	now time.Time
	// roots are the paths in the repository that the app is made from, sorted.
	roots []string
	// base is the deploy that a plan is compared with, if there is one.
	base id.Proposal
}

// pull is an open pull request, with what has been done about it.
type pull struct {
	forge.PullRequest
	row db.PullRequest
}

// step is what a pull request needs next.
type step int

const (
	nothing step = iota
	listFiles
	makePlan
	sayOutOfDate
	sayUntouched
	post
)

// The bases of the comments that are no plan begin with these.
const outOfDate, untouched = "out of date at ", "untouched"

// listing stands for all that decides whether it touches the app.
func (p pull) listing(s survey) string {
	return string(digest.Of(fmt.Appendf(nil, "%s %q %q", p.Head, p.Base, s.roots)))
}

// next returns the step, and the basis that the comment has after it.
func (p pull) next(s survey, settings int64) (step, string) {
	asked, row := p.row.AskedHead == p.Head, p.row
	isListed := row.ListedFor == p.listing(s) && (row.RelistAt == nil || row.RelistAt.After(s.now))
	due, basis := makePlan, fmt.Sprint(p.Head, " against ", s.base, " with ", settings, " on ask ", row.Asks)
	switch {
	case asked:
	case p.FromFork:
		due, basis = sayOutOfDate, outOfDate+p.Head
	case !isListed:
		return listFiles, row.Basis
	case !row.Touches:
		due, basis = sayUntouched, untouched
	}
	switch {
	case due != makePlan && row.Body == "":
		return nothing, row.Basis
	case basis != row.Basis:
		return due, basis
	case !row.Posted:
		return post, basis
	}
	return nothing, basis
}

// touches also counts a change of a submodule that a root is in.
func touches(paths, roots []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return release.Within(path, roots) }) ||
		slices.ContainsFunc(roots, func(root string) bool { return release.Within(root, paths) })
}

func interval(project db.Project) time.Duration {
	switch {
	case project.PollSeconds > 0:
		return time.Duration(project.PollSeconds) * time.Second
	case project.WebhookSecret != nil:
		return intervalWithWebhook
	}
	return usualInterval
}

// postComments asks the forge which pull requests are open, and brings the comments of some of them up to date.
func (r *round) postComments(ctx context.Context) (progress, error) {
	next := interval(r.project)
	made := progress{after: r.receipts, next: &next, rest: min(next, commentsRest)}
	pulls, err := r.openPulls(ctx)
	if err != nil {
		return made, err
	}
	s, err := r.survey(ctx)
	if err != nil {
		return made, err
	}
	left := pullsPerRound
	for _, p := range pulls {
		due, _ := p.next(s, r.duty.Settings)
		if due != nothing && left > 0 && !p.row.NotBefore.After(s.now) {
			left--
			if err := r.tendPull(ctx, &p, s); err != nil {
				return made, err
			}
			due, _ = p.next(s, r.duty.Settings)
		}
		if due != nothing {
			next = min(next, max(p.row.NotBefore.Sub(s.now), 0))
		}
		if due != nothing && p.row.Error != "" {
			made.trouble = fmt.Sprintf("pull request %d: %s", p.Number, p.row.Error)
		}
		if due == nothing && p.row.RelistAt != nil && p.row.RelistAt.After(s.now) {
			next = min(next, p.row.RelistAt.Sub(s.now))
		}
	}
	return made, nil
}

// openPulls puts those last that have failed, so that they cannot keep the others from their turn.
func (r *round) openPulls(ctx context.Context) ([]pull, error) {
	client, err := r.forge(ctx)
	if err != nil {
		return nil, err
	}
	open, err := client.OpenPullRequests(ctx)
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(p forge.PullRequest) bool { return !source.IsCommitID(p.Head) })
	numbers := make([]int64, len(open))
	for i, p := range open {
		numbers[i] = p.Number
	}
	rows, err := r.store.Read().ListPullRequests(ctx, r.project.ID, numbers)
	if err != nil {
		return nil, err
	}
	byNumber := map[int64]db.PullRequest{}
	for _, row := range rows {
		byNumber[row.Number] = row
	}
	pulls := make([]pull, len(open))
	for i, p := range open {
		pulls[i] = pull{p, byNumber[p.Number]}
	}
	slices.SortStableFunc(pulls, func(a, b pull) int { return int(a.row.Failures - b.row.Failures) })
	return pulls, r.store.Autocommit().ForgetClosedPullRequests(ctx, r.project.ID, numbers)
}

func (r *round) survey(ctx context.Context) (s survey, err error) {
	q := r.store.Read()
	if s.now, err = q.Now(ctx); err != nil {
		return s, err
	}
	roots, err := q.DeployedRoots(ctx, r.project.ID, r.project.Path)
	if err != nil {
		return s, err
	}
	base, err := q.LastSucceeded(ctx, r.project.ID)
	if err != nil && !store.IsMissing(err) {
		return s, err
	}
	roots = slices.DeleteFunc(append(roots, r.project.Path), func(root string) bool { return !release.IsOwn(root) })
	slices.Sort(roots)
	s.roots, s.base = slices.Compact(roots), base.ID
	return s, nil
}
