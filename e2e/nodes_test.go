package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func awaitState(r *rig.Rig, n *rig.Node, state deployv1.NodeState) *deployv1.Node {
	r.T.Helper()
	return r.AwaitNode(n, state.String(), func(node *deployv1.Node) bool { return node.GetState() == state })
}

func TestANodeGoesThroughItsStates(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ServerFlags: impatient})
	node := r.Nodes[0]
	idle := awaitState(r, node, deployv1.NodeState_NODE_STATE_IDLE)
	testkit.Contains(t, idle.GetAddress(), "127.")
	testkit.Equal(t, "it has a version and facts", idle.GetVersion() != "" && idle.GetFacts()["os"] == "linux", true)
	r.AwaitNode(node, "pinged again", func(n *deployv1.Node) bool { return n.GetLastPingAt().AsTime().After(idle.GetLastPingAt().AsTime()) })

	p, latch := scenario.InMidRun(t, r, "")
	testkit.Equal(t, "its runs", strings.Join(awaitState(r, node, deployv1.NodeState_NODE_STATE_BUSY).GetRuns(), " "), r.Show(p).Rollout.Runs[0].ID)
	latch.Release()
	r.Wait(p).OK()

	node.Kill()
	awaitState(r, node, deployv1.NodeState_NODE_STATE_UNKNOWN)
	awaitState(r, node, deployv1.NodeState_NODE_STATE_ERRORED)
	node.Start()
	awaitState(r, node, deployv1.NodeState_NODE_STATE_IDLE)
	node.Stop()
	awaitState(r, node, deployv1.NodeState_NODE_STATE_EXITED)
}

func TestARemovedNodeIsCutOffAtOnceByEveryServer(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ExternalEtcd: true})
	node, linked := r.Nodes[0], r.Server
	p, _ := scenario.InMidRun(t, r, "echo $$ > pid")
	stolen := dialAs(t, r, node)
	r.Server = r.AddServer()

	r.Ctl("admin", "node", "remove", "node-1").Exits(3, "may still run shop", "[node_in_use]")
	r.Ctl("admin", "node", "remove", "node-1", "--force").OK()
	for _, m := range scenario.Methods(true) {
		if m.Name() != "Enrol" {
			testkit.Equal(t, scenario.PathOf(m), scenario.CallEmpty(t.Context(), stolen, scenario.PathOf(m)), codes.Unauthenticated)
		}
	}
	testkit.Contains(t, node.Wait(), "exit status 4", "this node has been removed")
	testkit.Equal(t, "its task lives on", alive(t, node.AppDir("shop"), "shop/pid"), false)
	r.Wait(p).Exits(1, "lost: the node was removed")

	// The name is free, and what takes it is another node.
	r.Server = linked
	r.Run(r.Ctl("admin", "pool", "token", "create").OK(), rig.Bin(t, "node-agent"), "enrol", "--again", "--state-dir", node.StateDir, "--name", "node-1").OK()
	node.Start()
	r.Repo.Commit("Fail early", testkit.Files{"shop/deploy.yaml": "secrets: {s: {file: /none}}\ntasks: [{command: {run: ['${{ secrets.s }}']}}]"})
	r.Wait(r.Launch("shop")).Exits(1, "nothing to roll back")
	testkit.Equal(t, "the old node's files are a mystery", strings.Contains(node.Log(), "not this one"), false)
	r.Repo.Commit("Try again", testkit.Files{"shop/deploy.yaml": scenario.Journalling})
	testkit.Equal(t, "runs", r.Deploy("shop").Runs(), "node-1 apply succeeded")
}

func renewals(r *rig.Rig) int { return len(r.Receipts(&deployv1.ReceiptFilter{Kind: "node.renewed"})) }

func TestCertificatesRenewByThemselves(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ServerFlags: []string{"--node-cert-life", "4s"}})
	node := r.Nodes[0]
	p, latch := scenario.InMidRun(t, r, "")
	before, key := renewals(r), testkit.Read(node.StateDir, "node.key")
	testkit.Eventually(t, "the run has outlived its certificate", func() bool { return renewals(r) >= before+3 })
	latch.Release()
	r.Wait(p).OK()
	testkit.Equal(t, "the key is the same", testkit.Read(node.StateDir, "node.key") == key, false)

	// A host that was off for too long can still renew, and do nothing else.
	node.Stop()
	expired := deployv1.NewNodeServiceClient(dialAs(t, r, node))
	testkit.Eventually(t, "the certificate has expired", func() bool {
		_, err := expired.GetRelease(t.Context(), new(deployv1.GetReleaseRequest))
		return strings.Contains(err.Error(), "has expired") || strings.Contains(err.Error(), "another agent")
	})
	node.Start()
	r.Repo.Commit("Go on", testkit.Files{"shop/deploy.yaml": scenario.Journalling})
	r.Deploy("shop")
}

func TestACopiedNodeIsFlaggedAndGetsNoWork(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ExternalEtcd: true})
	original := r.Nodes[0]
	clone := &rig.Node{StateDir: filepath.Join(r.Dir, "clone")}
	testkit.Must(t, os.CopyFS(clone.StateDir, os.DirFS(original.StateDir)))
	// On another server, which knows of the original only through etcd.
	clone.Daemon = r.Agent(clone.StateDir, "NODE_AGENT_SERVER="+r.AddServer().NodeAddress)
	clone.Launch()
	testkit.Contains(t, clone.Wait(), "exit status 4", "is a copy")

	r.Deploy("shop")
	testkit.Equal(t, "what ran", ran(original)+"|"+ran(clone), "v1 one\n|")
	r.Ctl("admin", "nodes").OK("a copy was refused")
	r.Ctl("admin", "audit", "list", "--node", "node-1").OK("node.copy_refused")
	testkit.Equal(t, "the original was displaced", strings.Contains(original.Log(), "lost the link"), false)

	// It stays a copy while the original is away.
	original.Stop()
	clone.Launch()
	testkit.Contains(t, clone.Wait(), "is a copy")
}
