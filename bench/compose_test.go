//go:build system

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/stack"
)

// oneService is a web server that stops at once, and passes its first health check. That comes after a second, which
// is about the shortest interval in use: a longer one would hide more of what either side adds.
func oneService(port, round int) testkit.Files {
	return testkit.Files{"compose.yaml": fmt.Sprintf(`
services:
  web:
    image: app:local
    command: [work]
    ports: ["%d:8080"]
    environment: {ROUND: "%d"}
    healthcheck: {test: [CMD, /app, ready], interval: 1s}
`, port, round)}
}

// BenchmarkCompose times an update of one service, by Countersign and by hand in turn, on the same engine.
func BenchmarkCompose(b *testing.B) {
	r := install(b, 0)
	engine := startEngine(b)
	run := func(argv ...string) rig.Result { return rig.Run(b, engine, "", argv...) }
	compose, _ := stack.FindCompose(func(argv ...string) (string, bool) {
		result := run(argv...)
		return strings.TrimSpace(result.Stdout), result.Code == 0
	})
	if compose == nil {
		testkit.Missing(b, "Docker Compose")
	}
	r.AddNode(append(engine, "PATH="+os.Getenv("PATH"))...) // the same Compose for both
	r.Project("ours", "--local-image", "app")
	byHand := b.TempDir()
	up := slices.Concat(compose, []string{"--project-name", "theirs", "--project-directory", byHand, "up", "--wait"})

	var ours, theirs times
	for round := range *changeRounds + 1 {
		r.Repo.Commit(fmt.Sprint("round ", round), oneService(8080, round))
		oneService(8081, round).WriteTo(b, byHand)
		p := r.Prepare("ours")
		time.Sleep(time.Second) // as a person would, so that the round begins at rest
		ours = append(ours, approve(b, r, p))
		time.Sleep(time.Second)
		theirs = append(theirs, timed(func() { run(up...).OK() }))
		for _, container := range []string{"ours-web-1", "theirs-web-1"} {
			run("docker", "inspect", "--format", "{{.State.Health.Status}} {{.Config.Env}}", container).
				OK("healthy [", fmt.Sprint("ROUND=", round))
		}
	}
	// The first round is no update.
	ours, theirs = ours[1:], theirs[1:]
	b.ReportMetric(ms(ours.median()), "median-ms")
	b.ReportMetric(ms(theirs.median()), "compose-median-ms")
	b.ReportMetric(ratio(ours.median(), theirs.median()), "times-compose")
}

// startEngine starts Docker in the benchmarks' own network, with the image app:local, and returns the environment for it.
func startEngine(b *testing.B) (env []string) {
	b.Helper()
	testkit.Need(b, "dockerd", "docker")
	// Not b.TempDir: the paths of sockets must be short.
	dir, err := os.MkdirTemp("", "cs")
	testkit.Must(b, err)
	b.Cleanup(func() {
		_ = syscall.Unmount(filepath.Join(dir, "exec/netns/default"), syscall.MNT_DETACH)
		testkit.Must(b, os.RemoveAll(dir))
	})
	host := "unix://" + dir + "/docker.sock"
	env = []string{"DOCKER_HOST=" + host, "DOCKER_CONFIG=" + dir + "/config"}
	testkit.Files{"daemon.json": "{}"}.WriteTo(b, dir)
	dockerd := rig.NewDaemon(b, "dockerd", nil, "dockerd", "--config-file", dir+"/daemon.json",
		"--data-root", dir+"/data", "--exec-root", dir+"/exec", "--pidfile", dir+"/pid", "-H", host)
	dockerd.Start()
	b.Cleanup(func() { dockerd.Stop() })
	dockerd.Await("the engine answers", func() bool { return rig.Run(b, env, "", "docker", "version").Code == 0 })

	image := b.TempDir()
	testkit.Must(b, rig.Build(b.Context(), image, "../e2e/system/testdata/app"))
	const script = `tar -c -C "$0" app | docker import --change 'ENTRYPOINT ["/app"]' --change 'CMD ["serve"]' - app:local`
	rig.Run(b, env, "", "sh", "-c", script, image).OK()
	return env
}
