package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// snapshot returns a function that puts a node's disk back as it now is. The app is in the state folder.
func snapshot(r *rig.Rig, n *rig.Node) (restore func()) {
	kept := filepath.Join(r.T.TempDir(), "snapshot")
	n.Stop()
	r.Run("", "cp", "-a", n.StateDir, kept).OK()
	n.Start()
	return func() {
		n.Stop()
		testkit.Must(r.T, os.RemoveAll(n.StateDir))
		r.Run("", "cp", "-a", kept, n.StateDir).OK()
		n.Start()
	}
}

func TestPromise12StatusIsWhatNodesReport(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	v1 := s.Deployed("v1", "")
	restore := snapshot(s.Rig, s.Nodes[1])
	v2 := s.Deployed("v2", "")
	old, latest := v1.Commit[:10], v2.Commit[:10]
	s.AwaitStatus("shop", "Running "+latest+" on 2", "Nodes 2 in sync")
	s.Ctl("author", "prepare", "shop").OK("othing to do")

	// The cordon keeps the node as the snapshot has it.
	s.Ctl("admin", "node", "cordon", "node-2").OK()
	restore()
	row := " apply " + latest + " " + old + " " + v2.ID + " succeeded behind: it now has " + old + " (for "
	s.AwaitStatus("shop", "node-2"+row, v2.Applied("node-1", "succeeded in sync"), latest+" on 1", old+" on 1", "behind on 1 node")
	testkit.Contains(t, strings.Join(strings.Fields(s.Ctl("admin", "node", "show", "node-2").OK()), " "), "shop"+row)
	s.Ctl("admin", "status").OK("deployed, with trouble", "1 in sync, 1 behind")
	if review := s.Ctl("author", "prepare", "shop").OK(); strings.Contains(review, "othing to do") {
		t.Errorf("a deploy would not mend the node:\n%s", review)
	}

	s.Ctl("admin", "node", "uncordon", "node-2").OK()
	s.AwaitStatus("shop", v2.Applied("node-2", "succeeded in sync"), "Running "+latest+" on 2")
	s.Happened("drain 2, v2 2, undrain 2")
	reverted := s.Receipts(&deployv1.ReceiptFilter{Kind: "node.reverted"})
	testkit.Equal(t, "receipts", len(reverted), 1)
	testkit.Contains(t, reverted[0].GetSummary(), "node-2", latest, "it now has "+old)

	// If the catch-up fails, the node goes back to what it really had.
	s.Mark("sick-v2-node-2")
	restore()
	s.AwaitStatus("shop", v1.Applied("node-2", "succeeded behind"))
	testkit.Equal(t, "what the hosts have", s.Versions(), "v2 v1")
}

func TestPromise12AFleetOnTwoCommitsIsNotInSync(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	v1 := s.Deployed("v1", "")
	s.Release("v2", "rollout: {pause_after_canary: true}")
	v2 := s.Launch("shop")
	s.AwaitReceipt(v2, "rollout.paused")
	s.Ctl("author", "cancel", v2.ID).OK()
	s.AwaitStatus("shop", "Nodes 2 behind", v1.Commit[:10]+" on 1", v2.Commit[:10]+" on 1",
		v2.Applied("node-1", "succeeded behind: it has "+v2.ID), v1.Applied("node-2", "succeeded behind: it lacks "+v2.ID))

	s.Finish(s.Proposal("author", "rollback", "shop", "--to", v1.ID))
	s.AwaitStatus("shop", "Running "+v1.Commit[:10]+" on 2", "Nodes 2 in sync")
}

func TestPromise12AnAppThatTheDatabaseLacksIsShown(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	restore := r.Backup()
	p := r.Deploy("shop")
	r.Project("blog", "--path", "shop", "--all")
	r.Deploy("blog")
	restore()

	r.AwaitStatus("shop", "runs, with no deploy on record", "node-1 - - "+p.Commit[:10]+" - - unrecorded: it has revision")
	r.Ctl("admin", "status").OK("! blog is installed on node-1, and the database has no such project")
	r.Ctl("admin", "node", "show", "node-1").OK("has apps that are not in the database: blog", "unrecorded")
	r.Ctl("admin", "node", "show", "node-2").Exits(2, "has no node node-2")
}

// The test speaks protocol 1, as an agent of the first release does.
func TestPromise12AnAgentThatSendsNoReportsDeploysAndIsShownAsSuch(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Deploy("shop")
	r.Nodes[0].Stop()
	agent, ctx := deployv1.NewNodeServiceClient(dialAs(t, r, r.Nodes[0])), t.Context()
	link, err := agent.Link(ctx, &deployv1.LinkRequest{Protocols: &deployv1.Protocols{Oldest: 1, Newest: 1}})
	testkit.Must(t, err)
	r.AwaitStatus("shop", " unknown ", "succeeded not reporting", "no reports come from 1 node")
	r.Ctl("admin", "nodes").OK("not reporting")

	p := r.Launch("shop")
	var message *deployv1.LinkResponse
	for message.GetCall() == nil {
		message, err = link.Recv()
		testkit.Must(t, err)
	}
	run := message.GetCall().GetRunId()
	started, err := agent.StartRun(ctx, &deployv1.StartRunRequest{RunId: run, Fence: message.GetCall().GetFence()})
	testkit.Must(t, err)
	testkit.Equal(t, "granted", started.GetGranted(), true)
	_, err = agent.EndRun(ctx, &deployv1.EndRunRequest{RunId: run, State: deployv1.RunState_RUN_STATE_SUCCEEDED})
	testkit.Must(t, err)
	r.Wait(p).OK("succeeded")
	r.AwaitStatus("shop", p.ID+" succeeded not reporting")

	_, err = agent.ReportDrift(ctx, &deployv1.ReportDriftRequest{RunId: run, Tasks: []string{"conf"}})
	testkit.Must(t, err)
	r.AwaitStatus("shop", "drifted: conf")
}

func TestPromise12ADeployThatFailsAndChangesNothingLeavesTheAppWatched(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 1, AgentEnv: []string{"NODE_AGENT_HEALTH_INTERVAL=200ms"}})
	v1 := s.Deployed("v1", "")
	heal := s.Mark("sick-v1-node-1")
	s.AwaitStatus("shop", v1.Applied("node-1", "succeeded unhealthy"))
	s.Wait(s.Launch("shop")).Exits(1, "the app was changed on no node")
	heal()
	s.AwaitStatus("shop", v1.Applied("node-1", "succeeded in sync"))
}
