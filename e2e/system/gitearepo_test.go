//go:build system

package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// giteaBot is the account that posts comments and statuses.
const giteaBot = "countersign"

// giteaRepo is a repository in a real Gitea, with a working copy whose remote "origin" it is.
type giteaRepo struct {
	*gitea
	*testkit.Repo
	owner, name string
}

// newRepo makes a private one for a new user, which giteaBot may write to. It is empty until the first push.
func (g *gitea) newRepo(owner, name string, work *testkit.Repo) *giteaRepo {
	g.t.Helper()
	repo := &giteaRepo{gitea: g, Repo: work, owner: owner, name: name}
	g.addUser(owner)
	g.call(owner, http.MethodPost, "/user/repos", map[string]any{"name": name, "private": true, "default_branch": "main"}, nil)
	repo.invite(giteaBot, "write")
	work.Git("remote", "add", "origin", repo.addressFor(owner))
	return repo
}

// invite makes a new user, who may read or write.
func (repo *giteaRepo) invite(user, permission string) {
	repo.t.Helper()
	repo.addUser(user)
	repo.api(repo.owner, http.MethodPut, "/collaborators/"+user, map[string]any{"permission": permission}, nil)
}

func (repo *giteaRepo) api(user, method, path string, in, out any) {
	repo.t.Helper()
	repo.call(user, method, "/repos/"+repo.owner+"/"+repo.name+path, in, out)
}

func (repo *giteaRepo) address() string {
	return repo.url + "/" + repo.owner + "/" + repo.name + ".git"
}

func (repo *giteaRepo) addressFor(user string) string {
	return strings.Replace(repo.address(), "://", "://"+user+":"+giteaPassword+"@", 1)
}

// connect points a project at the repository, as its source and its forge, and returns the one token for both.
func (repo *giteaRepo) connect(r *rig.Rig, project string, flags ...string) string {
	r.T.Helper()
	token := repo.newToken(project)
	r.Project(project, slices.Concat([]string{"--repo", repo.address(), "--forge", "gitea"}, flags)...)
	r.Run(token, rig.Bin(r.T, "deployctl"), "credential", "set", project, "https").OK()
	return token
}

// newToken returns one of giteaBot's, with the scopes that the manual asks for.
func (repo *giteaRepo) newToken(name string) string {
	repo.t.Helper()
	var token struct{ SHA1 string }
	repo.call(giteaBot, http.MethodPost, "/users/"+giteaBot+"/tokens", map[string]any{
		"name": name, "scopes": []string{"write:repository", "write:issue", "read:user"},
	}, &token)
	return token.SHA1
}

// addWebhook has Gitea send a project these events, such as push and pull_request.
func (repo *giteaRepo) addWebhook(r *rig.Rig, project string, events ...string) {
	r.T.Helper()
	var ours struct{ URL, Secret string }
	testkit.Must(r.T, json.Unmarshal([]byte(r.Ctl("admin", "project", "webhook", project, "-o", "json").OK()), &ours))
	repo.api(repo.owner, http.MethodPost, "/hooks", map[string]any{
		"type": "gitea", "active": true, "events": events,
		"config": map[string]string{"url": ours.URL, "secret": ours.Secret, "content_type": "json"},
	}, nil)
}

// commitOn commits to a branch of the working copy, which starts from main if it is new.
func (repo *giteaRepo) commitOn(branch string, files testkit.Files) string {
	if branch == "main" {
		return repo.Commit("Change main", files)
	}
	if repo.Git("branch", "--list", branch) == "" {
		repo.Git("branch", branch)
	}
	repo.Git("checkout", "--quiet", branch)
	defer repo.Git("checkout", "--quiet", "main")
	return repo.Commit("Change "+branch, files)
}

// push commits to a branch, and returns the commit once Gitea knows of it.
func (repo *giteaRepo) push(branch string, files testkit.Files) string {
	repo.t.Helper()
	commit := repo.commitOn(branch, files)
	repo.Git("push", "--quiet", "origin", branch)
	// Gitea notes in the background that a repository is no longer empty.
	testkit.Eventually(repo.t, "Gitea has the push", func() bool {
		var found struct{ Empty bool }
		repo.api(repo.owner, http.MethodGet, "", nil, &found)
		return !found.Empty
	})
	return commit
}

// openPullRequest asks to merge a branch into main, and returns the number. A fork's branch is USER:BRANCH.
func (repo *giteaRepo) openPullRequest(user, branch string) int {
	repo.t.Helper()
	var opened struct{ Number int }
	repo.api(user, http.MethodPost, "/pulls", map[string]any{"title": branch, "head": branch, "base": "main"}, &opened)
	return opened.Number
}

// merge pushes a merge of the branch to main, and returns that commit.
func (repo *giteaRepo) merge(branch string) string {
	repo.Git("merge", "--quiet", "--no-ff", "--message", "Merge "+branch, branch)
	repo.Git("push", "--quiet", "origin", "main")
	return repo.Git("rev-parse", "HEAD")
}

// comments returns what a user has written on a pull request, oldest first.
func (repo *giteaRepo) comments(number int, user string) (bodies []string) {
	repo.t.Helper()
	var all []struct {
		Body string
		User struct{ Login string }
	}
	repo.api(repo.owner, http.MethodGet, fmt.Sprintf("/issues/%d/comments", number), nil, &all)
	for _, c := range all {
		if c.User.Login == user {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}

// awaitComment returns a project's comment once it has the text, and fails if there is more than one.
func (repo *giteaRepo) awaitComment(number int, project, text string) string {
	t := repo.t
	t.Helper()
	var its []string
	testkit.Eventually(t, "the comment of "+project+" has "+text, func() bool {
		its = slices.DeleteFunc(repo.comments(number, giteaBot), func(body string) bool {
			return !strings.Contains(body, "Plan for `"+project+"`")
		})
		return strings.Contains(strings.Join(its, "\n"), text)
	})
	testkit.Equal(t, "the comments of "+project, len(its), 1)
	return its[0]
}

// giteaStatus is the latest of its name on a commit.
type giteaStatus struct {
	Context, Status, Description string
	Link                         string `json:"target_url"`
}

// awaitStatus returns a project's status on a commit, once that is pending, success or failure as wanted.
func (repo *giteaRepo) awaitStatus(commit, project, state string) (found giteaStatus) {
	repo.t.Helper()
	testkit.Eventually(repo.t, "the status of "+project+" is "+state, func() bool {
		var combined struct{ Statuses []giteaStatus }
		repo.api(repo.owner, http.MethodGet, "/commits/"+commit+"/status", nil, &combined)
		return slices.ContainsFunc(combined.Statuses, func(s giteaStatus) bool {
			found = s
			return s.Context == "countersign/"+project && s.Status == state
		})
	})
	return found
}
