package forge

import (
	"context"
	"net/http"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"
)

type gitLab struct {
	client  *gitlab.Client
	project string
	// user is the ID of the token's account, once that has been asked.
	user int64
}

func newGitLab(site Site, login Login, web *http.Client) (api, error) {
	// The caller does the waiting, and a comment that is sent twice would be there twice.
	client, err := gitlab.NewClient(login.Token,
		gitlab.WithHTTPClient(web), gitlab.WithBaseURL(site.API.String()), gitlab.WithUserAgent(userAgent),
		gitlab.WithoutRetries(), gitlab.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)),
	)
	return &gitLab{client: client, project: site.Repository}, err
}

var gitLabStates = map[State]gitlab.BuildStateValue{
	Pending: gitlab.Pending, Running: gitlab.Running, Success: gitlab.Success, Failure: gitlab.Failed,
}

func (g *gitLab) setStatus(ctx context.Context, commit string, s Status) error {
	_, _, err := g.client.Commits.SetCommitStatus(g.project, commit, &gitlab.SetCommitStatusOptions{
		Name: &s.Name, State: gitLabStates[s.State], Description: &s.Description, TargetURL: &s.Link,
	}, gitlab.WithContext(ctx))
	switch {
	// GitLab takes no step from one unfinished state to the same or an earlier one. The status is then unfinished already.
	case says(err, http.StatusBadRequest, "Cannot transition status") && (s.State == Pending || s.State == Running):
		return nil
	// The second is for a commit that is on no branch.
	case says(err, http.StatusNotFound, "Commit Not Found"), says(err, http.StatusNotFound, "for commit Not Found"):
		return ErrNoCommit
	}
	return err
}

func fromGitLab(request *gitlab.BasicMergeRequest) PullRequest {
	return PullRequest{
		Number: request.IID, Head: request.SHA, Base: request.TargetBranch, Open: request.State == "opened",
		FromFork: request.SourceProjectID == 0 || request.SourceProjectID != request.TargetProjectID,
	}
}

func gitLabPage(page int) gitlab.ListOptions {
	return gitlab.ListOptions{Page: int64(page), PerPage: perPage}
}

func (g *gitLab) pullRequest(ctx context.Context, number int64) (PullRequest, error) {
	request, _, err := g.client.MergeRequests.GetMergeRequest(g.project, number, nil, gitlab.WithContext(ctx))
	if err != nil {
		return PullRequest{}, err
	}
	return fromGitLab(&request.BasicMergeRequest), nil
}

func (g *gitLab) openPullRequests(ctx context.Context, page int) (pulls []PullRequest, next int, err error) {
	listed, res, err := g.client.MergeRequests.ListProjectMergeRequests(g.project, &gitlab.ListProjectMergeRequestsOptions{
		State: new("opened"), OrderBy: new("updated_at"), Sort: new("desc"), ListOptions: gitLabPage(page),
	}, gitlab.WithContext(ctx))
	if err != nil {
		return nil, 0, err
	}
	for _, request := range listed {
		pulls = append(pulls, fromGitLab(request))
	}
	return pulls, int(res.NextPage), nil
}

func (g *gitLab) changedPaths(ctx context.Context, number int64, page int) (paths []string, next int, err error) {
	options := &gitlab.ListMergeRequestDiffsOptions{ListOptions: gitLabPage(page)}
	diffs, res, err := g.client.MergeRequests.ListMergeRequestDiffs(g.project, number, options, gitlab.WithContext(ctx))
	if err != nil {
		return nil, 0, err
	}
	for _, diff := range diffs {
		paths = withFormer(paths, diff.NewPath, diff.OldPath)
	}
	return paths, int(res.NextPage), nil
}

func (g *gitLab) comments(ctx context.Context, number int64, page int) (comments []comment, next int, err error) {
	if g.user == 0 {
		user, _, err := g.client.Users.CurrentUser(gitlab.WithContext(ctx))
		if err != nil {
			return nil, 0, err
		}
		g.user = user.ID
	}
	notes, res, err := g.client.Notes.ListMergeRequestNotes(g.project, number, &gitlab.ListMergeRequestNotesOptions{
		OrderBy: new("created_at"), Sort: new("asc"), ListOptions: gitLabPage(page),
	}, gitlab.WithContext(ctx))
	if err != nil {
		return nil, 0, err
	}
	for _, note := range notes {
		comments = append(comments, comment{id: note.ID, body: note.Body, ours: note.Author.ID == g.user})
	}
	return comments, int(res.NextPage), nil
}

func (g *gitLab) createComment(ctx context.Context, number int64, body string) error {
	options := &gitlab.CreateMergeRequestNoteOptions{Body: &body}
	_, _, err := g.client.Notes.CreateMergeRequestNote(g.project, number, options, gitlab.WithContext(ctx))
	return err
}

func (g *gitLab) editComment(ctx context.Context, number, id int64, body string) error {
	options := &gitlab.UpdateMergeRequestNoteOptions{Body: &body}
	_, _, err := g.client.Notes.UpdateMergeRequestNote(g.project, number, id, options, gitlab.WithContext(ctx))
	return err
}

func (g *gitLab) deleteComment(ctx context.Context, number, id int64) error {
	_, err := g.client.Notes.DeleteMergeRequestNote(g.project, number, id, gitlab.WithContext(ctx))
	return err
}
