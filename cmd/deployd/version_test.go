package main

import (
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// versioned is a shop that notes each version that it is given, and fails on the version "bad".
const versioned = `
vars: {word: one}
tasks:
  - command: {run: 'test ${{ app.version }} != bad && echo ${{ app.version }} ${{ vars.word }} >> ran'}
stop:
  - command: {run: 'echo stopped ${{ app.version }} >> ran'}
`

// serveBuilds answers each path with its last part, and returns the host and port.
func serveBuilds(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = w.Write([]byte(path.Base(req.URL.Path)))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func checksum(build string) string { return digest.Of([]byte(build)).Hex() }

func shown(p rig.Proposal) string { return p.Version + " (" + p.Commit[:10] + ")" }

func TestAnAppThatReadsItsVersionKeepsTheDeployedOne(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Read the version", testkit.Files{"shop/deploy.yaml": versioned})
	r.Ctl("author", "prepare", "shop").Exits(2, "deploy.yaml:4", "app.version is not set: give it with --version")
	r.Ctl("author", "prepare", "shop", "--version", "1.0; reboot").Exits(2, "is not a valid version")
	r.Ctl("author", "prepare", "shop", "--version", "1.0", "--var", "APP_VERSION=2").
		Exits(2, `the version is 1.0, and the var APP_VERSION is "2"`)

	folder := filepath.Join(r.Repo.Dir, "shop")
	r.Ctl("author", "validate", folder).Exits(2, "give it with --version")
	r.Ctl("author", "validate", folder, "--version", "1.0").OK("is valid")

	first := r.Deploy("shop", "--version", "1.0")
	r.AwaitStatus("shop", "Running "+shown(first)+" on 1")
	r.Approve("reviewer", r.Prepare("shop", "--version", "bad"), "--wait").Exits(1, "rolled back")

	r.Repo.Commit("Change a file", testkit.Files{"shop/version": "v2"})
	tuned := r.Prepare("shop", "--var", "word=two")
	testkit.Contains(t, r.Reads(tuned), "Version 1.0 (carried from the last deploy)")
	r.Finish(tuned)

	second := r.Prepare("shop", "--version", "2.0+rc")
	testkit.Contains(t, r.Reads(second), "Version 2.0+rc (in place of 1.0)")
	r.Finish(second)
	back := r.Finish(r.Proposal("author", "rollback", "shop"))
	testkit.Equal(t, "the rollback's version", back.Version, "1.0")

	r.Finish(r.Proposal("author", "stop", "shop"))
	testkit.Equal(t, "the version after a stop", r.Deploy("shop").Version, "1.0")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]),
		"1.0 one\n1.0 one\n1.0 two\n2.0+rc two\n1.0 two\nstopped 1.0\n1.0 two\n")
}

func TestAProposalCannotPutBackTheVersionThatARolloutIsReplacing(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Read the version", testkit.Files{"shop/deploy.yaml": versioned})
	r.Deploy("shop", "--version", "1")
	latch := scenario.LatchShop(t, r, "echo ${{ app.version }}")
	second := r.Launch("shop", "--version", "2")
	r.AwaitOutput(second, "holding")
	meanwhile := r.Prepare("shop", "--var", "word=two")
	testkit.Equal(t, "the version that still runs", meanwhile.Version, "1")
	latch.Release()
	r.Wait(second).OK()
	r.Approve("reviewer", meanwhile, "--wait").Exits(3, "[stale_revision]", "the version was 1 and is now 2")
}

func TestALabelStaysOnlyWithItsFilesAndArtifacts(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Download a build", testkit.Files{"shop/deploy.yaml": `
vars: {build: a, word: one, sums: {a: "` + checksum("a") + `", b: "` + checksum("b") + `"}}
tasks:
  - download: {url: "http://` + serveBuilds(t) + `/${{ vars.build }}", sha256: "${{ vars.sums[vars.build] }}", path: app}
`})
	r.Deploy("shop", "--version", "1")
	relabelled := r.Deploy("shop", "--version", "2")
	testkit.Equal(t, "a new label reaches the node", relabelled.Runs(), "node-1 apply succeeded")
	r.AwaitStatus("shop", "Running "+shown(relabelled)+" on 1", "apply "+shown(relabelled)+" "+shown(relabelled))

	testkit.Contains(t, r.Reads(r.Prepare("shop")), "Version 2 (carried", "Nothing to do")
	testkit.Equal(t, "with another var", r.Deploy("shop", "--var", "word=two").Version, "2")
	testkit.Equal(t, "with the var APP_VERSION", r.Prepare("shop", "--var", "APP_VERSION=3").Version, "")
	testkit.Equal(t, "with another download", r.Prepare("shop", "--current", "--var", "build=b").Version, "")
	r.Repo.Commit("Change a file", testkit.Files{"shop/version": "v2"})
	other := r.Prepare("shop")
	testkit.Contains(t, r.Reads(other), "Version none (in place of 2)")
	r.Finish(other)
	r.AwaitStatus("shop", "Running "+other.Commit[:10]+" on 1")
	testkit.Equal(t, "after a rollback", r.Finish(r.Proposal("author", "rollback", "shop")).Version, "2")
}

func TestAnExportAloneTellsWhatShipped(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	host := serveBuilds(t)
	r.Encrypt("shop/token.age", "hunter2-secret")
	r.Repo.Commit("Download builds", testkit.Files{
		"shop/deploy.yaml": `
vars: {sums: {node-1: "` + checksum("node-1") + `", node-2: "` + checksum("node-2") + `"}}
secrets: {token: {age: token.age}}
tasks:
  - download:
      url: "http://ci:${{ secrets.token }}@` + host + `/${{ app.version }}/${{ node.name }}?key=sesame"
      sha256: ${{ vars.sums[node.name] }}
      path: app
  - {uses: ./tool, with: {name: helper}}
`,
		"shop/tool/action.yaml": `
inputs: {name: {type: string}}
tasks:
  - download: {url: "http://ci:sesame@` + host + `/${{ inputs.name }}", sha256: "` + checksum("helper") + `", path: tool.bin}
`})
	p := r.Deploy("shop", "--version", "1.4.2")
	var artifacts []string
	for _, name := range []string{"1.4.2/node-1", "1.4.2/node-2", "helper"} {
		artifacts = append(artifacts, "download http://"+host+"/"+name+" sha256:"+checksum(path.Base(name)))
	}
	testkit.Contains(t, r.Reads(p), "Artifacts "+strings.Join(artifacts, " "))

	r.Ctl("author", "prepare", "shop", "--version", "1.5").Exits(2, "download:app has a new address", "nodes would keep that build")
	r.Prepare("shop", "--version", "1.5", "--var", "same="+checksum("node-1")+","+checksum("node-2"))

	file := filepath.Join(r.Dir, "export")
	r.Ctl("admin", "audit", "export", file).OK()
	export := testkit.Read(file)
	testkit.Contains(t, export, `"version":"1.4.2"`,
		`{"kind":"download","name":"http://`+host+`/1.4.2/node-2","digest":"sha256:`+checksum("node-2")+`"}`)
	for _, credential := range []string{"hunter2", "sesame", "ci:"} {
		testkit.Equal(t, "the export has "+credential, strings.Contains(export, credential), false)
	}
	r.Ctl("admin", "audit", "verify").OK()

	r.Ctl("admin", "audit", "explain", p.ID).OK("1.4.2", checksum("node-1"), "proposed to apply version "+shown(p))
	r.Ctl("admin", "audit", "report", "-o", "csv").OK(",message,version,artifacts,train_id\n", ",1.4.2,"+strings.Join(artifacts, "; "))
	r.Ctl("admin", "audit", "list", "--version", "1.4.2", "-o", "csv").OK("run.succeeded", ",1.4.2,download ")
	testkit.Equal(t, "the receipts of another version",
		strings.Count(r.Ctl("admin", "audit", "list", "--version", "1.4", "-o", "csv").OK(), "\n"), 1)
	for _, command := range []string{"history", "proposals --state dispatched", "status", "audit report", "audit at node-1 now"} {
		r.Ctl("admin", strings.Fields(command)...).OK(shown(p))
	}
	console := scenario.VisitAs(t, r, "reviewer")
	console.Get("/proposals/"+p.ID).Is(t, http.StatusOK, "<strong>1.4.2</strong>", host+"/helper", checksum("helper"))
	for _, page := range []string{"/proposals", "/projects", "/projects/shop", "/audit?version=1.4.2"} {
		console.Get(page).Is(t, http.StatusOK, shown(p))
	}
	testkit.Equal(t, "the views", r.Query(`SELECT c.version || ' ' || jsonb_array_length(artifacts) || ' ' || min(runs.version)
		FROM audit.changes c JOIN audit.runs USING (proposal) GROUP BY c.version, artifacts`), "1.4.2 3 1.4.2")
}

func TestAVersionCannotChooseASecret(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Encrypt("shop/a.age", "first-secret")
	r.Encrypt("shop/b.age", "second-secret")
	const secrets = "secrets: {a: {age: a.age}, b: {age: b.age}}\n"
	for tasks, want := range map[string]string{
		`[{file: {path: out, content: "${{ secrets[app.version] }}"}}]`:                "what ${{ secrets[app.version] }} reads",
		`[{file: {path: out, content: "${{ secrets.b }}"}, when: app.version == "b"}]`: "whether the secret b is",
	} {
		r.Repo.Commit("Choose", testkit.Files{"shop/deploy.yaml": secrets + "tasks: " + tasks})
		r.Ctl("author", "prepare", "shop", "--version", "b").Exits(2, "--version cannot choose which secret is read", want)
	}
}

func TestAForgottenChecksumIsFoundInAQueryAndAfterAStop(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	url := "http://" + serveBuilds(t) + "/a?v=${{ app.version }}"
	r.Repo.Commit("Download a build", testkit.Files{
		"shop/deploy.yaml": `tasks: [{download: {url: "` + url + `", sha256: "${{ vars.sha256 }}", path: app}}]`,
	})
	r.Deploy("shop", "--version", "1", "--var", "sha256="+checksum("a"))
	r.Ctl("author", "prepare", "shop", "--version", "2").Exits(2, "nodes would keep that build")
	r.Finish(r.Proposal("author", "stop", "shop", "--forget"))
	r.Ctl("author", "prepare", "shop", "--version", "2").Exits(2, "nodes would keep that build")
	r.Prepare("shop", "--version", "2", "--var", "sha256="+checksum("b"))
}
