package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const shownApp = `
vars: {port: 80}
secrets: {db: {command: [printf, 's%s', 3cr3t-value]}}
before: [{id: migrate, command: {run: "true\necho migrating to ${{ vars.port }}"}}]
tasks:
  - {id: conf, file: {path: app.conf, template: app.conf.tmpl}}
  - {id: backup, tags: [slow], command: {run: echo backing up}}
stop: [{command: {run: "true\nrm -rf data-${{ vars.port }}"}}]`

func TestPromise2TheApproverIsShownAllThatWillRun(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	padding := strings.Repeat("# a generated line\n", 30_000)
	r.Repo.Commit("Render a file", testkit.Files{
		"shop/deploy.yaml":   shownApp,
		"shop/app.conf.tmpl": "listen ${{ vars.port }}\npassword ${{ secrets.db }}\n",
		"shop/big.sh":        padding + "echo at the end\n",
	})
	key, console := r.Key("reviewer"), scenario.VisitAs(t, r, "reviewer")
	// everywhere checks what deployctl shows, what a signer draws, and the console.
	everywhere := func(t *testing.T, p rig.Proposal, parts ...string) {
		t.Helper()
		page := console.Get("/proposals/"+p.ID).Is(t, http.StatusOK)
		page.Body = strings.NewReplacer("<mark>", "", "</mark>", "").Replace(page.Body) // a mark may part a phrase
		for _, shown := range []string{page.Body, r.Ctl("reviewer", "show", p.ID).OK(), r.Ctl("reviewer", "sign", p.ID, "--key", key, "--show").OK()} {
			testkit.Contains(t, shown, parts...)
			if strings.Contains(shown, "s3cr3t-value") || strings.ContainsAny(shown, "\x1b\u202e") {
				t.Errorf("a secret or a control character is shown:\n%.2000s", shown)
			}
		}
	}

	first := r.Prepare("shop")
	t.Run("what is cut is on the next pages", func(t *testing.T) {
		r.Ctl("reviewer", "show", first.ID).OK("CUT", "shop/big.sh", "show "+first.ID+" --page 2")
		r.Ctl("reviewer", "show", first.ID, "--page", "2").OK("--page 3")
		r.Ctl("reviewer", "show", first.ID, "--page", "all").OK("echo at the end")
		r.Ctl("reviewer", "sign", first.ID, "--key", key, "--show", "--page", "3").OK("echo at the end")
		console.Get("/proposals/"+first.ID).Is(t, http.StatusOK, "Read page 2")
		console.Get("/proposals/"+first.ID+"/diff?page=3").Is(t, http.StatusOK, "echo at the end", "the last")
	})
	r.Finish(first)

	t.Run("a var changes what is rendered and run", func(t *testing.T) {
		p := r.Prepare("shop", "--var", "port=81")
		everywhere(t, p, "listen 81", "password ${{ secrets.db }}", "echo migrating to 81", "echo backing up", "2 nodes: node-1, node-2")
		testkit.Contains(t, r.Reads(p), "-listen 80 +listen 81")
	})
	t.Run("tags name what they leave out", func(t *testing.T) {
		p := r.Prepare("shop", "--var", "port=81", "--skip-tags", "slow")
		everywhere(t, p, "Left out by tags")
		testkit.Contains(t, r.Reads(p), "Left out by tags backup command echo backing up", "(--skip-tags slow): backup.")
	})
	t.Run("a stop shows the tasks that are installed", func(t *testing.T) {
		everywhere(t, r.Proposal("author", "stop", "shop"), "rm -rf data-80")
		everywhere(t, r.Prepare("shop", "--node", "node-1", "--var", "port=81"), "rm -rf data-80")
	})
	t.Run("odd bytes and large files hide nothing", func(t *testing.T) {
		r.Repo.Commit("Change the scripts", testkit.Files{
			"shop/big.sh": "echo at the start\n" + padding + "echo at the end\n", "shop/odd.sh": "echo caf\xe9 \x00 \x1b[2K \u202e\n",
		})
		everywhere(t, r.Prepare("shop"), "echo at the start", `echo caf\xe9 \x00 \x1b[2K \u202e`)
	})
	t.Run("a long command is stored whole", func(*testing.T) {
		r.Repo.Commit("Lengthen a command", testkit.Files{
			"shop/deploy.yaml": "tasks: [{id: long, command: {run: cat, stdin: '${{ vars.a }}${{ vars.a }}${{ vars.a }}${{ vars.a }}${{ vars.a }}${{ 6 * 7 }}nd line'}}]",
		})
		p := r.Prepare("shop", "--var", "a="+strings.Repeat("some words\n", 5500))
		r.Ctl("reviewer", "show", p.ID).OK("1 task diff")
		r.Ctl("reviewer", "show", p.ID, "--page", "2").OK("42nd line")
	})
}
