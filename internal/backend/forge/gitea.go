package forge

import (
	"context"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
)

type gitea struct {
	client      *sdk.Client
	owner, repo string
	// user is the ID of the token's account, once that has been asked.
	user int64
}

func newGitea(site Site, login Login, web *http.Client) (api, error) {
	// Without a version, the client would ask for one at once.
	client, err := sdk.NewClient(strings.TrimSuffix(site.API.String(), apiPaths[Gitea]),
		sdk.SetHTTPClient(web), sdk.SetToken(login.Token), sdk.SetUserAgent(userAgent), sdk.SetGiteaVersion(""),
	)
	owner, repo, _ := strings.Cut(site.Repository, "/")
	return &gitea{client: client, owner: owner, repo: repo}, err
}

// within returns the client, whose calls take no context of their own.
func (g *gitea) within(ctx context.Context) *sdk.Client {
	g.client.SetContext(ctx)
	return g.client
}

func (g *gitea) setStatus(ctx context.Context, commit string, s Status) error {
	_, _, err := g.within(ctx).CreateStatus(g.owner, g.repo, commit, sdk.CreateStatusOption{
		Context: s.Name, State: sdk.StatusState(s.State.word()), Description: s.Description, TargetURL: s.Link,
	})
	// Gitea answers a commit that it lacks as it does a fault of its own.
	if statusOf(err) == http.StatusInternalServerError {
		if _, _, err := g.client.GetSingleCommit(g.owner, g.repo, commit); statusOf(err) == http.StatusNotFound {
			return ErrNoCommit
		}
	}
	return err
}

func fromGitea(pull *sdk.PullRequest) PullRequest {
	out := PullRequest{Number: pull.Index, Open: pull.State == sdk.StateOpen, FromFork: true}
	if pull.Head == nil || pull.Base == nil {
		return out
	}
	out.Base = pull.Base.Ref
	// Anyone who can read may open one by pushing to refs/for/. It is in the repository, and has no branch there.
	hasBranch := !strings.HasPrefix(pull.Head.Ref, "refs/pull/")
	out.Head, out.FromFork = pull.Head.Sha, !hasBranch || pull.Head.RepoID <= 0 || pull.Head.RepoID != pull.Base.RepoID
	return out
}

func (g *gitea) pullRequest(ctx context.Context, number int64) (PullRequest, error) {
	pull, _, err := g.within(ctx).GetPullRequest(g.owner, g.repo, number)
	if err != nil {
		return PullRequest{}, err
	}
	return fromGitea(pull), nil
}

func giteaPage(page int) sdk.ListOptions { return sdk.ListOptions{Page: page, PageSize: perPage} }

func (g *gitea) openPullRequests(ctx context.Context, page int) (pulls []PullRequest, next int, err error) {
	listed, res, err := g.within(ctx).ListRepoPullRequests(g.owner, g.repo, sdk.ListPullRequestsOptions{
		State: sdk.StateOpen, Sort: "recentupdate", ListOptions: giteaPage(page),
	})
	if err != nil {
		return nil, 0, err
	}
	for _, pull := range listed {
		// Gitea lists one that it cannot load as null.
		if pull != nil {
			pulls = append(pulls, fromGitea(pull))
		}
	}
	return pulls, res.NextPage, nil
}

func (g *gitea) changedPaths(ctx context.Context, number int64, page int) (paths []string, next int, err error) {
	options := sdk.ListPullRequestFilesOptions{ListOptions: giteaPage(page)}
	files, res, err := g.within(ctx).ListPullRequestFiles(g.owner, g.repo, number, options)
	if err != nil {
		return nil, 0, err
	}
	for _, f := range files {
		paths = withFormer(paths, f.Filename, f.PreviousFilename)
	}
	return paths, res.NextPage, nil
}

func (g *gitea) comments(ctx context.Context, number int64, page int) (comments []comment, next int, err error) {
	if g.user == 0 {
		user, _, err := g.within(ctx).GetMyUserInfo()
		if err != nil {
			return nil, 0, err
		}
		g.user = user.ID
	}
	options := sdk.ListIssueCommentOptions{ListOptions: giteaPage(page)}
	listed, res, err := g.within(ctx).ListIssueComments(g.owner, g.repo, number, options)
	if err != nil {
		return nil, 0, err
	}
	for _, c := range listed {
		comments = append(comments, comment{id: c.ID, body: c.Body, ours: c.Poster != nil && c.Poster.ID == g.user})
	}
	return comments, res.NextPage, nil
}

func (g *gitea) createComment(ctx context.Context, number int64, body string) error {
	_, _, err := g.within(ctx).CreateIssueComment(g.owner, g.repo, number, sdk.CreateIssueCommentOption{Body: body})
	return err
}

func (g *gitea) editComment(ctx context.Context, _, id int64, body string) error {
	_, _, err := g.within(ctx).EditIssueComment(g.owner, g.repo, id, sdk.EditIssueCommentOption{Body: body})
	return err
}

func (g *gitea) deleteComment(ctx context.Context, _, id int64) error {
	_, err := g.within(ctx).DeleteIssueComment(g.owner, g.repo, id)
	return err
}
