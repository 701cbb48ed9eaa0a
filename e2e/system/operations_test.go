//go:build system

package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const operated = `
secrets: {key: {age: key.age}}
tasks:
  - compose: {settle: 1s}
  - {id: chore, when: has(vars.chore), command: {service: web, run: [/app, append, /out/log, "${{ vars.chore }}"]}}
drain: [{command: {service: web, run: [/app, append, /out/log, drain]}}]
health: [{command: {service: box, run: "test ! -e /out/ill"}, timeout: 1s}]
undrain: [{command: {service: web, run: [/app, append, /out/log, undrain]}}]
runbooks:
  look:
    inputs: {word: {pattern: ".*"}}
    tasks:
      - become: nobody
        command:
          service: box
          dir: /out
          stdin: "${{ secrets.key }}"
          # Docker keeps the order of lines only within one stream.
          run: echo "$(id -un) $PWD $(wc -c)" ${{ inputs.word }} ${{ secrets.key }} >&2; echo "the end" >&2; exit 3
  hang:
    inputs: {limit: {choices: [1s, 1h]}}
    tasks:
      - command: {service: box, timeout: "${{ inputs.limit }}", run: "trap '' INT; setsid sleep 601 & echo hanging; sleep 602"}
  pause: {tasks: [{command: {service: box, run: "echo pausing; sleep 603"}}]}
`

func TestRestartsRunbooksAndJobsActOnTheContainersThatRun(t *testing.T) {
	const secret = "run-marker-7315"
	s := newShop(t)
	s.addHostImage()
	s.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	out := t.TempDir()
	logged := func() string {
		defer os.Remove(filepath.Join(out, "log"))
		return strings.Join(strings.Fields(testkit.Read(out, "log")), " ")
	}
	mount := "volumes: ['" + out + ":/out'], "
	hooks := func(name string) string {
		return "pre_stop: [{command: [/app, append, /out/log, stop-" + name + "]}], post_start: [{command: [/app, append, /out/log, start-" + name + "]}]"
	}
	testkit.Must(t, os.Chmod(out, 0o755))
	s.Ctl("admin", "project", "set", "shop", "--local-image", "app", "--local-image", "host").OK()
	s.Encrypt("shop/key.age", secret)
	s.commit(testkit.Files{"deploy.yaml": operated, "compose.yaml": services(
		"migrate: "+mount+"command: [append, /out/migrated, once], restart: 'no'",
		"db: "+mount+hooks("db"),
		"web: "+mount+"depends_on: [db], "+hooks("web"),
		"box: "+mount+"image: 'host:local', command: [sleep, infinity], init: true",
	)})
	s.Deploy("shop")
	testkit.Equal(t, "a first deploy has nothing to drain", logged(), "start-db start-web undrain")
	work := filepath.Join(s.Nodes[0].StateDir, "work/default/shop")
	records := func() string { return testkit.Read(work, "ownership.json") + testkit.Read(work, "installed") }
	before, box := records(), s.container("box")

	s.Ctl("pager", "restart", "shop", "--service", "db", "--wait").OK()
	testkit.Equal(t, "the restart of one service", logged(), "drain stop-db start-db undrain")
	testkit.Equal(t, "another service", s.container("box"), box)
	s.Ctl("pager", "restart", "shop", "--service", "migrate").Exits(2, "one-shot")
	s.Ctl("pager", "restart", "shop", "--wait").OK()
	testkit.Equal(t, "the restart of all", logged(), "drain stop-web stop-db start-db start-web undrain")

	s.docker("kill", "shop-web-1")
	s.Ctl("admin", "wait", s.Launch("shop", "--job", "--var", "chore=early").ID).Exits(1, "service web is not running on this node: its container is exited")
	testkit.Files{"ill": ""}.WriteTo(t, out)
	s.Ctl("pager", "restart", "shop", "--service", "web", "--wait").Exits(1, "not ready after 1s")
	testkit.Equal(t, "a crashed service is started, and an ill app stays drained", logged(), "start-web")
	testkit.Must(t, os.Remove(filepath.Join(out, "ill")))
	s.Ctl("pager", "restart", "shop", "--service", "web", "--wait").OK()
	testkit.Equal(t, "once it is well", logged(), "drain stop-web start-web undrain")
	testkit.Equal(t, "the one-shot service", testkit.Read(out, "migrated"), "once\n")

	web := s.container("web")
	s.Deploy("shop", "--job", "--var", "chore=done")
	testkit.Equal(t, "a job", logged()+" "+s.container("web"), "done "+web)

	look := s.Proposal("pager", "run", "shop", "look", "--input", "word=$(hostname);")
	s.Wait(look).Exits(1, "exit status 3: the end")
	s.Ctl("admin", "logs", look.ID).OK("nobody /out 15 $(hostname); ")
	s.FindsNowhere(secret, look)

	sleepers := func() int { return strings.Count(s.docker("top", "shop-box-1"), "sleep 60") }
	s.Ctl("pager", "run", "shop", "hang", "--input", "limit=1s", "--wait").Exits(1, "timed out after 1s")
	testkit.Equal(t, "processes after a timeout", sleepers(), 0)
	pause := s.Proposal("pager", "run", "shop", "pause")
	s.AwaitOutput(pause, "pausing")
	s.Ctl("admin", "cancel", pause.ID).OK()
	s.Wait(pause).Exits(1, "canceled")
	testkit.Equal(t, "processes after a cancel", sleepers(), 0)
	hang := s.Proposal("pager", "run", "shop", "hang", "--input", "limit=1h")
	s.AwaitOutput(hang, "hanging")
	s.Nodes[0].Kill()
	s.Nodes[0].Start()
	s.Wait(hang).Exits(1, "cannot tell how far the command got")
	testkit.Equal(t, "processes after the agent's crash", sleepers(), 0)

	testkit.Equal(t, "the node's records are as the deploy left them", records() == before, true)
	testkit.Contains(t, s.Deploy("shop", "--check").Rollout.Runs[0].Detail, "1 unchanged")
}

