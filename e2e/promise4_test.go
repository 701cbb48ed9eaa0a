package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestPromise4NoQuorumNoChange(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ExternalEtcd: true, ServerFlags: []string{"--own-node", "node-1"}})
	r.Deploy("shop")
	r.Repo.Commit("Release v2", testkit.Files{"shop/version": "v2"})
	p := r.Prepare("shop")

	// The vote comes at once, while the server still takes itself for the leader.
	r.Etcd.Kill()
	r.Approve("reviewer", p).OK("no quorum")
	r.Server.AwaitLog("etcd does not answer")

	r.Ctl("admin", "status").OK("Changes are blocked", "shop")
	testkit.Contains(t, scenario.VisitAs(t, r, "reviewer").Get("/overview").Body, "Changes are blocked", "tile-shop")
	r.Ctl("admin", "audit", "verify").OK()
	r.Ctl("author", "prepare", "shop", "--leader").Exits(3, "[no_quorum]")
	held := r.Show(p)
	testkit.Equal(t, "the proposal", held.State+" "+held.Reason, "approved no_quorum")
	testkit.Equal(t, "rollouts", r.Query("SELECT count(*) FROM rollouts"), "1")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\n")

	r.Etcd.Start()
	r.Wait(p).OK()
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\nv2 one\n")
}

func TestADeliveredRunDoesNotStartWithoutQuorum(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ExternalEtcd: true})
	node := r.Nodes[0]
	node.Stop()
	p := r.Prepare("shop")
	r.Approve("reviewer", p).OK()
	r.AwaitReceipt(p, "rollout.wave")

	r.Etcd.Kill()
	node.Launch()
	node.AwaitLog("waiting for leave to start")
	testkit.Equal(t, "runs", r.Show(p).Runs(), "node-1 apply allocated")
	testkit.Equal(t, "what ran", ran(node), "")

	// With its data gone too, etcd starts from nothing. Terms still rise, because PostgreSQL hands them out.
	testkit.Must(t, os.RemoveAll(filepath.Join(r.Dir, "etcd")))
	r.Etcd.Start()
	r.Wait(p).OK()
	testkit.Equal(t, "what ran", ran(node), "v1 one\n")
	if before, after := r.Show(p).Rollout.Fence.Term, r.AwaitReceipt(p, "run.succeeded").GetFence().GetTerm(); after <= before {
		t.Fatalf("the run started under term %d, and was dispatched under %d", after, before)
	}
}
