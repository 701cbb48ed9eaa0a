package cli

import (
	"context"
	"regexp"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var pullRequestRef = regexp.MustCompile(`^(?:refs/)?(?:pull|merge-requests)/(\d{1,15})/head$`)

// pullRequestOf returns the number of the one whose comment is to show this plan.
func pullRequestOf(intent *deployv1.ReconcileIntent) (int64, error) {
	match := pullRequestRef.FindStringSubmatch(intent.GetRef())
	if match == nil {
		return 0, fault.New(fault.InvalidArgument, "--comment needs the ref of a pull request").
			WithHint("Give one such as --ref refs/pull/7/head, or on GitLab --ref refs/merge-requests/7/head.")
	}
	plain := &deployv1.ReconcileIntent{Org: intent.GetOrg(), Project: intent.GetProject(), Ref: intent.GetRef()}
	if !proto.Equal(intent, plain) {
		return 0, fault.New(fault.InvalidArgument,
			"a comment shows the plan with the project's own settings, so --comment goes with --ref alone")
	}
	return strconv.ParseInt(match[1], 10, 64)
}

// planAndComment asks for just the commit that it shows, in case the pull request has moved since. It asks first, so
// that a refusal does not come after pages of plan.
func (a *app) planAndComment(ctx context.Context, req *deployv1.PlanRequest) error {
	req.Intent.Org = a.org
	number, err := pullRequestOf(req.GetIntent())
	if err != nil {
		return err
	}
	res, err := a.api.Plans.Plan(ctx, req)
	if err != nil {
		return a.showPlan(req.GetIntent(), nil, err)
	}
	commit := res.GetPlan().GetCommit()
	_, err = a.api.Projects.RequestComment(ctx, &deployv1.RequestCommentRequest{
		Org: a.org, Project: req.GetIntent().GetProject(), PullRequest: number, Commit: commit,
	})
	if err != nil {
		return err
	}
	if err := a.showPlan(req.GetIntent(), res.GetPlan(), nil); err != nil {
		return err
	}
	a.progress.linef("The server will post the plan of %s on pull request %d.", text.ShortCommit(commit), number)
	return nil
}
