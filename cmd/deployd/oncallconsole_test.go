package main

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var hiddenInput = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)

// formAround returns what a browser sends for a button: the hidden fields of its form, after those that are typed.
func formAround(t *testing.T, page scenario.Page, button, typed string) url.Values {
	t.Helper()
	before, after, found := strings.Cut(page.Body, `<button id="`+button+`"`)
	if !found {
		t.Fatalf("%s has no button %s:\n%s", page.URL.Path, button, page.Body)
	}
	after, _, _ = strings.Cut(after, "</form>")
	form, err := url.ParseQuery(typed)
	testkit.Must(t, err)
	for _, field := range hiddenInput.FindAllStringSubmatch(before[strings.LastIndex(before, "<form"):]+after, -1) {
		form.Add(field[1], html.UnescapeString(field[2]))
	}
	return form
}

// readLogsInTheConsole goes on from TestAppLogsComeMaskedAndMergedThroughEitherReplica, which has the journals.
func readLogsInTheConsole(t *testing.T, r *rig.Rig) {
	const path = "/projects/shop/logs"
	readings := func() int { return len(r.Receipts(&deployv1.ReceiptFilter{Kind: "logs"})) }
	olga, before := scenario.VisitAs(t, r, "olga"), readings()
	blank := olga.Get(path+"?lines=100&node=node-1").Is(t, http.StatusOK, "Nothing has been read yet", "<option selected>node-1<")
	testkit.Equal(t, "readings after a link was opened", readings(), before)

	read := olga.Post(path, formAround(t, blank, "read", "lines=100&since=10m")).
		Is(t, http.StatusOK, "5 lines", "node-2 db.service</b> <span>one ***<", "node-1 web.service</b> <span>two <")
	testkit.Equal(t, "readings after the button was pressed", readings(), before+1)
	testkit.Equal(t, "the page refreshes itself", strings.Contains(read.Body, "data-changes"), false)
	olga.Post(path, formAround(t, blank, "read", "lines=1&service=web")).
		Is(t, http.StatusOK, "1 line", "node-2: the project has no service or unit web")
	olga.Post(path, formAround(t, blank, "read", "lines=1&service=ssh")).
		Is(t, http.StatusNotFound, "none of the 2 nodes", "node-1: the project has no service or unit ssh", `value="ssh"`)
	olga.Post(path, formAround(t, blank, "read", "lines=1&since=lunch")).Is(t, http.StatusBadRequest, "is not a time")

	admin := scenario.VisitAs(t, r, "admin").Get(path).Is(t, http.StatusOK, "You are not on call for shop")
	testkit.Equal(t, "an admin gets the button", strings.Contains(admin.Body, `id="read"`), false)
}

const withInputsAndAUnit = `
tasks:
  - command: {run: 'cp version live'}
  - {service: {name: shop-worker, state: running}, when: "false"}
runbooks:
  backup:
    description: Dumps a <table>
    schedule: {cron: "15 3 1 1 *", zone: Europe/Berlin}
    inputs:
      table: {choices: [all, orders], default: all}
      days: {type: number, default: 7}
      compress: {type: bool, default: true}
    tasks: [{command: {run: 'echo "dumped ${{ inputs.table }}"'}}]
  purge:
    nodes: all
    needs_approval: true
    inputs:
      user: {pattern: '[a-z]+'}
    tasks: [{command: {run: 'echo "purged ${{ inputs.user }}"'}}]
`

