//go:build system

package system

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// kindCase is one task, which follows those before it on the same host.
type kindCase struct {
	task string
	// before is a script that sets the scene. After the change, the script in probe prints want.
	before, probe, want string
	during              func(host, rig.Proposal)
}

const demoUnit = `"[Service]\nExecStart=/bin/sleep %d\n[Install]\nWantedBy=multi-user.target"`

var kindCases = []kindCase{
	{task: `user: {name: demo, uid: 2001, groups: [staff, crew], comment: A B, password_hash: $6$a$b}`,
		probe: "id demo; stat -c %U /home/demo; getent shadow demo | cut -d: -f2", want: "uid=2001(demo) gid=2001(demo) groups=2001(demo),50(staff),1000(crew)\ndemo\n$6$a$b"},
	{task: `user: {name: demo, group: crew, groups: adm, shell: /bin/bash}`, probe: "id -Gn demo; getent passwd demo | cut -d: -f5,7", want: "crew adm staff\nA B:/bin/bash"},
	{task: `directory: {path: /srv/demo, source: tree, owner: demo, group: staff, mode: 2750}`,
		probe: "stat -c '%U:%G %a' /srv/demo /srv/demo/bin/tool", want: "demo:staff 2750\ndemo:staff 755"},
	{task: `file: {path: /etc/demo/conf, content: "${{ node.name }}", owner: demo, mode: 0640, validate: [grep, node, $FILE]}`,
		probe: "stat -c '%U %a' /etc/demo/conf; cat /etc/demo/conf", want: "demo 640\nnode-1"},
	{task: `file: {path: /etc/demo/conf, content: new}`, probe: "stat -c '%U %a' /etc/demo/conf", want: "demo 640"},
	{task: "file: {path: /home/demo/a/b, source: tree/bin/tool}\n    become: demo", probe: "stat -c %U:%G /home/demo/a /home/demo/a/b", want: "demo:crew\ndemo:crew"},
	{task: "command: {run: 'echo $(id -Gn) $HOME | tee /dev/stderr > ~/who', creates: /home/demo/who}\n    become: demo", probe: "cat /home/demo/who", want: "crew adm staff /home/demo"},
	{task: `link: {path: /usr/bin/demo, target: /srv/demo/bin/tool}`, probe: "demo", want: "tool"},
	{task: `download: {url: "http://127.0.0.1:8000/tool", sha256: ` + digest.Of([]byte(tool)).Hex() + `, path: /opt/tool, mode: 0755}`, probe: "/opt/tool", want: "tool"},
	{task: "plugin: {source: tree/note}\n    become: demo", probe: "stat -c %U /home/demo/note", want: "demo"},
	{task: `wait: {http: "http://127.0.0.1:8000/slow"}`},
	{task: `package: {name: hello}`, probe: "hello", want: "Hello, world!"},
	{task: `package: {name: [hello, never-there], absent: true}`, probe: "test ! -e /usr/bin/hello"},
	{task: `package: {name: hello=2.10-3}`, probe: "hello", want: "Hello, world!"},
	{task: `service: {name: demo, enabled: true, unit: ` + fmt.Sprintf(demoUnit, 600) + `}`, probe: "systemctl is-active demo; systemctl is-enabled demo", want: "active\nenabled"},
	{task: `service: {name: demo, reload: true, unit: ` + fmt.Sprintf(demoUnit, 700) + `}`,
		probe: "tr '\\0' ' ' < /proc/$(systemctl show --value -p MainPID demo)/cmdline", want: "/bin/sleep 700"},
	{task: `reboot: {}`, before: "touch /run/reboot-required", during: awayForLong, probe: "test ! -e /run/reboot-required"},
	{task: `reboot: {timeout: 5m}`, before: "touch --date 2020-01-01 /boot/vmlinuz-6.1.0-1-amd64", during: backAtOnce},
	{task: `service: {name: demo, state: stopped, enabled: false}`, probe: "systemctl is-active demo || systemctl is-enabled demo || true", want: "inactive\ndisabled"},
	{task: `compose: {settle: 1s}`, probe: "docker ps --format '{{.Image}}' --filter name=web", want: "app:local"},
	{task: `compose: {stopped: true}`, probe: "docker ps --all --quiet --filter name=web"},
	{task: `user: {name: demo, absent: true}`, probe: "! id demo 2>/dev/null && ls /home", want: "demo"},
	// From here on it is a host with dnf and no apt.
	{task: `package: {name: greeting}`, before: "rm /usr/bin/apt-get", probe: "cat /opt/greeting", want: "2.0"},
	{task: `package: {name: greeting=1.0}`, probe: "cat /opt/greeting", want: "1.0"},
	{task: `package: {name: greeting, absent: true}`, probe: "test ! -e /opt/greeting"},
}

