//go:build system

package bench

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var changeRounds = flag.Int("rounds", 21, "how often the reference change and the Compose update are timed")

const oneWave = "rollout: {canary: 0, batch: 100%}\n"

// referenceChange is ten tasks, all of which change something.
func referenceChange(root string) string {
	root += "/${{ node.name }}"
	app := fmt.Sprintf("%stasks:\n  - directory: {path: '%s'}\n", oneWave, root)
	for i := range 8 {
		app += fmt.Sprintf("  - file: {path: '%s/%d.conf', content: 'part %[2]d of ${{ node.name }}'}\n", root, i)
	}
	return app + fmt.Sprintf("  - command: {run: [touch, '%s/done'], creates: '%[1]s/done'}\n", root)
}

func checkReferenceChange(b *testing.B, root string, nodes int) {
	b.Helper()
	made, _ := filepath.Glob(root + "/*/*")
	testkit.Equal(b, "files made", len(made), 9*nodes)
	testkit.Equal(b, "a file's text", testkit.Read(root, "node-1/7.conf"), "part 7 of node-1")
}

// timeReferenceChange rolls it out to all the nodes, round after round.
func timeReferenceChange(b *testing.B, r *rig.Rig) times {
	r.Project("reference", "--all", "--pin")
	defer traceSQL(b, r)()
	return rounds(*changeRounds, func(i int) time.Duration {
		root := b.TempDir()
		r.Repo.Commit(fmt.Sprint("round ", i), testkit.Files{"deploy.yaml": referenceChange(root)})
		p := r.Prepare("reference")
		time.Sleep(time.Second) // as a person would, so that the round begins at rest
		defer checkReferenceChange(b, root, len(r.Nodes))
		return approve(b, r, p)
	})
}

func BenchmarkReference(b *testing.B) {
	for _, nodes := range []int{1, 20} {
		// One after the other, so that each has the machine to itself.
		var ours time.Duration
		b.Run(fmt.Sprintf("nodes=%d/countersign", nodes), func(b *testing.B) {
			r := install(b, nodes)
			took := timeReferenceChange(b, r)
			ours = took.median()
			b.ReportMetric(ms(ours), "median-ms")
			b.ReportMetric(ms(took.worst()), "worst-ms")
		})
		compare := func(name string, peer func(b *testing.B) times) {
			b.Run(fmt.Sprintf("nodes=%d/%s", nodes, name), func(b *testing.B) {
				theirs := peer(b).median()
				b.ReportMetric(0, "ns/op")
				if b.ReportMetric(ms(theirs), "median-ms"); ours > 0 {
					b.ReportMetric(ratio(theirs, ours), "times-ours")
				}
			})
		}
		compare("nomad", func(b *testing.B) times { return rounds(7, startNomad(b, nodes).runCommand) })
		compare("ansible", func(b *testing.B) times {
			return rounds(max(1, 5/nodes), func(int) time.Duration { return runAnsible(b, nodes) })
		})
	}
}

func BenchmarkIdleAgent(b *testing.B) {
	idle := func(b *testing.B, p process) float64 {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(percentsOfACore(time.Minute, p)[0], "core-%")
		b.ReportMetric(p.resident()/megabyte, "resident-MB")
		return p.resident()
	}
	var ours float64
	b.Run("countersign", func(b *testing.B) {
		r := install(b, 1)
		r.Project("reference")
		var probes atomic.Int32
		app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { probes.Add(1) }))
		defer app.Close()
		checks := fmt.Sprintf("health: [{http: '%s'}, {command: 'test -e deploy.yaml'}]\n", app.URL)
		r.Repo.Commit("first", testkit.Files{"deploy.yaml": referenceChange(b.TempDir()) + checks})
		r.Deploy("reference")
		// The run makes one request, and the first probe another.
		testkit.Eventually(b, "the probes have begun", func() bool { return probes.Load() >= 2 })
		before := probes.Load()
		ours = idle(b, process(r.Nodes[0].PID()))
		b.ReportMetric(float64(probes.Load()-before), "probes")
		r.AwaitStatus("reference", "in sync")
	})
	b.Run("nomad", func(b *testing.B) {
		n := startNomad(b, 1)
		n.runCommand(0)
		if theirs := idle(b, process(n.clients[0].PID())); ours > 0 {
			b.ReportMetric(theirs/ours, "times-ours")
		}
	})
}
