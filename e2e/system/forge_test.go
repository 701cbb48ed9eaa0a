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
