package main

import (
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
