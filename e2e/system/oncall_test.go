//go:build system

package system

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const onCallGuide = "../../docs/guides/on-call.md"

// The guide's blocks, in order.
const (
	lookAtOutage = iota
	restartAndBackUp
	rollBackOnCall
	onCallBlocks
)

const (
	watchedApp = `
secrets: {db: {age: db.age}}
rollout: {soak: 1s}
tasks:
  - compose: {env: {DB_PASSWORD: "${{ secrets.db }}", VERSION: "${{ app.version }}"}}
  - service: {name: demo, unit: "[Service]\nExecStart=/bin/sh -c 'echo the worker has started; exec sleep infinity'"}
runbooks:
  backup:
    inputs:
      table: {choices: [all, orders], default: all}
    tasks:
      - command: {service: web, run: [/app, append, /data/backups, "${{ inputs.table }}"]}
`
	everyMinute  = `    schedule: {cron: "* * * * *", zone: Europe/Berlin}`
	watchedStack = `
services:
  web:
    image: app:local
    ports: ["8080:8080"]
    environment: {DB_PASSWORD: "${DB_PASSWORD}", VERSION: "${VERSION}"}
    volumes: ["data:/data"]
volumes:
  data:
`
)

// onCall runs a block of the guide, as the person on call.
func (h host) onCall(block int) string {
	h.T.Helper()
	result := h.Follow(rig.Reader{User: "oncall", Home: h.Dir}, onCallGuide, block)
	return result.OK() + result.Stderr
}

// newest returns the last proposal in the project's history that has succeeded and is about this, if there is one.
func (h host) newest(what string, flags ...string) string {
	h.T.Helper()
	for line := range strings.Lines(h.Ctl("admin", append([]string{"history", "shop"}, flags...)...).OK()) {
		if strings.Contains(line, what) && strings.Contains(line, "  succeeded  ") {
			return proposalID.FindString(line)
		}
	}
	return ""
}

func TestAnOutageIsHandledWithNoSSH(t *testing.T) {
	const password = "correct horse battery"
	testkit.Equal(t, "the guide's blocks", len(rig.CodeBlocks(onCallGuide, "sh")), onCallBlocks)
	h, chat := newHost(t), scenario.NewReceiver(t)
	h.sh("echo " + quickProbes + " > /etc/default/node-agent; systemctl restart node-agent")
	h.AwaitConnected(h.node, true)
	h.AddUser("oncall", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	h.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	scenario.CreateWebhook(t, h.Rig, chat.URL, "ops", "--format", "slack").OK()
	testkit.Files{"policy.yaml": "on_call: 3d"}.WriteTo(t, h.Dir)
	h.Encrypt("db.age", password)
	h.Repo.Commit("Add the shop", testkit.Files{"deploy.yaml": watchedApp, "compose.yaml": watchedStack})
	h.Project("shop", "--local-image", "app", "--policy", h.Dir+"/policy.yaml")
	deploy := h.Deploy("shop", "--version", "1.4.1")
	h.AwaitStatus("shop", "in sync")

	h.curl("/crash", "--data", "the database refuses the password "+password)
	chat.Await(t, "service web exited with code 1")
	looked := h.onCall(lookAtOutage)
	testkit.Contains(t, looked, "unhealthy: service web exited with code 1",
		"web | fatal: the database refuses the password ***", "demo.service | the worker has started")
	testkit.Equal(t, "the log has the password", strings.Contains(looked, password), false)

	worker := h.sh("systemctl show --value --property MainPID demo")
	h.onCall(restartAndBackUp)
	testkit.Equal(t, "the version after a restart", h.get("/env/VERSION"), "1.4.1")
	testkit.Equal(t, "the worker was restarted", h.sh("systemctl show --value --property MainPID demo") != worker, true)
	testkit.Contains(t, h.get("/file/data/backups"), "orders\n")
	chat.Await(t, "healthy again")

	h.Repo.Commit("Back up by schedule", testkit.Files{"deploy.yaml": watchedApp + everyMinute})
	withSchedule := h.Deploy("shop", "--version", "1.4.2")
	var scheduled string
	testkit.Eventually(t, "the schedule has run a backup", func() bool {
		scheduled = h.newest("backup", "--scheduled")
		return scheduled != ""
	})
	testkit.Contains(t, h.get("/file/data/backups"), "all\n")

	explain := func(proposal string) string { return h.Ctl("admin", "audit", "explain", proposal).OK() }
	testkit.Contains(t, explain(deploy.ID), "reviewer", "exited with code 1", "oncall", "read the logs", "healthy again")
	testkit.Contains(t, explain(h.newest("restart")), "oncall", "it has crashed", deploy.ID, "succeeded")
	testkit.Contains(t, explain(h.newest("backup")), "oncall", "backup", "table = orders", deploy.ID, "succeeded")
	testkit.Contains(t, explain(scheduled), "schedule", "backup", withSchedule.ID, "succeeded")

	rollback := proposalID.FindString(h.onCall(rollBackOnCall))
	testkit.Equal(t, "the version after the rollback", h.get("/env/VERSION"), "1.4.1")
	testkit.Contains(t, explain(rollback), "rolled back alone, on call")
	h.Ctl("admin", "audit", "verify").OK()
}
