//go:build system

package screenshots

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// app is well while its folder has the file "well". Its version 2.5.1 fails on node-5.
const app = `
rollout: {canary: 1, batch: 34%}
vars: {workers: 4, banner: "Welcome"}
tasks:
  - id: config
    file:
      path: app.conf
      content: |
        version = ${{ app.version }}
        workers = ${{ vars.workers }}
        banner = ${{ vars.banner }}
  - {id: ready, file: {path: well, content: ""}}
  - id: start
    when: app.version == "2.5.1" && node.name == "node-5"
    command: {run: "echo cannot bind port 8080; exit 1"}
  - {id: worker, service: {name: worker, state: running}, when: "false"}
health: [{path: well}]
stop: [{command: {run: [echo, stopped]}}]
runbooks:
  backup:
    description: Copy the database to cold storage
    schedule: {cron: "15 3 * * *", zone: Europe/Berlin}
    inputs:
      table: {choices: [all, orders], default: all}
    tasks:
      - command: {run: [echo, "${{ inputs.table }}"]}
`

func addApps(r *rig.Rig, names ...string) {
	for _, name := range names {
		r.Repo.Commit("Add "+name, testkit.Files{name + "/deploy.yaml": app})
	}
}

func allowAll(r *rig.Rig, user string) {
	for _, role := range []string{"on_call", "break-glass"} {
		r.Ctl("admin", "grant", "add", user, role).OK()
	}
}

func TestEmpty(t *testing.T) {
	r := rig.New(t, rig.Options{})
	allowAll(r, "reviewer")
	c := newCamera(t, r, "reviewer")
	c.shootSections()
	c.shoot("not-found", "/nowhere")
	c.shoot("cli", "/cli?challenge="+strings.Repeat("A", 43))
	c.shootAfter("cli-code", "#allow")
	addApps(r, "shop")
	r.Project("shop", "--path", "shop", "--all")
	c.shootProject("shop")
}

func TestOrdinary(t *testing.T) {
	r := rig.New(t, rig.Options{Nodes: 6, AgentEnv: []string{"NODE_AGENT_HEALTH_INTERVAL=1s", pathWithJournal(t)}})
	allowAll(r, "reviewer")
	c := newCamera(t, r, "reviewer")
	apps := []string{"shop", "checkout", "search", "mailer", "docs"}
	addApps(r, apps...)
	for i, env := range []string{"dev", "staging", "staging", "prod", "prod", "prod"} {
		r.Ctl("admin", "node", "label", r.Nodes[i].Name, "env="+env).OK()
	}
	for i, name := range apps {
		for _, env := range []string{"dev", "staging", "prod"} {
			r.Project(name+"-"+env, "--path", name, "--label", "env="+env)
			r.Deploy(name+"-"+env, "--version", fmt.Sprintf("%d.%d.0", 1+i%3, 4+i), "-m", "First release")
		}
	}

	r.Deploy("shop-dev", "--version", "1.5.0", "-m", "Gift cards")
	r.Deploy("shop-staging", "--from", "shop-dev", "-m", "Gift cards")
	failed := r.Launch("checkout-prod", "--version", "2.5.1", "-m", "Move to the new payment provider")
	r.Wait(failed).Exits(1)
	r.Deploy("mailer-dev", "--version", "1.8.0", "-m", "Retry bounced mail")
	rejected := r.Prepare("mailer-prod", "--version", "1.8.0", "-m", "Retry bounced mail")
	r.Ctl("reviewer2", "reject", rejected.ID, "-m", "It has not been on staging yet.").OK()
	testkit.Must(t, os.Remove(filepath.Join(r.Nodes[2].AppDir("search-staging"), "search", "well")))
	r.AwaitStatus("search-staging", "unhealthy")
	waiting := r.Prepare("shop-prod", "--from", "shop-staging", "--var", "workers=8", "-m", "Gift cards", "--ticket", "SHOP-412")
	train := r.Proposal("author", "prepare", "docs-dev@2.9.0", "docs-staging@2.9.0,mailer-staging@1.8.0", "-m", "The spring release")

	r.Project("blog", "--path", "docs", "--all")
	r.Ctl("admin", "project", "archive", "blog").OK()

	c.shootSections()
	c.shootProject("checkout-prod")
	c.shoot("project-archived", "/projects/blog")
	c.shoot("prepare-plan", "/projects/search-dev/prepare?action=plan&version=3.7.0")
	for _, node := range r.Nodes[3:] {
		giveUnit(t, node.StateDir, "search-prod")
	}
	c.Open(c.server + "/projects/search-prod/logs")
	c.shootAfter("logs-read", "#read")
	c.Open(c.server + "/projects/docs-dev/runbooks")
	c.Press("#run-backup")
	c.Await("#stage", "succeeded")
	c.shootOpenPage("runbook-run")
	c.shoot("promotion-plan", "/projects/mailer-staging/promote?from=mailer-dev")
	c.Open(c.server + "/trains")
	c.Type("#stages-field", "search-dev@3.7.0 search-prod@3.7.0"+kb.Enter)
	c.Await("#propose")
	c.shootOpenPage("train-plan")
	c.shoot("node", "/nodes/node-3")
	c.shoot("proposal", "/proposals/"+waiting.ID)
	c.shoot("proposal-rejected", "/proposals/"+rejected.ID)
	c.shoot("rollout-rejected", "/proposals/"+rejected.ID+"/rollout")
	c.shoot("rollout-failed", "/proposals/"+failed.ID+"/rollout")
	c.shoot("train", "/trains/"+train.ID)
	c.shootAfter("train-refusal", "#reject")
	shootEndings(c, r)

	files := testkit.Files{}
	for i := range 41 {
		files[fmt.Sprintf("docs/pages/page-%d.html", i)] = strings.Repeat("<p>A line of the page.</p>\n", 40)
	}
	r.Repo.Commit("Add the pages", files)
	large := r.Prepare("docs-prod", "--version", "2.9.0", "-m", "Rewrite the manual")
	c.shoot("proposal-large", "/proposals/"+large.ID)
	c.shoot("diff", "/proposals/"+large.ID+"/diff?file=docs/pages/page-1.html")
}

