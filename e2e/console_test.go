package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestABrowserSignsInReadsADiffApprovesAndWatchesTheRollout(t *testing.T) {
	r, provider := ssoShop(t, 2)
	provider.Add("approver", "web-team")
	r.Ctl("admin", "sso", "map", "web-team", "--role", "approver", "--project", "shop").OK()
	r.Ctl("admin", "user", "set", "author", "--email", "author@example.com").OK()
	r.Deploy("shop")
	latch := scenario.LatchShop(t, r, "")
	r.Repo.Commit("Release the second version", testkit.Files{"shop/version": "v2"})

	b := rig.NewBrowser(t)
	b.Open(r.Server.URL)
	b.Press("#sso")
	b.Type("#login", "approver")
	b.Press("#go")
	b.Await("#for-me", "Nothing needs your approval")
	b.Await(".me", "approver@example.com")

	p := r.Prepare("shop", "-m", "the second version")
	b.Await("#for-me", "the second version")
	b.Press("#row-" + p.ID)
	b.Await("main", "Release the second version", "shop/version", "- v1", "+ v2", "NEW hold", "node-1, node-2", p.Digest)
	b.Type("#message", "looks right")
	b.Press("#approve")

	b.Await("#map", "node-1 running", "node-2 queued")
	b.Await("#output", "holding")
	b.Eval("window.sameLoad = true")
	latch.Release()
	b.Await("#map", "node-1 succeeded", "node-2 running")
	latch.Release()
	b.Await("#stage", "succeeded")
	testkit.Equal(t, "it followed without a reload", b.Eval("window.sameLoad"), "true")
	testkit.Equal(t, "what ran", ran(r.Nodes[1]), "v1 one\nbegan\nended\n")
	r.Ctl("admin", "audit", "list", "--proposal", p.ID, "--kind", "proposal.voted").OK("approver@example.com", "looks right")
}

func TestAStalePagesApprovalIsRefusedWithTheReason(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	b := scenario.BrowseAs(t, r, "reviewer")
	// As on a phone that has slept, the page learns nothing more.
	openAsleep := func(p rig.Proposal) {
		b.Open(r.Server.URL + "/proposals/" + p.ID)
		b.Await("#stage", "pending")
		b.Eval(`Object.defineProperty(document, "hidden", {value: true})`)
	}
	p := r.Prepare("shop", "--var", "word=mine")
	openAsleep(p)
	rival := r.Deploy("shop", "--var", "word=rival")
	b.Await("#stage", "pending")
	b.Press("#approve")
	b.Await("[role=alert]", "stale_revision", rival.ID)
	b.Await("#stage", "stale")
	testkit.Equal(t, "a button to approve", b.Has("#approve"), false)

	p = r.Prepare("shop", "--var", "word=other")
	openAsleep(p)
	b.Eval(fmt.Sprintf(`document.querySelector("[name=digest]").value = %q`, rival.Digest))
	b.Press("#approve")
	b.Await("[role=alert]", "digest_mismatch")

	r.Repo.Commit("Move on", testkit.Files{"shop/version": "v2"})
	b.Press("#approve")
	b.Await("#map", "No node was changed", "It is stale", "shop/version")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 rival\n")
}

func TestTheConsoleSteersRejectsAndShowsEveryPageOnAPhone(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	const bait = `<img src=x onerror="document.title='run'">`
	latch := scenario.LatchShop(t, r, `echo '<script>document.title="run"</script>'`)
	r.Repo.Commit(bait+"\u202e"+strings.Repeat("long", 100), testkit.Files{"shop/" + bait: "</td>" + bait + strings.Repeat("wide", 100)})
	b := scenario.BrowseAs(t, r, "reviewer")
	b.Do(chromedp.EmulateViewport(375, 700))

	rejected := r.Prepare("shop", "-m", bait, "--ticket", "javascript:alert(1)")
	b.Open(r.Server.URL + "/proposals/" + rejected.ID)
	b.Await("main", "shop/"+bait, bait+`\u202e`, "</td>"+bait, "javascript:alert(1)")
	b.Press("#reject")
	b.Await("[role=alert]", "say why")
	b.Type("#message", "not this")
	b.Press("#reject")
	b.Await("#stage", "rejected")

	p := r.Launch("shop")
	b.Open(r.Server.URL + "/proposals/" + p.ID + "/rollout")
	b.Await("#output", "<script>", "holding")
	b.Press("#pause")
	b.Await("#stage", "paused")
	latch.Release()
	b.Await("#map", "node-1 succeeded", "node-2 queued")
	b.Press("#resume")
	b.Await("#map", "node-2 running")
	b.Type("#cancel", kb.Enter)
	b.Press("#really-cancel")
	b.Await("#stage", "canceled")

	for path, part := range map[string]string{
		"/": "Recent", "/proposals?state=rejected": bait, "/proposals/" + rejected.ID: "not this", "/proposals/" + p.ID + "/rollout": "Wave 2", "/projects": "apply canceled",
		"/projects/shop": "approved by reviewer", "/fleet": "node-2 idle", "/fleet?find=nothing": "No node matches", "/audit?kind=proposal.prepared": bait,
		"/audit?since=lately": "is not a time", "/proposals/p-none": "not_found", "/nowhere": "no such page",
	} {
		b.Open(r.Server.URL + path)
		b.Await("main", part)
		testkit.Equal(t, path+" scrolls sideways", b.Eval("document.documentElement.scrollWidth > innerWidth"), "false")
		testkit.Equal(t, path+" took text for markup", b.Has(`main img, main script, [href^=javascript]`), false)
		testkit.Equal(t, path+" loads from outside", b.Eval(`performance.getEntriesByType("resource").some(r => !r.name.startsWith(origin))`), "false")
	}
}
