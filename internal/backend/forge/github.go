package forge

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/go-github/v93/github"
)

type gitHub struct {
	client      *github.Client
	owner, repo string
	app         string
	// user is the ID of the token's account, once that has been asked.
	user int64
}

func newGitHub(site Site, login Login, web *http.Client) (api, error) {
	client, err := github.NewClient(
		github.WithHTTPClient(web), github.WithAuthToken(login.Token), github.WithUserAgent(userAgent),
		github.WithURLs(new(site.API.String()+"/"), nil), github.WithDisableRateLimitCheck(),
	)
	owner, repo, _ := strings.Cut(site.Repository, "/")
	return &gitHub{client: client, owner: owner, repo: repo, app: login.App}, err
}

func (g *gitHub) setStatus(ctx context.Context, commit string, s Status) error {
	_, _, err := g.client.Repositories.CreateStatus(ctx, g.owner, g.repo, commit, github.RepoStatus{
		Context: &s.Name, State: new(s.State.word()), Description: &s.Description, TargetURL: &s.Link,
	})
	if says(err, http.StatusUnprocessableEntity, "No commit found") {
		return ErrNoCommit
	}
	return err
}

func fromGitHub(pull *github.PullRequest) PullRequest {
	// A fork that was deleted leaves no repository.
	from, to := pull.GetHead().GetRepo().GetID(), pull.GetBase().GetRepo().GetID()
	return PullRequest{
		Number: int64(pull.GetNumber()), Head: pull.GetHead().GetSHA(), Base: pull.GetBase().GetRef(),
		Open: pull.GetState() == "open", FromFork: from == 0 || from != to,
	}
}

func (g *gitHub) pullRequest(ctx context.Context, number int64) (PullRequest, error) {
	pull, _, err := g.client.PullRequests.Get(ctx, g.owner, g.repo, int(number))
	return fromGitHub(pull), err
}

func (g *gitHub) openPullRequests(ctx context.Context, page int) (pulls []PullRequest, next int, err error) {
	listed, res, err := g.client.PullRequests.List(ctx, g.owner, g.repo, &github.PullRequestListOptions{
		State: "open", Sort: "updated", Direction: "desc", ListOptions: github.ListOptions{Page: page, PerPage: perPage},
	})
	if err != nil {
		return nil, 0, err
	}
	for _, pull := range listed {
		pulls = append(pulls, fromGitHub(pull))
	}
	return pulls, res.NextPage, nil
}

func (g *gitHub) changedPaths(ctx context.Context, number int64, page int) (paths []string, next int, err error) {
	options := &github.ListOptions{Page: page, PerPage: perPage}
	files, res, err := g.client.PullRequests.ListFiles(ctx, g.owner, g.repo, int(number), options)
	if err != nil {
		return nil, 0, err
	}
	for _, f := range files {
		paths = withFormer(paths, f.GetFilename(), f.GetPreviousFilename())
	}
	return paths, res.NextPage, nil
}

func (g *gitHub) comments(ctx context.Context, number int64, page int) (comments []comment, next int, err error) {
	// An app's token may not ask who it is.
	if g.app == "" && g.user == 0 {
		user, _, err := g.client.Users.Get(ctx, "")
		if err != nil {
			return nil, 0, err
		}
		g.user = user.GetID()
	}
	listed, res, err := g.client.Issues.ListComments(ctx, g.owner, g.repo, int(number), &github.IssueListCommentsOptions{
		ListOptions: github.ListOptions{Page: page, PerPage: perPage},
	})
	if err != nil {
		return nil, 0, err
	}
	for _, c := range listed {
		comments = append(comments, comment{id: c.GetID(), body: c.GetBody(), ours: g.wrote(c)})
	}
	return comments, res.NextPage, nil
}

func (g *gitHub) wrote(c *github.IssueComment) bool {
	if g.app == "" {
		return c.GetUser().GetID() == g.user
	}
	// A person can comment by way of the app too.
	via := c.GetPerformedViaGithubApp()
	return c.GetUser().GetType() == "Bot" && (strconv.FormatInt(via.GetID(), 10) == g.app || via.GetClientID() == g.app)
}

func (g *gitHub) createComment(ctx context.Context, number int64, body string) error {
	_, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.repo, int(number), github.IssueCommentRequest{Body: body})
	return err
}

func (g *gitHub) editComment(ctx context.Context, _, id int64, body string) error {
	_, _, err := g.client.Issues.UpdateComment(ctx, g.owner, g.repo, id, github.IssueCommentRequest{Body: body})
	return err
}

func (g *gitHub) deleteComment(ctx context.Context, _, id int64) error {
	_, err := g.client.Issues.DeleteComment(ctx, g.owner, g.repo, id)
	return err
}
