//go:build system

package system

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// quick shortens only how long a sound container is watched.
const quick = "tasks: [{compose: {settle: 1s}}]"

// shop is the project "shop", in the folder "shop", on one node with an engine of its own.
type shop struct {
	*rig.Rig
	*engine
}

func newShop(t *testing.T) shop {
	t.Helper()
	t.Parallel()
	s := shop{engine: newEngine(t)}
	s.Rig = rig.New(t, rig.Options{Nodes: 1, AgentEnv: append(s.env(), "TZ=agent", "LEAK=agent")})
	s.Project("shop", "--path", "shop", "--local-image", "app")
	s.commit(testkit.Files{"deploy.yaml": quick})
	return s
}

// commit takes paths from the app's folder.
func (s shop) commit(files testkit.Files) {
	moved := testkit.Files{}
	for name, content := range files {
		moved[path.Join("shop", name)] = content
	}
	s.Repo.Commit("Change the shop", moved)
}

// container returns the id of the shop's container for a service, and when it started.
func (s shop) container(service string) string {
	s.T.Helper()
	id := s.docker("ps", "--all", "--quiet", "--filter", "label=com.docker.compose.project=shop", "--filter", "label=com.docker.compose.service="+service)
	if id == "" {
		return ""
	}
	return s.docker("inspect", "--format", "{{.Id}} {{.State.StartedAt}}", id)
}

// deployShowing deploys, after checking that the review has each line, white space aside.
func (s shop) deployShowing(flags []string, lines ...string) {
	s.T.Helper()
	p := s.Prepare("shop", flags...)
	testkit.Contains(s.T, s.Reads(p), lines...)
	s.Finish(p)
}

// fails approves a deploy that is to fail, and checks that the run's output has each of the parts.
func (s shop) fails(p rig.Proposal, parts ...string) {
	s.T.Helper()
	s.Approve("reviewer", p, "--wait").Exits(1)
	s.Ctl("admin", "logs", p.ID).OK(parts...)
}

func (s shop) stop() {
	s.T.Helper()
	s.Finish(s.Proposal("author", "stop", "shop"))
}

// rerun deploys the same again, and returns the outcome.
func (s shop) rerun() string {
	s.T.Helper()
	return s.Deploy("shop", "--rerun").Rollout.Runs[0].Detail
}

// services writes a Compose file's services, from "name: settings". They run the test app, and have no network, which is slow to join.
func services(lines ...string) string {
	file := "services:\n"
	for _, line := range lines {
		name, settings, _ := strings.Cut(line, ":")
		if !strings.Contains(settings, "image:") {
			settings = " image: 'app:local'," + settings
		}
		if !strings.Contains(settings, "network") {
			settings = " network_mode: none," + settings
		}
		file += "  " + name + ": {" + settings + "}\n"
	}
	return file
}

func TestOnlyTheServiceWhoseMountedFileChangedIsRecreated(t *testing.T) {
	s := newShop(t)
	s.commit(testkit.Files{"conf/site": "one", "compose.yaml": webOn("app:local") + `    environment: {CONFIG: /site, TZ: "${TZ:-own}", LEAK: null}
    volumes: ["./conf/site:/site:ro"]
  other: {image: "app:local"}
`})
	s.deployShowing(nil, "+ other create app:local unpinned", "+ web create")
	testkit.Equal(t, "what the app has", s.get("/config")+" "+s.get("/env/TZ")+s.get("/env/LEAK"), "one own")
	other := s.container("other")

	s.commit(testkit.Files{"conf/site": "two"})
	s.deployShowing(nil, "~ web recreate (mounted files)", "= other keep")
	testkit.Equal(t, "the config", s.get("/config"), "two")
	testkit.Equal(t, "the other container", s.container("other"), other)
}

