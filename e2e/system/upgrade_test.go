//go:build system

package system

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// The versions of the agents, as they say them and as their packages have them.
const (
	firstAgent              = "v0.1.0"
	todaysAgent, todaysDeb  = "v1.0.0", "1.0.0"
	nextAgent, nextAgentDeb = "v1.0.0-3-gabcdef0", "1.0.0+3.gabcdef0"
)

// agentFiles needs allPackages and upgradePackages. broken.deb has a bad binary, and bad-unit.deb a good one.
var agentFiles = fixture("agents", `CGO_ENABLED=0 go build -o "$0/broken" ./testdata/brokenagent
	cd "$0"
	cp "$COUNTERSIGN_TOOLS"/first-agent/*.deb first.deb; cp ../packages/countersign-agent_*.deb today.deb
	cp ../upgrade/*.deb next.deb; cp ../upgrade/*.rpm next.rpm; cp ../upgrade/*.tar.gz next.tar.gz
	for name in first today; do dpkg-deb --fsys-tarfile $name.deb | tar -xO ./usr/bin/node-agent > $name; chmod +x $name; done
	dpkg-deb --raw-extract next.deb root
	repack() { sed -i "s/^Version:.*/Version: $2/" root/DEBIAN/control; dpkg-deb -Znone --build root $1; }
	sed -i 's/node-agent run$/& --no-such-flag/' root/usr/lib/systemd/system/node-agent.service; repack bad-unit.deb 2.0.1
	sed -i 's/ --no-such-flag//' root/usr/lib/systemd/system/node-agent.service; cp broken root/usr/bin/node-agent; repack broken.deb 2.0.0
	rm -r root`)

// upgrades is a server, and machines that install their agents themselves.
type upgrades struct {
	*rig.Rig
	*engine
	files string
}

func newUpgrades(t *testing.T) upgrades {
	t.Helper()
	t.Parallel()
	hostImage(t)
	testkit.Need(t, "nfpm", "dpkg-deb")
	if _, err := os.Stat(filepath.Join(os.Getenv("COUNTERSIGN_TOOLS"), "first-agent")); err != nil {
		testkit.Missing(t, "the first release's agent, which make test-system builds")
	}
	allPackages(t)
	upgradePackages(t)
	u := upgrades{files: agentFiles(t), engine: newEngine(t), Rig: rig.New(t, rig.Options{ServerFlags: []string{"--node-timeout", "10s"}})}
	host{Rig: u.Rig, engine: u.engine}.forward(u.Server.NodeAddress)
	u.serve("127.0.0.1:8000", http.FileServer(http.Dir(u.files)))
	u.addHostImage()
	u.Repo.Commit("Begin", testkit.Files{"deploy.yaml": "tasks: []"})
	u.Project("agents")
	return u
}

// join makes a node of a new machine, on which the script installs an agent from /files.
func (u upgrades) join(name, install string) machine {
	m := u.newMachine(name, u.T.TempDir(), "--network", "host", "--volume", u.files+":/files:ro")
	token := strings.TrimSpace(u.Ctl("admin", "pool", "token", "create").OK())
	m.with("TOKEN=" + token).sh(install + `; node-agent join "$TOKEN"`).OK("is linked")
	return m
}

func (u upgrades) awaitAgent(m machine, version string) {
	u.T.Helper()
	u.AwaitNode(&rig.Node{Name: m.name}, "linked as "+version, func(n *deployv1.Node) bool { return n.GetVersion() == version })
}

func (u upgrades) sum(file string) string {
	sum, err := digest.CopyFile(io.Discard, filepath.Join(u.files, file))
	testkit.Must(u.T, err)
	return sum.Hex()
}

// commit asks for the agent in a file. The task after it notes which agent ran it.
func (u upgrades) commit(file string, keys ...string) {
	if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, "version:") }) {
		keys = append(keys, "url: 'http://127.0.0.1:8000/"+file+"'")
	}
	u.Repo.Commit("Upgrade to "+file, testkit.Files{"deploy.yaml": fmt.Sprintf(`
tasks:
  - agent: {sha256: %s, settle: 1s, %s}
  - {id: after, command: {run: '/proc/$PPID/exe --version >> /root/after'}}
`, u.sum(file), strings.Join(keys, ", "))})
}

func (u upgrades) fails(parts ...string) rig.Proposal {
	u.T.Helper()
	p := u.Prepare("agents")
	u.Approve("reviewer", p, "--wait").Exits(1, parts...)
	return p
}

// isTidy waits until no guard is left, and checks that the agent is well.
func (m machine) isTidy() {
	m.t.Helper()
	m.await(`! ls -a /usr/bin /etc/systemd/system /etc/systemd/system/*.wants | grep -E '^\.node-agent|node-agent-upgrade'`)
	m.sh("node-agent doctor").OK("the agent is linked")
}