func TestTheConsoleStartsAnOperationOnceAndOnlyAsItWasShown(t *testing.T) {
	const runbooks, restart = "/projects/shop/runbooks", "/projects/shop/restart"
	r := scenario.Shop(t, rig.Options{Nodes: 2})
	r.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	pager, author := scenario.VisitAs(t, r, "pager"), scenario.VisitAs(t, r, "author")
	pager.Get(runbooks).Is(t, http.StatusOK, "No runbooks are installed")
	offers(t, pager.Get(restart).Is(t, http.StatusOK, "No node reports that it has a deploy"), "")
	offersRestart := func() bool { return strings.Contains(pager.Get("/projects/shop").Body, `id="to-restart"`) }
	r.Deploy("shop")
	testkit.Equal(t, "Restart is offered for an app with no service", offersRestart(), false)
	r.Repo.Commit("Add runbooks", testkit.Files{"shop/deploy.yaml": withInputsAndAUnit})
	r.Deploy("shop")
	r.AwaitStatus("shop", "15 3 1 1 *")
	testkit.Equal(t, "and for one with a unit", offersRestart(), true)

	offers(t, author.Get(runbooks).Is(t, http.StatusOK, "You are not on call", "Dumps a &lt;table&gt;", "one of all, orders"), "")
	offers(t, author.Get(restart), "")
	listed := pager.Get(runbooks).Is(t, http.StatusOK, "15 3 1 1 *", "Next: ", "dumped ${{ inputs.table }}",
		`<option value="all" selected>`, `name="input.days" type="number" step="any" value="7"`, `value="true" checked`, "matches [a-z]",
		"Run backup on node-1 now", "Ask for approval to run purge on node-1, node-2")

	// A node that was chosen, and not yet shown, is neither passed over nor taken unseen.
	chosen := pager.Post(runbooks, formAround(t, listed, "run-backup", "node=node-2&input.table=orders&message=sale")).
		Is(t, http.StatusConflict, "plan_changed", "Run backup on node-2 now", `<option value="orders" selected>`, `value="sale"`,
			"Ask for approval to run purge on node-1, node-2")
	testkit.Equal(t, "cards on which the node is chosen", strings.Count(chosen.Body, "<option selected>node-2<"), 1)
	form := formAround(t, chosen, "run-backup", "node=node-2&input.table=orders&input.days=7")
	run := pager.Post(runbooks, form).Is(t, http.StatusOK, "runbook backup")
	testkit.Equal(t, "where a second tap leads", pager.Post(runbooks, form).URL.Path, run.URL.Path)
	backup := rig.Proposal{ID: strings.TrimSuffix(strings.TrimPrefix(run.URL.Path, "/proposals/"), "/rollout")}
	r.Wait(backup).OK()
	testkit.Equal(t, "its runs", r.Show(backup).Runs(), "node-2 runbook succeeded")
	testkit.Contains(t, r.Reads(backup), "table = orders", "compress = false")

	refused := pager.Post(runbooks, formAround(t, listed, "run-purge", "input.user=Mallory")).Is(t, http.StatusBadRequest, `value="Mallory"`)
	_, card, _ := strings.Cut(refused.Body, `id="runbook-purge"`)
	testkit.Contains(t, card, "does not match the pattern")
	pager.Post(runbooks, formAround(t, refused, "run-purge", "input.user=mallory")).Is(t, http.StatusOK, "pending", "user = mallory")

	asked := pager.Get(restart).Is(t, http.StatusOK, "Restart shop on node-1, node-2?", "<dd>shop-worker</dd>")
	offers(t, pager.Post(restart, formAround(t, asked, "restart", "action=show&service=nginx")).Is(t, http.StatusOK, "no service or unit"), "show")
	pager.Post(restart, formAround(t, asked, "restart", "service=shop-worker")).Is(t, http.StatusConflict, "Restart shop-worker on node-1, node-2 now")
	r.Repo.Commit("Release v2", testkit.Files{"shop/version": "v2"})
	r.Deploy("shop")
	pager.Post(runbooks, formAround(t, listed, "run-backup", "")).Is(t, http.StatusConflict, "plan_changed")
	asked = pager.Post(restart, formAround(t, asked, "restart", "message=stuck")).Is(t, http.StatusConflict, "plan_changed", `value="stuck"`)
	form = formAround(t, asked, "restart", "message=stuck")
	run = pager.Post(restart, form).Is(t, http.StatusOK, "stuck")
	testkit.Equal(t, "where a second tap leads", pager.Post(restart, form).URL.Path, run.URL.Path)
	testkit.Equal(t, "operations", r.Query("SELECT string_agg(operation, ', ' ORDER BY created_at) FROM proposals WHERE operation <> ''"),
		"runbook backup, runbook purge, restart")
}
