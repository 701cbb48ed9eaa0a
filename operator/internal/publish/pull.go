package publish

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-deploy/countersign/internal/api/planmd"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// plansPerHost leaves most of the server to the deploys that people wait for.
	plansPerHost = 2
	planTimeout  = 5 * time.Minute
)

// tendPull takes each step that a pull request needs, and saves it after each. A failure is noted with the pull
// request, which then waits by itself. The error is one that ends the round.
func (r *round) tendPull(ctx context.Context, p *pull, s survey) error {
	for due, basis := p.next(s, r.duty.Settings); due != nothing; due, basis = p.next(s, r.duty.Settings) {
		failure := r.take(ctx, due, p, s)
		if failure == nil {
			p.row.Basis, p.row.Failures, p.row.Error, p.row.NotBefore = basis, 0, "", s.now
		} else if ctx.Err() == nil {
			p.row.Error, p.row.NotBefore = r.word(failure), s.now.Add(backoff(p.row.Failures, failure))
			p.row.Failures++
		}
		err := r.asLeader(ctx, func(tx *store.Tx) error { return tx.SavePullRequest(ctx, r.rowOf(p)) })
		if err != nil && due == post {
			// The post may have come after a new leader's, who is then to post again.
			_ = lastWord(ctx, func(ctx context.Context) error {
				return r.store.Autocommit().DoubtComment(ctx, r.project.ID, p.Number)
			})
		}
		switch {
		case err != nil:
			return err
		case due != makePlan && stopsAll(failure):
			return failure
		case p.row.Failures > 0:
			return nil
		}
	}
	return nil
}

func (r *round) rowOf(p *pull) db.SavePullRequestParams {
	return db.SavePullRequestParams{
		ProjectID: r.project.ID, Number: p.Number,
		ListedFor: p.row.ListedFor, Touches: p.row.Touches, RelistAt: p.row.RelistAt,
		Body: p.row.Body, Basis: p.row.Basis, Posted: p.row.Posted,
		Failures: p.row.Failures, Error: p.row.Error, NotBefore: p.row.NotBefore,
	}
}

// take changes the pull request's row, and does not save it.
func (r *round) take(ctx context.Context, due step, p *pull, s survey) (err error) {
	var body string
	switch due {
	case listFiles:
		return r.listFiles(ctx, p, s)
	case post:
		return r.postComment(ctx, p)
	case sayOutOfDate:
		body = outOfDateNotice(r.project, p.PullRequest)
	case sayUntouched:
		body = notice(r.project, "This pull request no longer changes the app.")
	case makePlan:
		if body, err = r.plan(ctx, p.Head); err != nil {
			return err
		}
	}
	p.row.Body, p.row.Posted = body, false
	return nil
}

func (r *round) listFiles(ctx context.Context, p *pull, s survey) error {
	paths, whole, err := r.client.ChangedPaths(ctx, p.Number)
	if err != nil {
		return err
	}
	isFirst := p.row.ListedFor != p.listing(s)
	p.row.ListedFor, p.row.Touches, p.row.RelistAt = p.listing(s), !whole || touches(paths, s.roots), nil
	if isFirst && !p.row.Touches {
		p.row.RelistAt = new(s.now.Add(relistAfter))
	}
	return nil
}

func (r *round) postComment(ctx context.Context, p *pull) error {
	if err := r.asLeader(ctx, func(*store.Tx) error { return nil }); err != nil {
		return err
	}
	err := r.client.KeepComment(ctx, p.Number, forge.Comment{
		Marker: fmt.Sprintf("<!-- countersign plan of %s at %s -->", r.label(), r.store.Installation()),
		Body:   p.row.Body, OnlyEdit: p.row.Basis == untouched || strings.HasPrefix(p.row.Basis, outOfDate),
	})
	p.row.Posted = err == nil
	return err
}

// plan returns the comment for a commit. That may say that there is no plan. It fails if a later try may do better.
// It names the commit and not the pull request's ref, which a fork can move after a requester has asked.
func (r *round) plan(ctx context.Context, commit string) (string, error) {
	found, _ := r.planning.LoadOrStore(source.Host(r.project.Repository), semaphore.NewWeighted(plansPerHost))
	turn, _ := found.(*semaphore.Weighted)
	if err := turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer turn.Release(1)
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()

	intent := &deployv1.ReconcileIntent{Org: r.project.Org, Project: r.project.Name, Ref: commit}
	outcome := planmd.Outcome{Intent: intent, OfPullRequest: true}
	plan, err := r.cfg.Plan(ctx, r.project, intent)
	if err == nil {
		outcome.Plan = plan
		return planmd.Render(r.cfg.URL, outcome), nil
	}
	outcome.Failure = fault.From(err).Cause
	switch {
	case ctx.Err() != nil:
		return "", fault.New(fault.GitUnreachable, "its plan took more than %s", text.Duration(planTimeout))
	case outcome.Failure == fault.Internal:
		return "", err
	case mayPass(outcome.Failure):
		// The message could have a var's value in it, and goes to chats too.
		return "", fault.New(outcome.Failure, "it cannot be planned for now [%s]", outcome.Failure)
	}
	return planmd.Render(r.cfg.URL, outcome), nil
}

// mayPass also counts an unknown commit, since a forge's API can be ahead of its git.
func mayPass(reason fault.Reason) bool {
	class := reason.Class()
	return class == fault.ClassUnreachable || class == fault.ClassHeld || class == fault.ClassFailed ||
		reason == fault.UnknownRef
}

func notice(project db.Project, body string) string {
	return fmt.Sprintf("### Plan for `%s`\n\n%s\n", project.Name, body)
}

func outOfDateNotice(project db.Project, p forge.PullRequest) string {
	command := fmt.Sprintf("deployctl plan %s --ref %s --comment", project.Name, forge.Kind(project.ForgeKind).HeadRef(p.Number))
	if project.Org != id.Default {
		command += " --org " + project.Org
	}
	return notice(project, fmt.Sprintf(
		"**The plan is out of date:** the fork is now at `%s`. A requester gets a new one with:\n\n```\n%s\n```",
		text.ShortCommit(p.Head), command))
}