// shootEndings takes what follows from changes that have ended.
func shootEndings(c camera, r *rig.Rig) {
	stale := r.Prepare("search-dev", "--version", "3.6.1", "-m", "Faster indexing")
	good := runTrain(r, "succeeded", "search-dev@3.7.0", "search-prod@3.7.0")
	c.shoot("proposal-stale", "/proposals/"+stale.ID)
	c.shootAfter("again-plan", "#again")
	c.shoot("train-succeeded", "/trains/"+good.GetId())
	c.shoot("train-promotion", "/trains/plan?from="+good.GetId())
	c.shoot("train-rollback", "/trains/plan?rollback="+good.GetId())
	c.shoot("project-rollback-choices", "/projects/search-dev/rollback")
	c.shootAfter("rollback-plan", "#targets li:last-child a")

	failed := runTrain(r, "failed", "checkout-dev@2.5.1", "checkout-prod@2.5.1", "mailer-prod@1.8.0")
	c.shoot("train-failed", "/trains/"+failed.GetId())
	c.shoot("project-after-train", "/projects/checkout-dev")
	c.shoot("trains-ended", "/trains")

	r.Repo.Commit("Add a slow app", testkit.Files{"slow/deploy.yaml": `
rollout: {canary: 1, batch: 2}
tasks: [{id: migrate, command: {run: "echo copying the orders; exec sleep 600"}}]
`})
	r.Project("reports-prod", "--path", "slow", "--all")
	running := r.Launch("reports-prod", "--version", "1.0.0", "-m", "First release")
	r.AwaitOutput(running, "copying the orders")
	c.shoot("rollout-running", "/proposals/"+running.ID+"/rollout")
	r.Ctl("author", "cancel", running.ID).OK()
}

func runTrain(r *rig.Rig, until string, stages ...string) *deployv1.Train {
	train := r.Proposal("author", append([]string{"prepare"}, stages...)...)
	r.Approve("reviewer", train).OK()
	return r.AwaitTrain(&deployv1.Train{Id: train.ID}, until)
}

// journalctl stands in for systemd's, and prints the same few entries for any unit.
const journalctl = `#!/bin/sh
for line in "listening on :8080" "GET /search?q=boots 200 in 12 ms" \
  "warning: the index /var/lib/search/indexes/products-by-category-and-season/segment-000123.idx is 93% full, and will be merged"; do
  n=$((n + 1))
  echo "{\"__CURSOR\": \"$n\", \"__REALTIME_TIMESTAMP\": \"$(date +%s%6N)\", \"MESSAGE\": \"$line\"}"
done
`