const (
	agentProcess = "systemctl show --value --property InvocationID node-agent"
	agentInDpkg  = "dpkg-query --show --showformat 'dpkg has ${Version}.' countersign-agent; dpkg --verify countersign-agent | grep -v /usr/share || true"
)

func TestAgentsUpgradeByHandThenThroughTheGateAndABrokenOneIsUndone(t *testing.T) {
	u := newUpgrades(t)
	// The server enrols no agent of the first release any more. Such a node has a pool's key, and none of its own.
	poolKey, err := age.GenerateX25519Identity()
	testkit.Must(t, err)
	first := `dpkg -i /files/first.deb; echo "$TOKEN" | /files/today enrol
		cd /var/lib/node-agent; rm age.key; (umask 077; echo ` + poolKey.String() + ` > pool.key)`
	canary, second := u.join("web-1", first), u.join("web-2", first)
	u.awaitAgent(canary, firstAgent)
	u.Repo.Commit("Add an app", testkit.Files{"app/deploy.yaml": survivor, "app/demo.service": "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"})
	u.Project("app", "--path", "app", "--all")
	u.Deploy("app")
	const appProcesses = "systemctl show --value --property MainPID demo; cat /proc/$(cat /run/loose.pid)/cmdline /run/loose.pid"
	app := canary.sh(appProcesses).OK("infinity")

	u.Project("agents", "--all")
	u.commit("next.deb")
	u.Ctl("author", "prepare", "agents").OK("web-1, web-2", "too old for the agent task", "by hand", "http://127.0.0.1:8000/next.deb")
	for _, m := range []machine{canary, second} {
		m.sh("apt-get install -y /files/today.deb").OK()
		u.awaitAgent(m, todaysAgent)
	}

	before := canary.sh(agentProcess).OK()
	testkit.Contains(t, u.Deploy("agents", "--check").Rollout.Runs[0].Detail, "dry run: 2 would change")
	testkit.Equal(t, "the agent after a dry run", canary.sh(agentProcess).OK(), before)
	upgraded := u.Deploy("agents")
	for i, m := range []machine{canary, second} {
		testkit.Equal(t, "the outcome", upgraded.Rollout.Runs[i].Detail, "2 changed; the agent is now "+nextAgent+", and was "+todaysAgent)
		testkit.Equal(t, "who ran the next task", m.sh("cat /root/after").OK(), "node-agent version "+nextAgent+"\n")
		testkit.Equal(t, "dpkg", m.sh(agentInDpkg).OK(), "dpkg has "+nextAgentDeb+".")
		m.isTidy()
	}
	testkit.Contains(t, u.Ctl("admin", "audit", "list", "--proposal", upgraded.ID, "-o", "json").OK(), "sha256:"+u.sum("next.deb"))
	before, untouched := canary.sh(agentProcess).OK(), second.sh(agentProcess).OK()
	testkit.Equal(t, "the same again", u.Deploy("agents", "--rerun").Rollout.Runs[0].Detail, "1 changed, 1 unchanged")
	testkit.Equal(t, "the agent after that", canary.sh(agentProcess).OK(), before)

	const putBack = "task agent: the agent " + nextAgent + " was put back: "
	isAsBefore := func(p rig.Proposal) {
		t.Helper()
		p = u.Show(p)
		testkit.Equal(t, "the runs", p.Runs(), "web-1 apply failed, web-2 apply skipped")
		testkit.Equal(t, "the rollback", p.Rollout.Rollback.String(), "web-1 apply succeeded")
		u.awaitAgent(canary, nextAgent)
		canary.isTidy()
		testkit.Equal(t, "dpkg", canary.sh(agentInDpkg).OK(), "dpkg has "+nextAgentDeb+".")
		testkit.Equal(t, "the second wave's agent", second.sh(agentProcess).OK(), untouched)
	}
	canary.sh("echo crashes > /etc/bug").OK()
	u.commit("broken.deb")
	crashed := u.fails(putBack + "the new agent exited with status 1; its last words: the flux capacitor is missing")
	isAsBefore(crashed)
	testkit.Equal(t, "the rollback names something as not undone", strings.Contains(u.Show(crashed).Rollout.Rollback.Runs[0].Detail, "NOT undone"), false)

	canary.sh("echo never-links > /etc/bug").OK()
	u.commit("broken.deb", "timeout: 2s")
	isAsBefore(u.fails(putBack + "the new agent did not link and take up the run within 2s; its last words: no link; trying again"))

	// Only here does dpkg hear of the package, and the rollback then installs the earlier one again.
	u.commit("bad-unit.deb")
	isAsBefore(u.fails(putBack+"once its package was installed, the new agent exited with status 2", "--no-such-flag", "NOT undone (apt no longer lists"))
	testkit.Equal(t, "the app's processes", canary.sh(appProcesses).OK(), app)

	canary.sh("echo hangs > /etc/bug; rm /run/broken-agent-hangs").OK()
	u.commit("broken.deb")
	p := u.Launch("agents")
	canary.await("test -e /run/broken-agent-hangs")
	u.docker("kill", canary.name)
	u.docker("start", canary.name)
	u.Wait(p).Exits(1, putBack+"the host or the guard of the upgrade restarted")
	isAsBefore(p)
}