func TestDataAndMountedFoldersOutliveEveryCleanUp(t *testing.T) {
	s := newShop(t)
	compose := func(n int) string {
		return webOn("app:local") + fmt.Sprintf("    volumes: ['./data:/data', './conf:/conf:ro']\n  other: {image: 'app:local', environment: {N: %d}}\n", n)
	}
	s.commit(testkit.Files{"compose.yaml": compose(0), "conf/site": "readable", "data": "-> real", "real/seeded": "seed"})
	s.Deploy("shop")
	web := s.container("web")
	s.get("/config")
	s.curl("/file/data/marker", "--data", "precious").OK()
	s.curl("/file/data/seeded", "--data", "grown").OK()
	intact := func(when string) {
		t.Helper()
		testkit.Equal(t, when, s.get("/file/data/marker")+" "+s.get("/file/data/seeded")+" "+s.get("/file/conf/site"), "precious grown readable")
	}

	for n := 1; n <= 5; n++ {
		s.commit(testkit.Files{"compose.yaml": compose(n)})
		s.Deploy("shop")
		intact(fmt.Sprint("after deploy ", n))
	}
	releases, _ := filepath.Glob(filepath.Join(s.Nodes[0].StateDir, "work/default/shop/releases/*"))
	testkit.Equal(t, "releases on the node", len(releases), 3)
	testkit.Equal(t, "the untouched container", s.container("web"), web)
	s.docker("restart", strings.Fields(web)[0])
	intact("after a restart of the container")

	s.Nodes[0].Kill()
	s.Nodes[0].Start()
	s.Finish(s.Proposal("author", "rollback", "shop"))
	intact("after a restart of the agent, and a rollback")
	s.Finish(s.Proposal("author", "stop", "shop"))
	s.Deploy("shop")
	intact("after a stop")

	s.commit(testkit.Files{"compose.yaml": "services: {other: {image: 'app:local'}}"})
	s.Deploy("shop")
	s.Finish(s.Proposal("author", "rollback", "shop"))
	intact("after a release without the service")
}

func TestRemovedAndRenamedServicesGoAndVolumesStay(t *testing.T) {
	s := newShop(t)
	s.commit(testkit.Files{
		"compose.yaml":          webOn("app:local") + "  worker: {image: 'app:local', volumes: ['jobs:/jobs']}\nvolumes: {jobs: {}}\n",
		"../second/deploy.yaml": quick, "../second/compose.yaml": "services: {web: {image: 'app:local'}}",
	})
	s.Project("second", "--path", "second", "--local-image", "*")
	s.Deploy("shop")
	s.Deploy("second")
	second := s.docker("ps", "--quiet", "--filter", "name=second")

	s.commit(testkit.Files{"compose.yaml": strings.Replace(webOn("app:local"), "web", "front", 1)})
	s.deployShowing(nil, "+ front create", "- web remove", "- worker remove")
	s.get("/config")
	testkit.Equal(t, "old containers", s.container("web")+s.container("worker"), "")
	testkit.Equal(t, "volumes", s.docker("volume", "ls", "--quiet"), "shop_jobs")
	testkit.Equal(t, "the second app", s.docker("ps", "--quiet", "--filter", "name=second"), second)

	// Two projects never share a stack, and none leaves one behind.
	s.Project("second", "--compose-name", "shop")
	s.Ctl("author", "prepare", "second").Exits(3, "the Compose stack second is running")
	s.Finish(s.Proposal("author", "stop", "second"))
	s.Approve("reviewer", s.Prepare("second"), "--wait").Exits(1, "belongs to project default/shop")
	s.get("/config")
}

func TestAnInactiveProfileIsNeitherDownNorDrift(t *testing.T) {
	s := newShop(t)
	s.commit(testkit.Files{"compose.yaml": webOn("app:local") + "  debug: {image: 'app:local', profiles: [debug]}\n"})
	digests := map[string]bool{}
	for _, profiles := range []string{"", "debug"} {
		digests[s.Prepare("shop", "--var", "COMPOSE_PROFILES="+profiles).Digest] = true
	}
	testkit.Equal(t, "distinct digests", len(digests), 2)

	for _, c := range []struct{ profiles, shown string }{{"", "+ web create"}, {"debug", "+ debug create"}, {"", "- debug remove"}} {
		s.deployShowing([]string{"--var", "COMPOSE_PROFILES=" + c.profiles}, c.shown)
		testkit.Equal(t, "there is a debug container", s.container("debug") != "", c.profiles != "")
		testkit.Equal(t, "a second run", s.Deploy("shop", "--rerun").Rollout.Runs[0].Detail, "1 unchanged")
	}
}