const restartedUnits = `
tasks:
  - service: {name: web, unit: "[Service]\nExecStart=/bin/sleep infinity"}
  - service: {name: worker, unit: "[Service]\nExecStart=/bin/sleep infinity"}
  - service: {name: setup, unit: "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/sh -c 'echo ran >>/run/setup'"}
  - service: {name: node-agent}
  - compose: {settle: 1s}
runbooks:
  hang: {tasks: [{command: {service: box, timeout: 1s, run: "trap '' INT; setsid sleep 601 & sleep 602"}}]}
`

func TestARestartReachesTheUnitsThatAnAppKeepsRunning(t *testing.T) {
	h := newHost(t)
	h.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	h.Project("demo", "--local-image", "host")
	h.Repo.Commit("Run units", testkit.Files{
		"deploy.yaml": restartedUnits, "compose.yaml": services("box: image: 'host:local', command: [sleep, infinity], init: true"),
	})
	h.Deploy("demo")
	pid := func(unit string) string { return h.sh("systemctl show --value --property MainPID " + unit) }
	web, worker, agent := pid("web"), pid("worker"), pid("node-agent")

	h.Ctl("pager", "restart", "demo", "--service", "web", "--wait").OK()
	testkit.Equal(t, "web is the same process", pid("web") == web, false)
	testkit.Equal(t, "the worker", pid("worker"), worker)

	h.sh("systemctl kill --signal KILL worker")
	all := h.Proposal("pager", "restart", "demo")
	h.Wait(all).OK()
	testkit.Contains(t, h.Show(all).Rollout.Runs[0].Detail, "restarted worker.service", "left setup.service alone", "it is the agent itself")
	testkit.Equal(t, "the units", h.sh("systemctl is-active worker; cat /run/setup")+" "+pid("node-agent"), "active\nran "+agent)

	// This agent cannot see the container's processes, and so has to end them from within.
	h.Ctl("pager", "run", "demo", "hang", "--wait").Exits(1, "timed out after 1s")
	testkit.Equal(t, "processes after a timeout", strings.Count(h.docker("top", "demo-box-1"), "sleep 60"), 0)
}
