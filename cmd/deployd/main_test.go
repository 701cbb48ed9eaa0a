// These tests run a whole installation in their own process, against a real PostgreSQL: the server as wiring.go joins
// it, its agents, and deployctl. One that needs a signal, a terminal, a browser or a built program belongs in e2e.
package main

import (
	"context"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/ui/cli"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC // as rig.Env has it for a real server
	// Nodes sync each step to disk, and these tests would mostly wait for that.
	_ = os.Setenv("TMPDIR", testkit.MemoryDir())
	wal.SegmentSizeBytes = 1 << 20 // each embedded etcd would otherwise take 128 MB of that memory
	rig.InProcess(m, rig.Programs{rig.Deployd: run, rig.Deployctl: cli.Run, rig.NodeAgent: runAgent})
}

// Nearly every test uses these two.
var shop, ran = scenario.Shop, scenario.Ran

// sharedEtcd starts an etcd for several servers, and returns its URL.
func sharedEtcd(t *testing.T) string {
	t.Helper()
	cfg, address := embed.NewConfig(), url.URL{Scheme: "http", Host: rig.NewHost() + ":2379"}
	cfg.Dir, cfg.LogLevel, cfg.UnsafeNoFsync, cfg.TickMs, cfg.ElectionMs = t.TempDir(), "fatal", true, 50, 250
	cfg.ListenPeerUrls, cfg.ListenClientUrls, cfg.AdvertiseClientUrls = nil, []url.URL{address}, []url.URL{address}
	etcd, err := embed.StartEtcd(cfg)
	testkit.Must(t, err)
	t.Cleanup(etcd.Close)
	return address.String()
}

// runAgent is the real agent, behind as much of node-agent's command line as these tests use.
func runAgent(ctx context.Context, proc program.Process) int {
	// A task that a test has left running is not waited for.
	cfg := agent.Config{StopTimeout: time.Second}
	root := &cobra.Command{Use: "node-agent"}
	root.PersistentFlags().StringVar(&cfg.StateDir, "state-dir", "", "")

	run := &cobra.Command{Use: "run", RunE: func(cmd *cobra.Command, _ []string) error {
		cfg.Logger = program.Logger(cmd)
		return agent.Run(cmd.Context(), cfg)
	}}
	run.Flags().BoolVar(&cfg.DryRun, "dry-run", false, "")
	program.DurationVar(run.Flags(), &cfg.DriftInterval, "drift-interval", agent.DefaultDriftInterval, "")
	program.DurationVar(run.Flags(), &cfg.HealthInterval, "health-interval", agent.DefaultHealthInterval, "")

	var enrolment agent.Enrolment
	enrol := &cobra.Command{Use: "enrol", RunE: func(cmd *cobra.Command, _ []string) (err error) {
		enrolment.StateDir = cfg.StateDir
		if enrolment.PoolToken, err = proc.ReadSecret("-", "Pool token"); err != nil {
			return err
		}
		return agent.Enrol(cmd.Context(), enrolment)
	}}
	enrol.Flags().StringVar(&enrolment.Name, "name", "", "")

	root.AddCommand(run, enrol)
	proc.Configure(root, "NODE_AGENT", run)
	return proc.Run(ctx, root, proc.Report)
}