func TestAChangeInAnExtendedFileIsSeenAndApplied(t *testing.T) {
	s := newShop(t)
	deepest := func(word string) testkit.Files {
		return testkit.Files{"../lib/deep/root.yaml": "services: {root: {image: 'app:local', environment: {WORD: " + word + "}}}"}
	}
	s.commit(deepest("one"))
	s.commit(testkit.Files{
		"compose.yaml":         "include: [../stacks/web.yaml]",
		"../stacks/web.yaml":   "services: {web: {ports: ['8080:8080'], extends: {file: ../lib/middle.yaml, service: middle}}}",
		"../lib/middle.yaml":   "services: {middle: {extends: {file: deep/root.yaml, service: root}}}",
		"../lib/unrelated.txt": "1",
	})
	s.Deploy("shop")
	testkit.Equal(t, "the word", s.get("/env/WORD"), "one")

	s.commit(deepest("two"))
	s.deployShowing(nil, "~ lib/deep/root.yaml", "~ web recreate (definition)")
	testkit.Equal(t, "the word", s.get("/env/WORD"), "two")

	s.commit(testkit.Files{"../lib/middle.yaml": "services: {middle: {extends: {file: ../../root.yaml, service: root}}}"})
	s.Ctl("author", "prepare", "shop").Exits(2, "lib/middle.yaml:1: ../../root.yaml is outside the repository")
	s.Run("", rig.Bin(t, "deployctl"), "validate", filepath.Join(s.Repo.Dir, "shop")).Exits(2, "lib/middle.yaml:1: ../../root.yaml is outside the repository")
}

func TestServicesAreJudgedByExitCodeHealthAndRestarts(t *testing.T) {
	s := newShop(t)
	with := func(webExtra, others string) rig.Proposal {
		s.commit(testkit.Files{"compose.yaml": webOn("app:local") + webExtra + others})
		return s.Prepare("shop")
	}
	seed := func(code int) string {
		return fmt.Sprintf("  seed: {image: 'app:local', command: [exit, '%d']}\n", code)
	}
	health := func(code int) string {
		return fmt.Sprintf("    healthcheck: {test: [CMD, /app, exit, '%d'], interval: 200ms, retries: 1}\n", code)
	}
	s.commit(testkit.Files{"deploy.yaml": ""})

	s.Finish(with(health(0), seed(0)))
	finished := s.container("seed")
	testkit.Equal(t, "a second run", s.Deploy("shop", "--rerun").Rollout.Runs[0].Detail, "1 unchanged")
	s.Finish(with("", seed(0)))
	testkit.Equal(t, "the finished job, after another service changed", s.container("seed"), finished)

	s.Approve("reviewer", with("", seed(1)), "--wait").Exits(1, "service seed exited with code 1")
	s.Approve("reviewer", with(health(1), seed(0)), "--wait").Exits(1, "service web is unhealthy")

	// A job that outlasts the settling time is still judged by how it ends.
	s.commit(testkit.Files{"deploy.yaml": quick})
	slow := "  seed: {image: 'app:local', restart: 'no', command: [exit, '4', 3s]}\n"
	s.Approve("reviewer", with("", slow), "--wait").Exits(1, "service seed exited with code 4")

	s.commit(testkit.Files{"deploy.yaml": "tasks: [{compose: {wait: 15s}}]"})
	s.Approve("reviewer", with("", "  loop: {image: 'app:local', restart: always, command: [exit, '1']}\n"), "--wait").Exits(1, "service loop is in a crash loop")
}

func TestDependenciesFollowAndAFinishedMigrationRests(t *testing.T) {
	s := newShop(t)
	release := func(n int) {
		s.commit(testkit.Files{".env": "COMPOSE_FILE=docker/stack.yml", "docker/conf/site": "beside the file", "docker/stack.yml": webOn("app:local") + fmt.Sprintf(`
    volumes: ["./conf:/conf:ro"]
    depends_on: {migrate: {condition: service_completed_successfully}}
  migrate: {image: "app:local", command: [exit, "0"]}
  other: {image: "app:local", environment: {N: %d}, command: [exit, "0", 1h]}
  side: {image: "app:local", network_mode: "service:other"}
`, n)})
	}
	release(1)
	s.Deploy("shop")
	testkit.Equal(t, "a relative mount", s.get("/file/conf/site"), "beside the file")
	resting, side := s.container("web")+s.container("migrate"), s.container("side")

	release(2)
	s.deployShowing(nil, "= migrate keep", "~ other recreate", "~ side restart, with a service that it depends on", "= web keep")
	testkit.Equal(t, "what the change does not touch", s.container("web")+s.container("migrate"), resting)
	testkit.Equal(t, "the service that shares a network was started anew", s.container("side") != side, true)
}

