package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestARepairIsAFencedRunAndAHoldSuspendsIt(t *testing.T) {
	s := scenario.NewStage(t, scenario.Watchful)
	node := s.Nodes[0]
	s.Project("shop", "--drift", "repair")
	p := s.Deployed("v1", "before: [{command: {run: ./note migrate}}]")
	hold := func(flags ...string) {
		s.Run("", append([]string{rig.Bin(t, "node-agent"), "hold", "--state-dir", node.StateDir}, flags...)...).OK()
	}
	hold("-m", "tuning by hand")
	testkit.Files{"shop/conf": "by hand"}.WriteTo(t, node.AppDir("shop"))
	s.AwaitStatus("shop", "drifted: conf; repairs held: tuning by hand")

	// A later repair, of another project on another node, shows that this one has had its chance.
	other := s.AddNode()
	s.Repo.Commit("Add another app", testkit.Files{"other/deploy.yaml": "tasks: [{file: {path: f, content: x}}]"})
	s.Project("other", "--path", "other", "--node", other.Name, "--drift", "repair")
	witness := s.Deploy("other")
	testkit.Must(t, os.Remove(filepath.Join(other.AppDir("other"), "other/f")))
	s.AwaitReceipt(witness, "rollout.started")
	s.Happened("")

	hold("--end")
	s.AwaitStatus("shop", "in sync")
	s.Happened("drain 1, v1 1, undrain 1")
	runs := s.Receipts(&deployv1.ReceiptFilter{ProposalId: p.ID, Kind: "run.succeeded"})
	repair := runs[len(runs)-1]
	testkit.Equal(t, "a repair, in a later generation", repair.GetCause() == deployv1.Cause_CAUSE_REPAIR && repair.GetFence().GetGeneration() > p.Rollout.Fence.Generation, true)
	s.Ctl("admin", "audit", "list", "--node", "node-1").OK("node.held", "node.released")
}

func TestARepairThatAHoldRefusedComesAsSoonAsTheHoldEnds(t *testing.T) {
	r := shop(t, scenario.Watchful)
	p, node := r.Deploy("shop"), r.Nodes[0]
	testkit.Files{"shop/version": "by hand"}.WriteTo(t, node.AppDir("shop"))
	r.AwaitStatus("shop", "drifted: (release)")

	// The paused agent cannot tell the server of the hold before the repair is on its way.
	hold := []string{rig.Bin(t, "node-agent"), "hold", "--state-dir", node.StateDir}
	node.Pause()
	r.Run("", hold...).OK()
	r.Project("shop", "--drift", "repair")
	r.AwaitReceipt(p, "rollout.started")
	node.Resume()
	r.AwaitReceipt(p, "run.skipped")

	r.Run("", append(hold, "--end")...).OK()
	r.AwaitStatus("shop", "in sync")
}

func TestADeadStatelessReplicaIsReplaced(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2, ServerFlags: impatient})
	dead, spare := r.Nodes[0], r.Nodes[1]
	r.Project("shop", "--replicas", "1", "--follow")
	r.Project("db", "--path", "shop", "--replicas", "1", "--follow", "--stateful")
	r.Ctl("admin", "node", "cordon", spare.Name).OK()
	p := r.Deploy("shop")
	r.Deploy("db")
	// As a node reports it of an image that declares a volume.
	r.Project("cache", "--path", "shop", "--replicas", "1", "--follow")
	r.Deploy("cache")
	r.Exec("UPDATE app_reports SET volume_services = '{redis}' WHERE project = 'cache'")
	r.Ctl("admin", "node", "uncordon", spare.Name).OK()

	dead.Kill()
	r.AwaitStatus("shop", p.Applied("node-2", "succeeded in sync"), "node-1 stop")
	dead.Start()
	r.AwaitStatus("shop", "node-1 stop "+p.Commit[:10]+" stopped "+p.ID+" succeeded")
	testkit.Equal(t, "what ran", ran(dead)+"|"+ran(spare), "v1 one\nstopped\n|v1 one\n")
	testkit.Equal(t, "the apps with data, on the spare", testkit.Read(spare.AppDir("db"), "shop/ran")+testkit.Read(spare.AppDir("cache"), "shop/ran"), "")

	r.Ctl("admin", "node", "remove", dead.Name, "--force").OK()
	r.Ctl("author", "prepare", "db").Exits(2, "(removed), and this would start it on", "--fresh-data db")
	r.AwaitStatus("db", "deployed, but runs on no node", "may still run on node-1")
}
