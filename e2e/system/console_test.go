//go:build system

package system

import (
	"path"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAComposeAppIsRunFromTheConsole(t *testing.T) {
	t.Parallel()
	e := newEngine(t)
	r := rig.New(t, rig.Options{Nodes: 1, AgentEnv: e.env()})
	r.Repo.Commit("Add the shop", testkit.Files{"compose.yaml": `
services:
  web:
    image: app:local
    ports: ["8080:8080"]
    environment: {SAY: "${APP_VERSION}"}
    healthcheck: {test: [CMD, /app, exit, "${sick:-0}"], interval: 200ms, retries: 1}
`})
	r.Project("shop-prod", "--local-image", "app", "--all")
	r.Ctl("admin", "grant", "add", "reviewer", "on_call").OK()
	author, reviewer := scenario.BrowseAs(t, r, "author"), scenario.BrowseAs(t, r, "reviewer")
	deploy := func(version, vars string) {
		t.Helper()
		author.Open(r.Server.URL + "/projects/shop-prod/prepare")
		author.Type("#version", version)
		author.Type("#vars", vars)
		author.Press("#show-plan")
		author.Await("main", "Services", "web", "app:local")
		author.Press("#propose")
		proposal := path.Base(author.Eval("location.pathname"))
		reviewer.Open(r.Server.URL)
		reviewer.Press("#for-me #row-" + proposal)
		reviewer.Press("#approve")
	}

	deploy("1.0.0", "sick=0")
	reviewer.Await("#stage", "succeeded")
	testkit.Equal(t, "what the container serves", e.get("/env/SAY"), "1.0.0")

	deploy("1.1.0", "sick=1")
	reviewer.Await("#stage", "failed and rolled back")
	reviewer.Await("#log", "serving 1.1.0")
	testkit.Equal(t, "what it serves after the rollback", e.get("/env/SAY"), "1.0.0")
	author.Open(r.Server.URL + "/overview")
	author.Hurry()
	author.Await("#tile-shop-prod", "1.0.0", "healthy on 1 node", "1.1.0 failed and rolled back")

	reviewer.Open(r.Server.URL + "/projects/shop-prod/logs")
	reviewer.Press("#read")
	reviewer.Await("#reading", "web", "serving 1.0.0")

	startedAt := func() string { return e.inspect("shop-prod-web-1", "{{.State.StartedAt}}") }
	before := startedAt()
	reviewer.Press("#to-restart")
	reviewer.Press("#restart")
	reviewer.Await("#stage", "succeeded")
	testkit.Equal(t, "the container was restarted", startedAt() != before, true)
}
