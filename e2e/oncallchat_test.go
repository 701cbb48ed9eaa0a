package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// operatedShop has a runbook that fails for one table, and then quotes a var.
const operatedShop = `
vars: {host: db.internal}
tasks: [{file: {path: note, content: here}}]
runbooks:
  backup:
    schedule: {cron: "0 0 29 2 *", zone: UTC}
    inputs: {table: {choices: [all, orders], default: all}}
    tasks: [{command: {run: "echo ${{ vars.host }} is full; test ${{ inputs.table }} = orders"}}]
`

func TestSlackRunsARunbookAsThePersonAndReportsBack(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Add a backup", testkit.Files{"shop/deploy.yaml": operatedShop})
	r.Deploy("shop")
	r.AwaitStatus("shop", "none yet")
	c := newChat(t, r)
	c.link("author")
	testkit.Contains(t, c.Command("author", "run shop").Answer(), "backup table=", "Nothing was run")
	for _, line := range []string{"run shop backup", "restart shop"} {
		testkit.Contains(t, c.Command("author", line).Answer(), "author lacks the on_call role")
	}
	r.Ctl("admin", "grant", "add", "author", "on_call").OK()
	testkit.Contains(t, c.Command("author", "run shop backup table=users").Answer(), "is not one of")
	testkit.Contains(t, c.Command("author", "restart shop web").Answer(), "nothing to restart")

	// The schedule's turn comes first, as if it were due now, since a built server has the real clock.
	r.Exec("UPDATE schedules SET cron = '* * * * *', awaited_at = date_trunc('minute', now())")
	failing := c.AwaitMessage("CSHOP", "❌ shop: a schedule is failing", "runbook backup is failing", "‹host› is full").Text
	r.Exec("UPDATE schedules SET cron = '0 0 29 2 *', awaited_at = '2096-02-29Z'")
	said := failing + c.Command("author", "status shop").Answer()
	scenario.VisitAs(t, r, "reviewer").Get("/projects/shop").
		Is(t, http.StatusOK, "a schedule is failing", "db.internal is full", "2096-02-29 00:00:00 UTC", ", due ")

	failed := c.Command("author", "run shop backup")
	testkit.Contains(t, failed.Answer(), "You asked for p-", "runbook backup in shop")
	said += failed.Answer()
	testkit.Contains(t, said, "❌ failed", "node-1 failed", "table = all")
	testkit.Equal(t, "a chat has the var's value", strings.Contains(said, "db.internal"), false)

	passed := c.Command("author", "run shop backup table=orders -m by hand")
	passed.Answer()
	testkit.Contains(t, passed.Answer(), "✅ succeeded", "Requested by author", "by hand")
	c.AwaitMessage("CSHOP", "✅ shop: recovery", "runbook backup has succeeded again")
	c.AwaitMessage("CSHOP", "shop: runbook backup", "✅ succeeded")
	c.AwaitMessage("CSHOP", "shop: runbook backup", "❌ failed")
	testkit.Equal(t, "messages, of which the scheduled run has none", c.Count("CSHOP"), 4)
	r.Ctl("admin", "audit", "list", "--kind", "proposal.prepared").OK("author via chat")
}
