package main

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAPromotionShipsOnlyTheDownloadsThatRanElsewhere(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	builds := "http://" + serveBuilds(t) + "/"
	r.Repo.Commit("Download a build", testkit.Files{"shop/deploy.yaml": `
vars:
  build: a
  word: one
  tools: false
  sums: {a: "` + checksum("a") + `", b: "` + checksum("b") + `", c: "` + checksum("c") + `"}
tasks:
  - {id: app, download: {url: "` + builds + `${{ vars.build }}", sha256: "${{ vars.sums[vars.build] }}", path: app}}
  - {id: tools, download: {url: "` + builds + `c", sha256: "${{ vars.sums.c }}", path: tools}, when: vars.tools}
  - command: {run: 'echo "$(cat app) ${{ vars.word }}" >> ran'}
`})
	r.Project("prod", "--path", "shop")
	scenario.SetPolicy(r, "prod", "promote: {from: shop}")
	promote := func(flags ...string) rig.Result {
		return r.Ctl("author", append([]string{"prepare", "prod", "--from", "shop"}, flags...)...)
	}
	r.Deploy("shop")
	r.Deploy("prod", "--from", "shop")
	promote("--version", "2").Exits(3, "[not_promoted]", "version 2 is not what runs in shop, which has no version")

	r.Deploy("shop", "--version", "2", "--var", "build=b", "--var", "word=staging")
	// The artifacts of the other project are worked out from its revision, as they must be for one from an older server.
	r.Exec("UPDATE proposals SET artifacts = '[]'")
	promote("--var", "build=c").Exits(3, "[not_promoted]",
		"the download "+builds+"c has not run in shop, where app has "+builds+"b")
	promote("--var", "tools=true").Exits(3, "the download "+builds+"c has not run in shop")
	swapped := `sums={"b": "` + checksum("c") + `"}`
	for _, layer := range [][]string{{"project", "set", "prod"}, {"pool", "set", "default"}, {"node", "set", "node-1"}} {
		r.Ctl("admin", append(layer, "--var", swapped, "--public")...).OK()
		promote().Exits(3, "the download "+builds+"b has not run in shop: it is", checksum("c")[:10], checksum("b")[:10])
		r.Ctl("admin", append(layer, "--unset", "sums")...).OK()
	}

	p := r.Deploy("prod", "--from", "shop")
	testkit.Equal(t, "the version", p.Version, "2")
	testkit.Contains(t, r.Reads(p), `"b" (taken along by the promotion)`)
	testkit.Equal(t, "what ran", testkit.Read(r.Nodes[0].AppDir("prod"), "shop/ran"), "a one\nb one\n")

	// What is current is no way around the policy.
	r.Ctl("author", "prepare", "prod", "--current", "--var", "build=c").Exits(3, "[not_promoted]")
	r.Ctl("author", "prepare", "prod", "--current", "--version", "3").Exits(3, "[not_promoted]")
	testkit.Equal(t, "the version of a tuning", r.Prepare("prod", "--current", "--var", "word=tuned").Version, "2")

	r.Deploy("shop", "--var", "tools=true")
	promote("--var", "tools=false").OK("These have an artifact in shop, and none here: tools.")
}

func TestAPromotionRefusesAChecksumThatOnlyNodesKnow(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	url := "http://" + serveBuilds(t) + "/a"
	r.Encrypt("shop/sum.age", checksum("a"))
	r.Repo.Commit("Download a build", testkit.Files{"shop/deploy.yaml": `
secrets: {sum: {age: sum.age}}
tasks: [{download: {url: "` + url + `", sha256: "${{ secrets.sum }}", path: app}}]
`})
	r.Project("prod", "--path", "shop")
	testkit.Contains(t, r.Reads(r.Deploy("shop")), "download "+url+" only a node knows its checksum")
	r.Ctl("author", "prepare", "prod", "--from", "shop").
		Exits(3, "[not_promoted]", "the download "+url+" cannot be told to be the same as in shop")
}

// byLabel is an app that downloads the build b on a node with the label gpu, and a on any other.
func byLabel(builds string) testkit.Files {
	return testkit.Files{"shop/deploy.yaml": `
vars: {sums: {a: "` + checksum("a") + `", b: "` + checksum("b") + `"}}
tasks:
  - {id: a, download: {url: "` + builds + `a", sha256: "${{ vars.sums.a }}", path: app}, when: "!has(node.labels.gpu)"}
  - {id: b, download: {url: "` + builds + `b", sha256: "${{ vars.sums.b }}", path: app}, when: has(node.labels.gpu)}
`}
}

