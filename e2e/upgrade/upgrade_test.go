//go:build system

package upgrade

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// The app's stack never comes up, and so needs no engine. Each release must still resolve it to the same bytes.
const stack = `
services:
  web: {image: app, ports: ["8080:80"], env_file: web.env, volumes: ["./web.conf:/etc/web.conf:ro", "data:/data"], depends_on: [cache]}
  cache: {image: app, restart: always, healthcheck: {test: [CMD, "true"]}}
volumes: {data: {}}
`

const app = `
secrets: {word: {age: secrets/word.age}}
vars: {round: one, up: false}
tasks:
  - {compose: {}, when: vars.up}
  - {id: conf, file: {path: conf, content: "${{ vars.round }} ${{ secrets.word }}"}}
  - {id: note, command: {run: "cat conf >> ran; echo >> ran"}}
health: [{command: "! grep -q bad conf", timeout: 1s}]
`

func (in installation) awaitLeader() {
	in.Server.Await("the server leads", func() bool {
		status, _ := in.API("admin").Fleet.GetStatus(in.T.Context(), new(deployv1.GetStatusRequest))
		return status.GetLeader() != ""
	})
}

func (in installation) hasRun(want string) {
	in.T.Helper()
	for _, n := range in.Nodes {
		testkit.Equal(in.T, "what ran on "+n.Name, testkit.Read(n.AppDir("shop"), "shop/ran"), want)
	}
}

func TestARunningInstallationUpgradesByTheChangelog(t *testing.T) {
	in := startFirstRelease(t)
	secrets := filepath.Join(in.Repo.Dir, "shop", "secrets")
	in.Run("sesame", in.program("deployctl"), "secret", "encrypt", secrets+"/word.age", "--pool", "default").OK()
	in.Repo.Commit("Add the shop", testkit.Files{"shop/deploy.yaml": app, "shop/compose.yaml": stack, "shop/web.env": "A=1", "shop/web.conf": "a"})
	in.ctl("admin", "project", "set", "shop", "--repo", in.Repo.Dir, "--path", "shop", "--all", "--approvals", "2", "--local-image", "app").OK()
	first := in.propose("prepare", "shop")
	in.deploy(first)
	open := in.propose("prepare", "shop", "--var", "round=two")
	in.sign("reviewer", open).OK()
	card := in.slack.AwaitMessage("CSHOP", open.ID, "1 of 2")
	in.ctl("admin", "audit", "verify").OK()
	testkit.Eventually(t, "the bot has saved its message", func() bool {
		return strings.Contains(testkit.Read(in.Dir, "bot/state.json"), card.TS)
	})

	// Before the upgrade.
	in.Run("", rig.Deployctl, "validate", filepath.Join(in.Repo.Dir, "shop")).OK()
	in.ctl("admin", "grant", "list").OK("approver")

	// The servers. All else is still of the first release, and goes on working.
	in.upgrade("deployd", in.Server.Daemon)
	in.awaitLeader()
	in.AwaitStatus("shop", "2 not reporting")
	in.ctl("admin", "status", "shop").OK("node-1", "node-2")
	in.ctl("admin", "show", open.ID).OK("pending")
	in.Ctl("admin", "nodes").OK("not reporting")

	// The agents restart nothing.
	in.upgrade("node-agent", in.Nodes[0].Daemon, in.Nodes[1].Daemon)
	in.AwaitStatus("shop", "2 in sync")
	in.hasRun("one sesame\n")

	// deployctl and the bot.
	in.upgrade("deployctl")
	in.upgrade("deploybot", in.bot)
	testkit.Equal(t, "an agent is shown as old", strings.Contains(in.ctl("admin", "nodes").OK(), "not reporting"), false)
	in.ctl("admin", "doctor").OK("deployctl secret move")
	for _, user := range []string{"reviewer", "reviewer2"} {
		in.ctl("admin", "user", "set", user, "--email", user+"@example.com").OK()
	}

	// The open proposal keeps its vote, its signature and its message.
	in.sign("reviewer2", open, "--wait").OK("succeeded")
	in.hasRun("one sesame\ntwo sesame\n")
	testkit.Equal(t, "the message in Slack", in.slack.AwaitMessage("CSHOP", open.ID, "succeeded").TS, card.TS)

	// The secrets.
	in.ctl("admin", "secret", "move", secrets, "--project", "shop").OK()
	in.Repo.Commit("Move the secret", nil)
	in.deploy(in.propose("prepare", "shop", "--var", "round=three"))
	testkit.Equal(t, "doctor still asks for a move", strings.Contains(in.ctl("admin", "doctor").OK(), "secret move"), false)

	// What the first release deployed can still be gone back to, and its log is extended.
	in.deploy(in.propose("rollback", "shop", "--to", first.ID))
	in.hasRun("one sesame\ntwo sesame\nthree sesame\none sesame\n")
	in.ctl("admin", "audit", "verify").OK()
}
