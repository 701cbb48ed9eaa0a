//go:build system

// Package system contains the tests that need root. Each Docker engine has a
// network namespace of its own, so the machine's firewall and ports are left alone.
package system

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// engine is a Docker engine that has the image app:local.
type engine struct {
	t              *testing.T
	dir, namespace string
	dockerd        *rig.Daemon
}

var engines atomic.Int32

func newEngine(t *testing.T) *engine {
	t.Helper()
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root")
	}
	testkit.Need(t, "dockerd", "docker", "ip", "nsenter", "curl")
	// Not t.TempDir: the paths of sockets must be short.
	dir, err := os.MkdirTemp("", "cs")
	testkit.Must(t, err)
	e := &engine{t: t, dir: dir, namespace: fmt.Sprintf("countersign-%d-%d", os.Getpid(), engines.Add(1))}
	e.run("ip", "netns", "add", e.namespace).OK()
	t.Cleanup(func() {
		e.run("ip", "netns", "delete", e.namespace).OK()
		e.run("umount", filepath.Join(dir, "exec/netns/default"))
		testkit.Must(t, os.RemoveAll(dir))
	})
	e.run("ip", "-n", e.namespace, "link", "set", "lo", "up").OK()
	testkit.Files{"daemon.json": "{}"}.WriteTo(t, dir)
	e.dockerd = rig.NewDaemon(t, "dockerd", nil, e.inside("dockerd", "--config-file", dir+"/daemon.json",
		"--data-root", dir+"/data", "--exec-root", dir+"/exec", "--pidfile", dir+"/pid", "-H", e.host())...)
	e.dockerd.Start()
	t.Cleanup(func() { e.dockerd.Stop() })
	e.dockerd.Await("the engine answers", func() bool { return e.run("docker", "version").Code == 0 })
	e.makeImage("app:local", nil)
	return e
}

func (e *engine) host() string { return "unix://" + e.dir + "/docker.sock" }

// env points an agent at the engine.
func (e *engine) env() []string {
	return []string{"DOCKER_HOST=" + e.host(), "DOCKER_CONFIG=" + e.dir + "/config"}
}

func (e *engine) run(argv ...string) rig.Result { return rig.Run(e.t, e.env(), "", argv...) }

func (e *engine) inside(argv ...string) []string {
	return append([]string{"nsenter", "--net=/run/netns/" + e.namespace}, argv...)
}

func (e *engine) docker(args ...string) string {
	e.t.Helper()
	return strings.TrimSpace(e.run(append([]string{"docker"}, args...)...).OK())
}

// makeImage imports an image that contains the test app and some files. Changes are lines of a Dockerfile.
func (e *engine) makeImage(name string, files testkit.Files, changes ...string) {
	e.t.Helper()
	root := e.t.TempDir()
	files.WriteTo(e.t, root)
	argv := []string{"sh", "-c", `app=$1; shift; tar -c -C "$0" . -C "$app" app | docker import "$@"`, root, testApp(e.t)}
	for _, change := range append(changes, `ENTRYPOINT ["/app"]`, `CMD ["serve"]`) {
		argv = append(argv, "--change", change)
	}
	e.run(append(argv, "-", name)...).OK()
}

const anyCompose = `compose() { if docker compose version; then docker compose "$@"; else docker-compose "$@"; fi; }; `

// byHand writes a Compose file into a folder, and runs Compose there as a person would.
func (e *engine) byHand(dir, file string, args ...string) {
	e.t.Helper()
	testkit.Files{"compose.yaml": file}.WriteTo(e.t, dir)
	e.run(append([]string{"sh", "-ec", anyCompose + `compose --project-directory "$0" "$@"`, dir}, args...)...).OK()
}

// put adds a line to a file in a container.
func (e *engine) put(container, path, line string) {
	e.t.Helper()
	e.docker("exec", container, "/app", "append", path, line)
}

// read returns a file in a container, or "" if there is none.
func (e *engine) read(container, path string) string {
	return strings.TrimSpace(e.run("docker", "exec", container, "/app", "read", path).Stdout)
}

// list returns what docker prints, sorted and on one line.
func (e *engine) list(args ...string) string {
	e.t.Helper()
	return strings.Join(slices.Sorted(strings.SplitSeq(e.docker(args...), "\n")), ", ")
}

// states words every container: "shop-db-1 running, shop-web-1 exited".
func (e *engine) states() string { return e.list("ps", "--all", "--format", "{{.Names}} {{.State}}") }

func (e *engine) networks() string {
	return e.list("network", "ls", "--filter", "type=custom", "--format", "{{.Name}}")
}

func (e *engine) inspect(name, format string) string {
	return e.docker("inspect", "--format", format, name)
}

// curl asks the port that the tests publish, once.
func (e *engine) curl(path string, flags ...string) rig.Result {
	return e.run(e.inside(append([]string{"curl", "--silent", "--show-error", "--fail", "http://127.0.0.1:8080" + path}, flags...)...)...)
}

// get returns a page. A container with no health check may count as started before it listens.
func (e *engine) get(path string) string {
	e.t.Helper()
	testkit.Eventually(e.t, "the app listens", func() bool { return e.curl("/config").Code == 0 })
	return e.curl(path).OK()
}
