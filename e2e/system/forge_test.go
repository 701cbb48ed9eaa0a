//go:build system

package system

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestGiteaGetsCommentsAndStatusesByPollingAcrossAFailover(t *testing.T) {
	t.Parallel()
	g, r := newGitea(t), rig.New(t, rig.Options{ExternalEtcd: true})
	leader := r.Server
	r.Server = r.AddServer()
	r.AddNode()
	repo := g.newRepo("acme", "apps", r.Repo)
	first := repo.push("main", testkit.Files{"shop/deploy.yaml": scenario.Journalling, "shop/version": "v1"})
	token := repo.connect(r, "shop", "--path", "shop", "--all", "--poll", "1s")
	p := scenario.AwaitProposalOf(r, first)
	testkit.Equal(t, "the link", repo.awaitStatus(first, "shop", "pending").Link, leader.URL+"/proposals/"+p.ID)
	r.Ctl("admin", "user", "set", "reviewer", "--email", "reviewer@example.com").OK()
	r.Finish(p)
	repo.awaitStatus(first, "shop", "success")

	repo.push("blog", testkit.Files{"blog/post": "hello"})
	elsewhere := repo.openPullRequest("acme", "blog")
	head := repo.push("v2", testkit.Files{"shop/version": "v2"})
	number := repo.openPullRequest("acme", "v2")
	comment := repo.awaitComment(number, "shop", head[:10])
	testkit.Contains(t, comment, "shop/version")
	repo.connect(r, "prod", "--path", "shop", "--all")
	repo.awaitComment(number, "prod", head[:10])
	r.Prepare("prod")
	repo.awaitStatus(first, "prod", "pending")
	repo.awaitStatus(first, "shop", "success")
	repo.api("acme", http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), map[string]any{"body": comment}, nil)

	leader.Kill()
	r.Exec("DELETE FROM pull_requests") // as if the comment had never been recorded
	head = repo.push("v2", testkit.Files{"shop/more": "x"})
	testkit.Contains(t, repo.awaitComment(number, "shop", head[:10]), "shop/more")
	testkit.Equal(t, "someone else's copy", strings.Join(repo.comments(number, "acme"), "|"), comment)
	testkit.Equal(t, "comments on another app's", len(repo.comments(elsewhere, giteaBot)), 0)

	merged := repo.merge("v2")
	r.Ctl("reviewer", "reject", scenario.AwaitProposalOf(r, merged).ID, "-m", "no").OK()
	testkit.Equal(t, "the status", repo.awaitStatus(merged, "shop", "failure").Description, "The deploy was rejected")
	r.FindsNowhere(token, p)
}

func TestGiteaTellsOfPullRequestsAndThoseOfForksWaitForARequester(t *testing.T) {
	t.Parallel()
	g, r := newGitea(t), rig.New(t, rig.Options{Nodes: 1})
	repo := g.newRepo("acme", "apps", r.Repo)
	first := repo.push("main", testkit.Files{"shop/deploy.yaml": scenario.Journalling, "shop/version": "v1"})
	r.Project("shop", "--path", "shop", "--all")
	repo.addWebhook(r, "shop", "pull_request")
	repo.connect(r, "shop")

	repo.invite("stranger", "read")
	repo.api("stranger", http.MethodPost, "/forks", map[string]any{}, nil)
	fork := strings.Replace(repo.addressFor("stranger"), "/acme/", "/stranger/", 1)
	pushToFork := func(version string) string {
		commit := repo.commitOn("theirs", testkit.Files{"shop/version": version})
		repo.Git("push", "--quiet", fork, "theirs")
		return commit
	}
	head := pushToFork("v2")
	theirs := repo.openPullRequest("stranger", "stranger:theirs")
	// A reader can also open one with no fork.
	repo.commitOn("agit", testkit.Files{"shop/version": "v3"})
	repo.Git("push", "--quiet", repo.addressFor("stranger"), "agit:refs/for/main/agit")

	// The next poll is minutes away, so only the webhook can bring this about in time.
	own := repo.push("own", testkit.Files{"shop/version": "v4"})
	repo.awaitComment(repo.openPullRequest("acme", "own"), "shop", own[:10])
	testkit.Equal(t, "pull requests that were looked into", r.Query("SELECT count(*) FROM pull_requests"), "1")
	testkit.Equal(t, "proposals", r.Query("SELECT count(*) FROM proposals"), "0")

	r.Ctl("author", "plan", "shop", "--ref", fmt.Sprintf("refs/pull/%d/head", theirs), "--comment").OK()
	repo.awaitComment(theirs, "shop", head[:10])
	pushToFork("v5")
	repo.awaitComment(theirs, "shop", "out of date")

	// A commit that Gitea does not have keeps no other from its status.
	repo.commitOn("unpushed", testkit.Files{"shop/version": "v6"})
	r.Project("shop", "--forge-api", g.url, "--forge-repo", "acme/apps")
	r.Prepare("shop", "--ref", "unpushed")
	r.Server.AwaitLog("a commit that the forge does not have")
	r.Deploy("shop")
	repo.awaitStatus(first, "shop", "success")
}
