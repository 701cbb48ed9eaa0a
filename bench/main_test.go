//go:build system

// Package bench measures real processes, with fsync, TLS and receipts on. Only the agents of a load process have their state on tmpfs.
// docs/reference/performance.md has the method and the figures.
// Each benchmark decides its own number of rounds, so run them with -benchtime 1x.
package bench

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var statements = flag.Bool("statements", false, "list the SQL that took the most time, which slows it a little")

// servicePath is what systemd gives an agent, which looks there for programs.
const servicePath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"

func TestMain(m *testing.M) { rig.Isolated(m) }

// install starts a server with its own PostgreSQL, and real agent processes.
func install(b *testing.B, agents int) *rig.Rig {
	b.Helper()
	return rig.New(b, asDeployed(b, agents))
}

func asDeployed(b *testing.B, agents int) rig.Options {
	b.Helper()
	if !rig.IsIsolated() {
		b.Fatal("the benchmarks need root, for a network and mounts of their own")
	}
	b.ReportMetric(0, "ns/op") // which would be the time of the whole set-up
	options := rig.Options{Nodes: agents, AsDeployed: true, AgentEnv: []string{servicePath}, ServerFlags: []string{"--rate-enrol", "0", "--rate-prepare", "0"}}
	if *statements {
		options.PostgresSettings = []string{"shared_preload_libraries=pg_stat_statements", "pg_stat_statements.track_planning=on"}
	}
	return options
}

// traceSQL returns a function that lists what PostgreSQL has done since, if -statements asks for that.
func traceSQL(b *testing.B, r *rig.Rig) (list func()) {
	if !*statements {
		return func() {}
	}
	r.Exec("CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()")
	return func() {
		fmt.Println(b.Name(), "\n   ms  planning   calls      rows\n"+r.Query(`SELECT string_agg(line, E'\n') FROM (
			SELECT format('%7s %7s %7s %9s  %s', round(total_exec_time), round(total_plan_time), calls, rows, left(split_part(query, E'\n', 1), 70)) AS line
			FROM pg_stat_statements ORDER BY total_exec_time + total_plan_time DESC LIMIT 25) top`))
	}
}

// load starts agents in few processes, with their state on tmpfs, and waits until all are connected.
func load(b *testing.B, r *rig.Rig, agents int) *rig.Daemon {
	b.Helper()
	dir := b.TempDir()
	program := rig.Bin(b, "load")
	testkit.Must(b, rig.Build(b.Context(), filepath.Dir(program), "./load"))
	testkit.Must(b, syscall.Mount("none", dir, "tmpfs", 0, ""))
	b.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	token, err := r.API("admin").Pools.CreatePoolToken(b.Context(), new(deployv1.CreatePoolTokenRequest))
	testkit.Must(b, err)
	// Real agents would not share one heap, nor pay for tracing each other's.
	env := []string{"POOL_TOKEN=" + token.GetSecret(), "GOGC=400", servicePath}
	d := rig.NewDaemon(b, "load", env, program, "-dir", dir, "-agents", fmt.Sprint(agents))
	d.Start()
	// By thousands, since on a slow day all would take longer than one wait may.
	for some := 1000; some < agents; some += 1000 {
		awaitLinks(b, r.API("admin"), some)
	}
	awaitConnected(b, r, agents)
	return d
}

func awaitLinks(b *testing.B, api *client.Client, atLeast int) {
	b.Helper()
	testkit.Eventually(b, fmt.Sprint(atLeast, " agents have a link"), func() bool {
		time.Sleep(250 * time.Millisecond) // asking more often would be a load of its own
		status, err := api.Fleet.GetStatus(b.Context(), new(deployv1.GetStatusRequest))
		testkit.Must(b, err)
		links := 0
		for _, s := range status.GetServers() {
			links += int(s.GetLinks())
		}
		return links >= atLeast
	})
}

func awaitConnected(b *testing.B, r *rig.Rig, agents int) {
	b.Helper()
	api := r.API("admin")
	awaitLinks(b, api, agents)
	testkit.Eventually(b, "all agents are connected", func() bool { return countConnected(b, api) == agents })
}

func countConnected(b *testing.B, api *client.Client) (count int) {
	for req := (&deployv1.ListNodesRequest{PageSize: 1000}); ; {
		res, err := api.Fleet.ListNodes(b.Context(), req)
		testkit.Must(b, err)
		for _, n := range res.GetNodes() {
			if wire.IsConnected(n) {
				count++
			}
		}
		if req.PageToken = res.GetNextPageToken(); req.GetPageToken() == "" {
			return count
		}
	}
}

// approve times deployctl approve --wait, from its start to its exit, and checks that each node's receipt is then committed.
func approve(b *testing.B, r *rig.Rig, p rig.Proposal) time.Duration {
	b.Helper()
	took := timed(func() { r.Approve("reviewer", p, "--wait").OK() })
	testkit.Equal(b, "receipts of runs that succeeded", succeeded(r, p), len(p.Nodes))
	return took
}

func succeeded(r *rig.Rig, p rig.Proposal) int {
	return int(number(r.Query(fmt.Sprintf("SELECT count(*) FROM receipts WHERE proposal_id = '%s' AND kind = 'run.succeeded'", p.ID))))
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// times are the rounds of one measure.
type times []time.Duration

func rounds(count int, round func(i int) time.Duration) (took times) {
	for i := range count {
		took = append(took, round(i))
	}
	return took
}

func (t times) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(t))[min(len(t)-1, int(q*float64(len(t))))]
}

func (t times) median() time.Duration { return t.quantile(0.5) }

func (t times) worst() time.Duration { return slices.Max(t) }

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }
