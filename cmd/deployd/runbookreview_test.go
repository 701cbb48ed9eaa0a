package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const reviewedRunbooks = `
vars: {bucket: one, key: a}
secrets: {a: {command: [echo, first]}, b: {command: [echo, second]}}
tasks: [{id: note, command: {run: echo ran >>ran}}]
runbooks:
  backup:
    description: Copies the <data>
    schedule: {cron: "15 3 29 2 *", zone: Europe/Berlin}
    inputs: {table: {choices: [all, orders], default: all}}
    tasks:
      - {id: dump, command: {run: "dump ${{ inputs.table }} ${{ vars.bucket }}"}}
      - {id: key, when: inputs.table == "all", command: {run: x, stdin: "${{ secrets[vars.key] }}"}}
  restore:
    needs_approval: true
    nodes: all
    tasks: [{id: load, command: {run: [load-everything], env: {MODE: fast}}}]
`

func TestApproversSeeRunbooksAndAJobCanBeSignedTwice(t *testing.T) {
	r := rig.New(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Add runbooks", testkit.Files{"shop/deploy.yaml": reviewedRunbooks})
	r.Project("shop", "--path", "shop")
	r.Trust(r.TrustFile("projects: [{match: '*', threshold: 1}]", "reviewer"))
	signed := func(flags ...string) rig.Proposal {
		p := r.Prepare("shop", flags...)
		r.Countersign("reviewer", p).OK()
		return r.Finish(p)
	}

	first := r.Prepare("shop")
	for _, shown := range []string{r.Reads(first), r.Ctl("reviewer", "sign", first.ID, "--key", r.Key("reviewer"), "--show").OK()} {
		testkit.Contains(t, strings.Join(strings.Fields(shown), " "), `+ backup runs with no new approval, on one node; scheduled at "15 3 29 2 *" in Europe/Berlin`,
			`table: one of all, orders; by default "all"`, "+ restore needs approvals each time, on all nodes",
			"What the runbook backup runs and writes", "${{ inputs.table }}", "env.MODE: fast")
	}
	scenario.VisitAs(t, r, "reviewer").Get("/proposals/"+first.ID).Is(t, http.StatusOK,
		"Copies the &lt;data&gt;", "needs approvals each time", "What the runbook restore runs and writes")
	r.Countersign("reviewer", first).OK()
	r.Finish(first)

	// A var changes one runbook, and no file or task of the app.
	shown := r.Reads(r.Prepare("shop", "--var", "bucket=two"))
	testkit.Contains(t, shown, "~ backup", "= restore", "What the runbook backup runs")
	testkit.Equal(t, "the text of the other is shown", strings.Contains(shown, "What the runbook restore"), false)
	r.Ctl("author", "prepare", "shop", "--var", "key=b").Exits(2, "--var cannot choose which secret is read")

	once, again := signed("--job"), signed("--job")
	testkit.Equal(t, "the two jobs share a digest", once.Digest == again.Digest, false)
	testkit.Equal(t, "what the jobs ran", testkit.Read(r.Nodes[0].StateDir, "apps/default/shop.job/shop/ran"), "ran\nran\n")
	testkit.Equal(t, "a job's review has runbooks", strings.Contains(r.Reads(again), "no new approval"), false)

	r.Repo.Commit("Dump on the primary", testkit.Files{
		"shop/deploy.yaml": reviewedRunbooks + "  dump: {tasks: [{when: has(node.labels.primary), command: {run: x}}]}\n",
	})
	r.Ctl("author", "prepare", "shop").OK("The runbook dump runs on any one node, and will fail on node-1")

	for want, runbook := range map[string]string{
		"would change deploy.yaml, which is a file of the release": "{tasks: [{file: {path: deploy.yaml, content: x}}]}",
		"is to run in the service db, and the app has no Compose":  "{tasks: [{command: {service: db, run: x}}]}",
		`the types do not fit: inputs.n is a number`:               `{inputs: {n: {default: 1}}, tasks: [{command: {run: '${{ inputs.n + "d" }}'}}]}`,
	} {
		r.Repo.Commit("Slip", testkit.Files{"shop/deploy.yaml": reviewedRunbooks + "  slip: " + runbook + "\n"})
		r.Ctl("author", "prepare", "shop").Exits(2, "deploy.yaml:17", want)
	}
}

const signedRunbooks = `
vars: {exit: 0}
tasks: [{file: {path: conf, content: x}}, {command: {run: "exit ${{ vars.exit }}"}}]
runbooks:
  long:
    tasks: [{command: {run: 'echo begun; until test -e end; do sleep 0.05; done'}}]
  token:
    inputs: {for: {choices: [vault]}}
    tasks: [{command: {run: 'test -s "$TOKEN"', id_token_files: {TOKEN: "${{ inputs.for }}"}}}]
  disarm:
    tasks: [{command: {run: "echo >TRUST"}}]
  twice:
    tasks:
      - {id: first, command: {run: echo first >>steps; echo begun}}
      - wait: {path: go-on}
      - {command: {run: echo second >>steps}, restart_on: first}
`

func TestANodeWithATrustFileRunsRunbooksThatItAllowsAndRemembersNone(t *testing.T) {
	r := rig.New(t, rig.Options{Nodes: 1})
	node := r.Nodes[0]
	r.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	r.Repo.Commit("Add runbooks", testkit.Files{
		"shop/deploy.yaml": strings.ReplaceAll(signedRunbooks, "TRUST", filepath.Join(node.StateDir, "trust.yaml")),
	})
	r.Project("shop", "--path", "shop")
	allow := func(what string) string {
		file := r.TrustFile("projects: [{match: '*', threshold: 1, allow: ["+what+"]}]", "reviewer")
		r.Trust(file)
		return file
	}
	run := func(args ...string) rig.Result {
		return r.Ctl("pager", append([]string{"run", "shop", "--wait"}, args...)...)
	}
	r.Deploy("shop")
	allow("runbooks")
	run("disarm").Exits(1, "is not signed, so no runbook runs from it")

	signed := r.Prepare("shop", "--rerun")
	r.Countersign("reviewer", signed, "--wait").OK()
	allow("restart")
	run("disarm").Exits(1, "does not allow runbooks")
	allow("runbooks")
	records := func() (all string) {
		for _, name := range []string{"accepted.json", "work/default/shop/installed", "work/default/shop/settled", "work/default/shop/ownership.json"} {
			content := testkit.Read(node.StateDir, name)
			testkit.Equal(t, name+" is there", content != "", true)
			all += content
		}
		return all
	}
	before := records()

	// What a person takes out of the trust file while a runbook runs stays out.
	long := r.Proposal("pager", "run", "shop", "long")
	r.AwaitOutput(long, "begun")
	allow("restart")
	testkit.Files{"apps/default/shop/shop/end": ""}.WriteTo(t, node.StateDir)
	r.Wait(long).OK()
	run("long").Exits(1, "does not allow runbooks")
	trustFile := allow("runbooks")

	token := r.Proposal("pager", "run", "shop", "token", "--input", "for=vault", "--wait")
	testkit.Contains(t, r.AwaitReceipt(token, "id_token.issued").GetSummary(), "for vault, in phase runbook")

	twice := r.Proposal("pager", "run", "shop", "twice")
	r.AwaitOutput(twice, "[first] changed")
	node.Stop()
	testkit.Files{"apps/default/shop/shop/go-on": ""}.WriteTo(t, node.StateDir)
	node.Start()
	r.Wait(twice).OK()
	testkit.Equal(t, "the steps, across the agent's restart", testkit.Read(node.StateDir, "apps/default/shop/shop/steps"), "first\nsecond\n")
	testkit.Equal(t, "the node's records are as the deploy left them", records() == before, true)

	// After a step back, the installed revision is older than the trust file may be.
	r.Countersign("reviewer", r.Prepare("shop", "--var", "exit=1"), "--wait").Exits(1, "rolled back on 1 node")
	run("disarm").OK("the trust file stays as it was")
	testkit.Equal(t, "the trust file", testkit.Read(node.StateDir, "trust.yaml"), trustFile)
}
