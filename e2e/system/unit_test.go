//go:build system

package system

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// Each host runs its agent from the packaged unit, which names no user, so that systemd gives it no HOME.
func TestTheAgentLivesWithWhatElseIsOnItsHost(t *testing.T) {
	h := newHost(t)
	reg := newRegistry(t, h.engine)
	h.Project("demo", "--local-image", reg.address+"/*")
	h.usesRootsHome(reg)
	h.waitsForEachLockOfApt()
	h.namesARepositoryThatIsDown()
	h.waitsForRPMAndSeesNewPackages()
}

const atHome = `
tasks:
  - command: {run: 'git config --global user.name "$USER $LOGNAME"'}
  - plugin: {source: plugin}
  - compose: {settle: 1s}
health: [{command: [git, config, --global, user.name]}]`

func (h host) usesRootsHome(reg *registry) {
	h.sh(`! grep -z ^HOME= /proc/$(systemctl show --value --property MainPID node-agent)/environ`)
	reg.push("private", "X", false)
	h.sh("echo " + registryPassword + " | docker login --username deploy --password-stdin " + reg.address)
	h.Repo.Commit("Use root's settings", testkit.Files{
		"deploy.yaml":  atHome,
		"compose.yaml": webOn(reg.image("private")) + "    environment: {HOME: '${HOME:-its own}'}\n",
		"plugin":       "#!/bin/sh\n" + `test "$HOME" = /root && echo '{"protocol": 1, "change": ""}'`,
	})
	h.Deploy("demo")
	testkit.Equal(h.T, "root's name in git", h.sh("git config --global user.name"), "root root")
	testkit.Equal(h.T, "the private image, and its HOME", h.get("/file/version")+" "+h.get("/env/HOME"), "X its own")
	h.Finish(h.Proposal("author", "stop", "demo"))
	h.Repo.Git("rm", "compose.yaml")
}

// lock runs a program that creates /run/NAME.locked once it has a lock, and returns a way to end it.
func (h host) lock(name, command string) (release func()) {
	h.T.Helper()
	h.sh("systemd-run --unit " + name + " " + command)
	testkit.Eventually(h.T, name+" is locked", func() bool { return h.sh("ls /run/"+name+".locked 2>/dev/null || true") != "" })
	return func() { h.sh("systemctl stop " + name) }
}

// lockFile locks a file as apt, dpkg and rpm do.
func (h host) lockFile(name, path string) (release func()) {
	h.T.Helper()
	const lock = `import fcntl, signal, sys; f = open(sys.argv[1], "w"); fcntl.lockf(f, fcntl.LOCK_EX); open(sys.argv[2], "w"); signal.pause()`
	return h.lock(name, "python3 -c '"+lock+"' "+path+" /run/"+name+".locked")
}

func (h host) launchPackage(name string) rig.Proposal {
	h.T.Helper()
	h.Repo.Commit("Install "+name, testkit.Files{"deploy.yaml": "tasks: [{package: {name: " + name + "}}]"})
	return h.Launch("demo")
}

// The lists are empty, and stay so until the agent's own update, as on a new machine whose apt-daily fails.
func (h host) waitsForEachLockOfApt() {
	lists := h.lock("daily", `apt-get update -o 'APT::Update::Pre-Invoke::=touch /run/daily.locked; sleep infinity'`)
	dpkg := h.lockFile("upgrades", "/var/lib/dpkg/lock-frontend")
	archives := h.lockFile("downloads", "/var/cache/apt/archives/lock")
	p := h.launchPackage("hello")
	h.AwaitOutput(p, "Could not get lock /var/lib/apt/lists/lock")
	lists()
	h.AwaitOutput(p, "Could not get lock /var/lib/dpkg/lock-frontend")
	dpkg()
	h.AwaitOutput(p, "Could not get lock /var/cache/apt/archives/lock")
	archives()
	h.Wait(p).OK()
	testkit.Equal(h.T, "the outcome", h.Show(p).Rollout.Runs[0].Detail+" "+h.sh("hello"), "1 changed Hello, world!")
}

func (h host) namesARepositoryThatIsDown() {
	h.sh(`dpkg --remove hello
		echo 'Acquire::Retries "0";' > /etc/apt/apt.conf.d/retries
		echo 'deb [trusted=yes] http://127.0.0.1:1 ./' > /etc/apt/sources.list.d/down.list`)
	const cause = "apt-get update failed (Failed to fetch http://127.0.0.1:1/"
	h.Wait(h.launchPackage("hello=2.10-3")).OK(cause, "so the lists may be old")
	h.Wait(h.launchPackage("only-there")).Exits(1, cause, "Unable to locate package only-there")
}

func (h host) waitsForRPMAndSeesNewPackages() {
	h.sh(`rm /usr/bin/apt-get; cd /srv/rpms; rm -r repodata
		createrepo_c --excludes '*-1.0-*' .; dnf --quiet makecache; createrepo_c .; rpm --initdb`)
	release := h.lockFile("rpm", h.sh("rpm --eval %_rpmlock_path"))
	p := h.launchPackage("greeting=1.0")
	h.AwaitOutput(p, "for the other package manager to end")
	release()
	h.Wait(p).OK()
	testkit.Equal(h.T, "the version that dnf's cache lacked", h.sh("cat /opt/greeting"), "1.0")
}