func TestAnAgentUpgradesFromEachKindOfFileAndOnlyWhenThatIsSafe(t *testing.T) {
	u := newUpgrades(t)
	m := u.join("web-1", `dpkg-deb --fsys-tarfile /files/today.deb | tar -C / -x ./usr/bin/node-agent ./usr/lib/systemd/system/node-agent.service
		mkdir /etc/systemd/system/node-agent.service.d /var/lib/node-agent; mount -t tmpfs -o size=250m,mode=755 state /var/lib/node-agent
		printf '[Service]\nEnvironment=NODE_AGENT_DRIFT_INTERVAL=1s\n' > /etc/systemd/system/node-agent.service.d/drift.conf`)

	before := m.sh(agentProcess).OK()
	u.commit("first")
	u.fails("the new agent does not run on this node, or is too old for this task")
	u.commit("next.rpm")
	u.fails("nothing was changed", "the file is an .rpm, and this node does not use dnf")
	testkit.Equal(t, "the agent after those", m.sh(agentProcess).OK(), before)

	// Another project's command would be lost if the agent stopped during it.
	u.Repo.Commit("Add an app", testkit.Files{"app/deploy.yaml": "tasks: [{command: {run: 'touch /run/began; until test -e /run/go; do sleep 0.1; done'}}]"})
	u.Project("app", "--path", "app")
	other := u.Launch("app")
	m.await("test -e /run/began")
	u.commit("next.tar.gz")
	p := u.Launch("agents")
	u.AwaitOutput(p, "the upgrade waits for the node's other runs to end")
	m.sh("touch /run/go").OK()
	u.Wait(other).OK("succeeded")
	u.Wait(p).OK("the agent is now " + nextAgent)
	m.isTidy()

	u.Project("agents", "--drift", "repair")
	m.sh("install /files/today /usr/bin/node-agent; systemctl restart node-agent").OK()
	u.AwaitReceipt(p, "drift.found")
	testkit.Eventually(t, "the repair has succeeded", func() bool {
		return len(u.Receipts(&deployv1.ReceiptFilter{ProposalId: p.ID, Kind: "rollout.succeeded"})) == 2
	})
	m.isTidy()
	m.sh("node-agent --version").OK(nextAgent)

	u.Repo.Commit("Take long", testkit.Files{"deploy.yaml": "tasks: [{agent: {url: 'http://127.0.0.1:8000/today', settle: 1h, sha256: " + u.sum("today") + "}}]"})
	p = u.Launch("agents")
	u.awaitAgent(m, todaysAgent)
	u.Ctl("admin", "cancel", p.ID).OK()
	u.Wait(p).Exits(1, "canceled", "the agent "+nextAgent+" was put back")
	u.awaitAgent(m, nextAgent)
	m.isTidy()

	m.sh("echo fills-the-disk > /etc/bug").OK()
	u.commit("broken")
	u.fails("the agent " + nextAgent + " was put back: the new agent exited with status 3")
	m.sh("rm /var/lib/node-agent/filler").OK()
	m.isTidy()

	m.sh("cd /srv/debs; cp /files/today.deb .; apt-ftparchive packages . > Packages; cp /files/next.rpm /srv/rpms").OK()
	u.commit("next.deb", "version: "+todaysDeb)
	u.fails("nothing was changed", "has the SHA-256 "+u.sum("today.deb"))
	u.commit("today.deb", "version: "+todaysDeb)
	testkit.Contains(t, u.Deploy("agents").Rollout.Runs[0].Detail, "the agent is now "+todaysAgent)
	testkit.Equal(t, "dpkg", m.sh(agentInDpkg).OK(), "dpkg has "+todaysDeb+".")
	u.commit("next.tar.gz")
	u.fails("nothing was changed", "/usr/bin/node-agent is from a package, so give a .deb or a version")

	// From here on it is a host with dnf and no apt.
	m.sh("rm -r /usr/bin/apt-get /srv/rpms/repodata; createrepo_c /srv/rpms").OK()
	u.commit("next.rpm", "version: "+nextAgentDeb)
	testkit.Contains(t, u.Deploy("agents").Rollout.Runs[0].Detail, "the agent is now "+nextAgent)
	m.sh("HOME=/root rpm --query countersign-agent").OK(nextAgentDeb)
	testkit.Equal(t, "the same again", u.Deploy("agents", "--rerun").Rollout.Runs[0].Detail, "1 changed, 1 unchanged")
	m.isTidy()
}