const tool = "#!/bin/sh\necho tool"

const notePlugin = `#!/bin/sh
[ $1 = check ] || touch ~/note
printf '{"protocol": 1, "change": "%s"}' "$([ -e ~/note ] || echo write)"`

// awayForLong keeps the host down until the leader has given up on it, as it would on any other.
func awayForLong(h host, _ rig.Proposal) {
	h.docker("wait", "host")
	testkit.Eventually(h.T, "the node is unreachable", func() bool { return len(h.Receipts(&deployv1.ReceiptFilter{Kind: "node.unreachable"})) > 0 })
	h.boot()
}

func backAtOnce(h host, _ rig.Proposal) {
	h.docker("wait", "host")
	h.boot()
}

func TestEveryKindChecksConvergesAndThenRests(t *testing.T) {
	for _, kind := range task.Kinds() {
		// A tofu task is a pair of jobs, and tofu_test.go takes it through the same three steps.
		// So does upgrade_test.go with an agent task, which needs a host whose agent can be replaced,
		// and ansible_test.go with a playbook, on this machine's ansible-core.
		if kind != plan.TofuKind && kind != plan.AgentKind && kind != plan.AnsibleKind && !slices.ContainsFunc(kindCases, func(c kindCase) bool { return strings.HasPrefix(c.task, string(kind)+":") }) {
			t.Fatalf("the kind %s has no case", kind)
		}
	}
	h := newHost(t)
	var asked atomic.Int32
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" && asked.Add(1) <= 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, tool)
	})}
	listener := h.listen("127.0.0.1:8000")
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	h.Repo.Commit("Add the files", testkit.Files{"tree/bin/tool": tool, "tree/note": notePlugin, "compose.yaml": "services: {web: {image: 'app:local'}}"})
	h.Project("demo", "--local-image", "app")

	for _, c := range kindCases {
		t.Log(c.task)
		h.Repo.Commit("Try a task", testkit.Files{"deploy.yaml": "tasks:\n  - " + c.task})
		h.sh(c.before)
		h.unchangedBy("Check", func() {
			testkit.Equal(t, "Check", h.Deploy("demo", "--check").Rollout.Runs[0].Detail, "dry run: 1 would change")
		})

		p := h.Prepare("demo")
		if h.Approve("reviewer", p).OK(); c.during != nil {
			c.during(h, p)
		}
		h.Wait(p).OK("succeeded: 1 changed")
		testkit.Equal(t, "after Apply", h.sh(c.probe), c.want)

		h.unchangedBy("a second Apply", func() {
			testkit.Equal(t, "a second Apply", h.Deploy("demo", "--rerun").Rollout.Runs[0].Detail, "1 unchanged")
		})
	}
}

func TestRootDoesNoMoreForAUserThanTheUserCould(t *testing.T) {
	h := newHost(t)
	h.sh("useradd --create-home demo; su demo -c 'ln -s /etc ~/conf'")
	h.Project("demo")
	for task, want := range map[string]string{
		"{become: demo, file: {path: /etc/taken, content: x}}": "permission denied",
		"{become: demo, command: {run: 'touch /etc/taken'}}":   "Permission denied",
		"{become: nobody-at-all, command: {run: 'true'}}":      `there is no user "nobody-at-all" to become`,
		"{directory: {path: /home/demo/conf, owner: demo}}":    "root does not follow it",
		"{file: {path: /home/demo/conf/taken, content: x}}":    "root does not follow it",
		"{package: {name: no-such-package}}":                   "Unable to locate package no-such-package",
		"{service: {name: no-such-unit}}":                      "Unit no-such-unit.service not found",
	} {
		h.Repo.Commit("Try a task", testkit.Files{"deploy.yaml": "tasks: [" + task + "]"})
		h.Approve("reviewer", h.Prepare("demo"), "--wait").Exits(1, want)
	}
	testkit.Equal(t, "/etc", h.sh("test ! -e /etc/taken; stat -c %U /etc"), "root")
}
