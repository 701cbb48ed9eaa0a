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

const loggedApp = `
secrets: {password: {age: password.age}}
rollout: {on_failure: stop}
tasks:
  - file: {path: /etc/demo.env, content: "PASSWORD=${{ secrets.password }}", mode: "0600"}
  - service: {name: demo, unit: "[Service]\nEnvironmentFile=/etc/demo.env\nExecStart=/bin/sh -c 'echo unit has $PASSWORD; exec sleep infinity'"}
  - compose: {settle: 1s}
`

func TestTheLogsOfContainersAndUnitsAreReadAndFollowed(t *testing.T) {
	const password = "Zq8vN2xK7wLp4TfR"
	h := newHost(t)
	h.Project("demo", "--local-image", "app")
	h.AddUser("olga", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	logs := func(args ...string) rig.Result {
		return h.Ctl("olga", append([]string{"logs", "demo", "--app"}, args...)...)
	}
	// Docker splits the long line within the password.
	said := t.TempDir()
	testkit.Files{"lines": strings.Repeat(".", 16<<10-3) + password + "\nafter the long line\n"}.WriteTo(t, said)
	relay := "command: [relay, /said/lines], volumes: ['" + said + ":/said:ro'], "
	commit := func(word string, more ...string) {
		h.Repo.Commit("Say "+word, testkit.Files{"deploy.yaml": loggedApp, "compose.yaml": services(append(more,
			"web: "+relay+"environment: {SAY: "+word+"}", "term: "+relay+"tty: true", "mute: logging: {driver: none}")...)})
	}
	h.EncryptFor("demo", "password.age", password)
	commit("one")
	h.Deploy("demo")
	h.docker("run", "--detach", "--network", "none", "--env", "SAY=foreign", "--label", "com.docker.compose.project=demo",
		"--label", "com.docker.compose.service=web", "app:local")

	follower := scenario.FollowLogs(t, h.API("olga"), &deployv1.ReadAppLogsRequest{Project: "demo"})
	follower.Await("node-1 web | relaying one\n", "web | after the long line\n", "term | after the long line\n",
		"node-1 demo.service | unit has ***\n", "node-1 mute: cannot read its log")
	testkit.Equal(t, "long lines that were masked and cut", strings.Count(follower.Seen, ".***… (cut short)"), 2)
	logs("--service", "node-agent").Exits(2, "has no service or unit node-agent")

	// A deploy recreates one service, and fails over two others, of which one goes on crashing.
	commit("two", "crash: restart: always, command: [exit, '3']", "once: command: [exit, '4']")
	h.Wait(h.Launch("demo")).Exits(1)
	h.sh("systemctl restart demo; docker restart --time 0 demo-term-1")
	follower.Await("web | relaying two\n", "crash | exiting with 3\n", "demo.service | Stopped")
	follower.AwaitTimes(2, "term | after the long line\n")
	follower.AwaitTimes(2, "unit has ***")
	testkit.Equal(t, "times that the first line came", strings.Count(follower.Seen, "relaying one"), 1)
	testkit.Equal(t, "a stranger's line, or the password", strings.Contains(follower.Seen, "foreign") || strings.Contains(follower.Seen, password[:3]), false)
	follower.Leave()
	testkit.Eventually(t, "the node has stopped reading", func() bool { return !strings.Contains(h.sh("cat /proc/[0-9]*/comm || true"), "journalctl") })

	h.docker("stop", "--time", "0", "demo-web-1")
	logs("--since", "10m").OK("web | relaying two", "crash | exiting with 3", "once | exiting with 4", "demo.service | unit has ***")
	testkit.Equal(t, "lines of a tail", strings.Count(logs("--service", "demo", "--tail", "1").OK(), "\n"), 1)
}