func pathWithJournal(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "journalctl"), []byte(journalctl), 0o700))
	return "PATH=" + dir + ":" + os.Getenv("PATH")
}

// giveUnit notes on a node what the task "worker" would have, had it run.
func giveUnit(t *testing.T, stateDir, project string) {
	t.Helper()
	work := filepath.Join(stateDir, "work", "default", project)
	testkit.Must(t, ownership.Update(work, func(record *ownership.Record) { record.Units = []string{"worker.service"} }))
}

func TestAThousandNodes(t *testing.T) {
	r := rig.New(t, rig.Options{ServerFlags: []string{"--rate-enrol", "0"}})
	allowAll(r, "reviewer")
	c := newCamera(t, r, "reviewer")
	state := addAgents(t, r, 1000)
	r.Repo.Commit("Add the edge", testkit.Files{"edge/deploy.yaml": `
rollout: {canary: 1, batch: 25%, on_failure: stop}
tasks:
  - {id: config, file: {path: app.conf, content: "${{ app.version }} on ${{ node.name }}"}}
  - {id: worker, service: {name: worker, state: running}, when: "false"}
stop: [{command: {run: [echo, stopped]}}]
runbooks:
  purge: {nodes: all, tasks: [{command: {run: [echo, purged]}}]}
`})
	r.Project("edge-prod", "--path", "edge", "--all")
	deployed := r.Deploy("edge-prod", "--version", "3.0.0", "-m", "First release")
	r.Repo.Commit("Shorten the timeouts", testkit.Files{"edge/timeouts.conf": "connect = 2s\nread = 10s\n"})
	waiting := r.Prepare("edge-prod", "--version", "3.1.0", "-m", "Shorter timeouts")
	r.Project("edge-next", "--path", "edge", "--all")
	train := r.Proposal("author", "prepare", "edge-next@3.1.0", "edge-prod@3.1.0", "-m", "Shorter timeouts, in two stages")

	c.shootSections()
	c.shootProject("edge-prod")
	c.shoot("node", "/nodes/node-500")
	c.shoot("proposal", "/proposals/"+waiting.ID)
	c.shoot("rollout", "/proposals/"+deployed.ID+"/rollout")
	c.shoot("diff-of-a-file", "/proposals/"+waiting.ID+"/diff?file=edge/timeouts.conf")
	c.shoot("prepare-plan", "/projects/edge-prod/prepare?action=plan&version=3.2.0")
	c.shoot("train", "/trains/"+train.ID)
	c.shoot("train-plan", "/trains/plan?stages=edge-next+edge-prod&version=3.2.0")
	giveUnit(t, filepath.Join(state, "node-500"), "edge-prod")
	c.Open(c.server + "/projects/edge-prod/logs?node=node-500")
	c.shootAfter("logs-read", "#read")

	// This is more than a review holds, so the diff has a second page.
	rule := "deny" + strings.Repeat(" 203.0.113.0/24", 9) + ";\n"
	r.Repo.Commit("Block the scanners", testkit.Files{"edge/blocked.conf": strings.Repeat(rule, 1900)})
	cut := r.Prepare("edge-prod", "--version", "3.2.0", "-m", "Block the scanners")
	c.shoot("proposal-cut", "/proposals/"+cut.ID)
	c.shoot("diff", "/proposals/"+cut.ID+"/diff")
}

// addAgents runs many in one process, with their state in memory if there is room. It returns where that is.
func addAgents(t *testing.T, r *rig.Rig, count int) string {
	t.Helper()
	program := rig.Bin(t, "load")
	testkit.Must(t, rig.Build(t.Context(), filepath.Dir(program), "../../bench/load"))
	token, err := r.API("admin").Pools.CreatePoolToken(t.Context(), new(deployv1.CreatePoolTokenRequest))
	testkit.Must(t, err)
	state := cmp.Or(os.Getenv("COUNTERSIGN_MEMORY_DIR"), t.TempDir())
	env := []string{"POOL_TOKEN=" + token.GetSecret(), pathWithJournal(t)}
	rig.NewDaemon(t, "load", env, program, "-dir", state, "-agents", fmt.Sprint(count)).Start()
	testkit.Eventually(t, "every agent has a link", func() bool {
		status, err := r.API("admin").Fleet.GetStatus(t.Context(), new(deployv1.GetStatusRequest))
		return err == nil && int(status.GetServers()[0].GetLinks()) == count
	})
	return state
}