func TestAPromotionGoesByWhatNodesReportedToHaveRun(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	builds := "http://" + serveBuilds(t) + "/"
	download := func(build, sum string) string {
		return `download: {url: "` + builds + build + `", sha256: "` + sum + `", path: app}`
	}
	a, b := download("a", checksum("a")), download("b", checksum("b"))
	r.Project("prod", "--path", "shop", "--node", "node-1")
	promote := func() rig.Result { return r.Ctl("author", "prepare", "prod", "--from", "shop") }
	const unreported = "no node of shop has reported that it ran the download "
	deploy := func(app string, flags ...string) {
		t.Helper()
		r.Repo.Commit("Download a build", testkit.Files{
			"shop/deploy.yaml": app, "shop/get/action.yaml": "tasks: [{" + download("a", checksum("other")) + "}]",
		})
		r.Deploy("shop", flags...)
	}

	deploy("before: [{id: first, " + b + "}]\ntasks: [{ignore_errors: true, " + a + "}]")
	promote().OK()
	// A deploy that has nothing to do has no runs of its own.
	r.Deploy("shop")
	promote().OK()

	deploy("tasks: [{ignore_errors: true, " + download("a", checksum("other")) + "}]")
	promote().Exits(3, "[not_promoted]", unreported+builds+"a")
	deploy("tasks: [{ignore_errors: true, uses: ./get}]")
	promote().Exits(3, unreported+builds+"a")

	deploy(`tasks: [{id: a, when: facts.kernel != "next", ` + a + `}, {id: b, when: facts.kernel == "next", ` + b + `}]`)
	promote().OK()
	r.Exec(`UPDATE nodes SET facts = facts || '{"kernel": "next"}'`)
	promote().Exits(3, unreported+builds+"b")

	// Only the second node of shop has the build that prod would get.
	r.Project("prod", "--var", "build=b")
	r.AddNode()
	r.Ctl("admin", "node", "set", "node-2", "--var", "build=b").OK()
	byVar := `vars: {build: a}
rollout: {max_failures: 1}
tasks:
  - {id: a, when: vars.build == "a", ` + a + `}
  - {id: b, when: vars.build == "b", ` + b + `}
`
	deploy(byVar, "--all")
	promote().OK()
	r.Exec("UPDATE runs SET dry_run = true WHERE node_id = (SELECT id FROM nodes WHERE name = 'node-2')")
	promote().Exits(3, unreported+builds+"b")
	r.Repo.Commit("Fail after the download", testkit.Files{
		"shop/deploy.yaml": byVar + `  - command: {run: 'test ${{ vars.build }} = a'}`,
	})
	r.Wait(r.Launch("shop"))
	promote().Exits(3, unreported+builds+"b")
}

func TestANodeFollowsAPromotionOnlyWithTheDownloadsThatWerePromoted(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	builds := "http://" + serveBuilds(t) + "/"
	r.Repo.Commit("Download a build", byLabel(builds))
	label := func(flags ...string) { r.Ctl("admin", append([]string{"node", "label"}, flags...)...).OK() }
	label("node-1", "tier=web")
	r.Project("prod", "--path", "shop", "--label", "tier=web", "--follow")
	r.Project("shop", "--label", "tier=web", "--follow")
	staged := r.Deploy("shop")
	promoted := r.Deploy("prod", "--from", "shop")

	label("node-2", "tier=web", "gpu=1")
	barred := "node-2 is not added, since the download " + builds + "b"
	testkit.Contains(t, r.AwaitReceipt(promoted, "proposal.held").GetSummary(), barred)
	testkit.Contains(t, r.Reads(promoted), barred)
	testkit.Contains(t, r.AwaitReceipt(staged, "rollout.started").GetSummary(),
		"the proposal does not list: "+builds+"b sha256:"+checksum("b"))

	// A node that is barred keeps no other out.
	r.AddNode()
	label("node-3", "tier=web")
	r.AwaitStatus("prod", promoted.Applied("node-3", "succeeded in sync"))
	testkit.Equal(t, "what the barred node has", testkit.Read(r.Nodes[1].AppDir("prod"), "shop/app"), "")
	testkit.Equal(t, "the receipts that say so", strings.Count(r.Story(promoted), "proposal.held"), 1)

	label("node-2", "--unset", "gpu")
	r.AwaitStatus("prod", promoted.Applied("node-2", "succeeded in sync"))
	testkit.Equal(t, "it is still said to be barred", strings.Contains(r.Reads(promoted), barred), false)
}

func TestAPromotionIsNotPreparedAgainWithOtherDownloads(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Download a build", byLabel("http://"+serveBuilds(t)+"/"))
	r.Project("prod", "--path", "shop")
	r.Deploy("shop")
	promotion := r.Prepare("prod", "--from", "shop")
	r.Exec("UPDATE proposals SET expires_at = now() WHERE state = 'pending'")
	r.Deploy("shop", "--var", "word=two")
	again(r, promotion).OK()

	r.Ctl("admin", "node", "label", "node-1", "gpu=1").OK()
	r.Deploy("shop")
	again(r, promotion).Exits(3, "shop no longer runs what was to be promoted")
	// The first release listed no artifacts.
	r.Exec("UPDATE proposals SET artifacts = '[]'")
	again(r, promotion).Exits(3, "shop no longer runs what was to be promoted")
}
