package e2e

import (
	"path"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestABrowserPreparesADeployReadsItsPlanAndProposesIt(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Git("branch", "release", r.Repo.Commit("Release the second version", testkit.Files{"shop/version": "v2"}))
	r.Repo.Commit("Go on", testkit.Files{"shop/version": "unreleased"})

	b := scenario.BrowseAs(t, r, "author")
	b.Open(r.Server.URL + "/projects/shop")
	b.Press("#to-prepare")
	b.Type("#ref", "release")
	b.Type("#version", "2.0.0")
	b.Type("#vars", "word=two  words "+kb.Enter+"other=1")
	b.Press("#show-plan")

	b.Await("main", "Release the second version", `word = "two words "`, `other = "1"`, "node-1")
	b.Await("#propose", "Propose to deploy 2.0.0")
	shown := b.Await("#digest")
	testkit.Equal(t, "the plan's address", b.Eval("location.href"), r.Server.URL+"/projects/shop/prepare")
	testkit.Equal(t, "the proposals so far", r.Query("SELECT count(*)::text FROM proposals"), "0")
	// Were Enter to send the form, the message would be missing from it.
	b.Type("#ticket", "OPS-7"+kb.Enter)
	b.Type("#message", "the second version")
	b.Press("#propose")

	b.Await("h1", "the second version")
	p := r.Show(rig.Proposal{ID: path.Base(b.Eval("location.pathname"))})
	testkit.Equal(t, "the digest", p.Digest, shown)
	r.Finish(p)
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v2 two  words \n")
}
