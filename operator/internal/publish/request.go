package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// RequestComment only records the request. The leader alone posts, so that two servers cannot each add a comment.
func (s *Service) RequestComment(
	ctx context.Context, req *deployv1.RequestCommentRequest,
) (*deployv1.RequestCommentResponse, error) {
	c, q, res := call.CallerOf(ctx), s.cfg.Store.Read(), new(deployv1.RequestCommentResponse)
	project, err := c.FindProject(ctx, q, policy.Requester, req.GetOrg(), req.GetProject())
	if err != nil {
		return nil, err
	}
	if _, err := lookup.ActiveProject(ctx, q, project.Org, project.Name); err != nil {
		return nil, err
	}
	number, commit := req.GetPullRequest(), req.GetCommit()
	if number <= 0 || !source.IsCommitID(commit) {
		return nil, fault.New(fault.InvalidArgument, "give the number of a pull request, and the whole id of its head commit")
	}
	if err := s.cfg.Requests.Allow(c.LimitKey()); err != nil {
		return nil, err
	}
	if err := s.checkHead(ctx, project, number, commit); err != nil {
		return nil, err
	}
	return res, call.Once(ctx, s.cfg.Store, req, res, func(tx *store.Tx) error {
		tx.Record(ledger.Receipt{
			Kind: ledger.CommentRequested, Actor: c.Actor(),
			Subject: ledger.Subject{Org: project.Org, Project: project.Name, Commit: commit},
			Summary: fmt.Sprintf("asked for the plan of %s on pull request %d", text.ShortCommit(commit), number),
		})
		if err := tx.ForgeDutySoon(ctx, project.ID, db.ForgeTopicComments); err != nil {
			return err
		}
		return tx.AskForComment(ctx, project.ID, number, commit)
	})
}

// checkHead refuses a request that would never lead to a comment.
func (s *Service) checkHead(ctx context.Context, project db.Project, number int64, commit string) error {
	conn := s.connect(project)
	defer conn.close()
	client, err := conn.forge(ctx)
	if err != nil {
		return err
	}
	pull, err := client.PullRequest(ctx, number)
	refusal, _ := errors.AsType[*forge.Error](err)
	switch {
	case refusal != nil && refusal.Status == http.StatusNotFound:
		return fault.New(fault.NotFound, "the forge has no pull request %d, or does not show it to the project's token", number)
	case refusal != nil && refusal.Wait == 0 && refusal.Status/100 == 4:
		conn.forgetRefusedToken(err)
		return fault.New(fault.NoAccess, "cannot read pull request %d from %v", number, err).
			WithHint("An admin stores another token with: deployctl credential set %s forge", project.Name)
	case err != nil:
		return fault.New(fault.GitUnreachable, "cannot read pull request %d from %v", number, err).WithHint("Try again later.")
	case !pull.Open:
		return fault.New(fault.Closed, "pull request %d is closed", number)
	case pull.Head != commit:
		return fault.New(fault.StaleRevision, "pull request %d is now at commit %s, and no longer at %s",
			number, text.ShortCommit(pull.Head), text.ShortCommit(commit)).WithHint("Read what was pushed, and then ask again.")
	}
	return nil
}