func TestARunningStackIsAdoptedWithItsVolumes(t *testing.T) {
	s := newShop(t)
	files := testkit.Files{
		"compose.yaml": webOn("app:local") + "    volumes: ['db:/db', './data:/data', './conf:/conf', './state:/state']\nvolumes: {db: {}}\n", "conf/site": "in git", "state/db": "seed",
	}
	byHand := filepath.Join(t.TempDir(), "legacy")
	files.WriteTo(t, byHand)
	s.run("sh", "-ec", anyCompose+"compose --project-directory "+byHand+" up --detach").OK()
	s.get("/config")
	s.curl("/file/db/rows", "--data", "in the volume").OK()
	s.curl("/file/data/upload", "--data", "in the folder").OK()
	s.curl("/file/state/db", "--data", "over the seed").OK()

	files["compose.yaml"] = strings.NewReplacer("'db:/db'", "'db:/db', 'cache:/cache'", "db: {}", "db: {}, cache: {}", "web:", "renamed:").Replace(files["compose.yaml"])
	s.commit(files)
	s.Project("shop", "--compose-name", "legacy")
	ours := filepath.Join(s.Nodes[0].AppDir("shop"), "shop")
	for _, c := range []struct{ lacking, copied string }{{"/data", "/state"}, {"/state", "/data"}} {
		testkit.Must(t, os.RemoveAll(ours))
		testkit.Must(t, os.CopyFS(ours+c.copied, os.DirFS(byHand+c.copied)))
		s.Approve("reviewer", s.Prepare("shop"), "--wait").Exits(1, "nothing was changed", "now mounts "+byHand+c.lacking, "would get "+ours+c.lacking)
	}
	testkit.Equal(t, "the running stack", s.get("/file/data/upload"), "in the folder")

	testkit.Must(t, os.RemoveAll(ours))
	guide := strings.NewReplacer("docker compose", "compose", "-p shop", "-p legacy", "/opt/apps/shop", byHand, "/var/lib/node-agent/apps/default/shop/shop", ours)
	s.run("sh", "-ec", anyCompose+guide.Replace(rig.CodeBlocks(fromComposeGuide, "sh")[4])).OK()
	testkit.Must(t, os.CopyFS(ours+"/state", os.DirFS(byHand+"/state")))
	testkit.Contains(t, s.Deploy("shop").Rollout.Runs[0].Detail, "adopts the running stack legacy", "adopts volume legacy_db", "creates volume legacy_cache")
	testkit.Equal(t, "the data", s.get("/file/db/rows")+", "+s.get("/file/data/upload")+", "+s.get("/file/state/db"), "in the volume, in the folder, over the seed")
	testkit.Equal(t, "containers", len(strings.Fields(s.docker("ps", "--all", "--quiet"))), 1)
}

func TestDevNodesThatShareAnEngineDoNotCollide(t *testing.T) {
	t.Parallel()
	e, dir, repo := newEngine(t), t.TempDir(), testkit.NewRepo(t)
	repo.Commit("Add the shop", testkit.Files{"deploy.yaml": quick, "compose.yaml": webOn("app:local") + `    container_name: fixed
    volumes: ["named:/a", "plain:/b"]
volumes: {named: {name: fixed-volume}, plain: {}}
networks: {default: {name: fixed-network}}
`})
	dev := rig.NewDaemon(t, "dev", e.env(), rig.Bin(t, "deployd"), "dev", "--dir", dir, "--nodes", "3")
	dev.Start()
	defer dev.Stop()
	dev.AwaitLog("Countersign is running")
	ctl := func(args ...string) {
		rig.Run(t, []string{"DEPLOY_CONFIG=" + dir + "/config.yaml"}, "", append([]string{rig.Bin(t, "deployctl")}, args...)...).OK()
	}
	running := func() string { return e.run("sh", "-c", "docker ps --format '{{.Names}}' | sort | xargs").OK() }

	ctl("project", "set", "shop", "--repo", repo.Dir, "--all", "--approvals", "0", "--local-image", "app:local")
	ctl("prepare", "shop", "--wait")
	testkit.Equal(t, "containers", running(), "fixed fixed_node-2 fixed_node-3\n")
	testkit.Equal(t, "volumes", len(strings.Fields(e.docker("volume", "ls", "--quiet"))), 6)
	ctl("prepare", "shop", "--node", "node-1", "--node", "node-3", "--wait")
	testkit.Equal(t, "containers", running(), "fixed fixed_node-3\n")
	e.get("/config")
}
