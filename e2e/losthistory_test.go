package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// shopWithStandby is shop on a PostgreSQL server of its own, which can fail over.
func shopWithStandby(t *testing.T, nodes int) *rig.Rig {
	t.Helper()
	return shop(t, rig.Options{Nodes: nodes, AsDeployed: true, PostgresSettings: []string{"fsync=off"}})
}

// failOver returns once the server says why changes are held, and every node has reported to the new database.
func failOver(r *rig.Rig, witnesses string) {
	r.T.Helper()
	testkit.Must(r.T, r.Postgres.FailOver(r.T.Context()))
	testkit.Eventually(r.T, "changes are held by "+witnesses, func() bool {
		return strings.Contains(r.Ctl("admin", "status").Stdout, "the checkpoint kept by "+witnesses)
	})
	testkit.Eventually(r.T, "every node has reported", func() bool {
		return r.Query("SELECT count(*) FROM node_reports WHERE incarnation <> database_incarnation()") == "0"
	})
}

func TestAFailoverRepeatsNoMigrationAndRecoverRebuildsFromReports(t *testing.T) {
	r := shopWithStandby(t, 2)
	migrations := filepath.Join(r.Dir, "migrations")
	r.Repo.Commit("Migrate", testkit.Files{"shop/deploy.yaml": scenario.Journalling + "before: [{command: {run: 'echo once >> " + migrations + "'}}]"})
	r.Repo.Commit("Add a blog", testkit.Files{"blog/deploy.yaml": scenario.Journalling, "blog/version": "v1"})
	r.Repo.Commit("Add a forum", testkit.Files{"forum/deploy.yaml": scenario.Journalling + "rollout: {canary: 1, pause_after_canary: true}"})
	r.Project("forum", "--path", "forum", "--all")
	paused := r.Launch("forum")
	r.AwaitReceipt(paused, "rollout.paused")
	r.Project("blog", "--path", "blog", "--node", "node-2")
	r.Project("wiki", "--path", "blog", "--node", "node-2")
	p, blog := r.Prepare("shop"), r.Prepare("blog")
	r.Nodes[0].Pause()
	r.Approve("reviewer", p).OK()
	r.AwaitReceipt(p, "rollout.wave")
	testkit.Must(t, r.Postgres.CopyToStandby())
	r.Nodes[0].Resume()
	r.Wait(p).OK()
	r.Finish(blog)
	r.Deploy("wiki")

	failOver(r, "node-1, node-2 and a server")
	r.Nodes[0].AwaitLog("refused a call")
	r.Ctl("author", "retry", p.ID).Exits(3, "log_diverged")
	testkit.Equal(t, "runs while held", r.Show(p).Runs(), "node-1 before allocated, node-1 apply queued, node-2 apply queued")
	for _, n := range r.Nodes {
		testkit.Equal(t, "links of "+n.Name, strings.Count(n.Log(), "msg=linked"), 1)
	}

	// The blog's revision does not name node-1, whatever that says.
	r.Exec(`INSERT INTO app_reports SELECT (jsonb_populate_record(app_reports, jsonb_build_object('node_id', nodes.id))).*
		FROM app_reports, nodes WHERE project = 'blog' AND name = 'node-1'`)
	r.Ctl("admin", "recover", "-m", "the standby lagged").OK("2 succeeded, 1 skipped, 1 lost",
		blog.ID+" is applied on node-2,", "wiki: revision", "is on node-1, and stays unrecorded")
	r.RenewTokens()
	ended := r.Show(p)
	testkit.Equal(t, "the rollout", ended.Rollout.State+": "+ended.Runs(), "succeeded: node-1 before lost, node-1 apply succeeded, node-2 apply succeeded")
	testkit.Equal(t, "the paused rollout", r.Show(paused).Runs(), "node-1 apply succeeded, node-2 apply skipped")
	r.Ctl("author", "retry", p.ID).Exits(3, "nothing_to_retry")
	r.AwaitStatus("shop", p.Applied("node-1", "succeeded in sync"), p.Applied("node-2", "succeeded in sync"))
	r.AwaitStatus("blog", blog.Applied("node-2", "succeeded in sync"))
	r.AwaitStatus("wiki", "unrecorded")
	testkit.Equal(t, "the blog's run", r.AwaitReceipt(blog, "run.succeeded").GetNode(), "node-2")
	r.Wait(blog).Exits(3, "[expired]", "It may have run")

	// A node that then lacks the revision gets it without the migration.
	r.Exec("UPDATE runs SET reverted = true WHERE action = 'apply' AND proposal_id = '" + p.ID + "'")
	r.Ctl("author", "retry", p.ID, "--wait").OK()
	testkit.Equal(t, "migrations", testkit.Read(migrations), "once\n")
	r.Ctl("admin", "audit", "verify").OK()
}

func TestAFailoverThatLosesARejectionDispatchesNothing(t *testing.T) {
	r := shopWithStandby(t, 1)
	p := r.Prepare("shop", "--at", "1h")
	r.Approve("reviewer", p).OK()
	testkit.Must(t, r.Postgres.CopyToStandby())
	r.Ctl("reviewer2", "reject", p.ID, "-m", "it drops a table").OK()

	failOver(r, "a server")
	r.Exec("UPDATE proposals SET not_before = now()")
	testkit.Eventually(t, "the proposal is held", func() bool { return r.Show(p).Reason == "log_diverged" })
	r.Ctl("admin", "recover", "--moved", "-m", "surely nothing").Exits(3, "a server saw history")
	r.Ctl("admin", "recover", "-m", "the standby lagged").OK("expired 1 open proposal")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "")

	// A restart loses nothing.
	r.RenewTokens()
	r.Deploy("shop")
	testkit.Must(t, r.Postgres.CopyToStandby())
	testkit.Must(t, r.Postgres.FailOver(t.Context()))
	testkit.Eventually(t, "the node has reported", func() bool {
		return r.Query("SELECT count(*) FROM node_reports WHERE incarnation = database_incarnation()") == "1"
	})
	testkit.Equal(t, "receipts of divergence", r.Query("SELECT count(*) FROM receipts WHERE kind = 'log.diverged'"), "1")
}

func TestARunWhoseStartWasLostIsNotSkipped(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	const loseStart = "UPDATE runs SET state = 'allocated', started_at = NULL"
	p, latch := scenario.InMidRun(t, r, "")
	r.Server.Stop()
	r.Exec(loseStart)
	r.Server.Start()
	testkit.Eventually(t, "the node has told of its start", func() bool { return r.Show(p).Runs() == "node-1 apply running" })

	r.Exec(loseStart)
	latch.Release()
	r.Wait(p).OK()
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "began\nended\n")

	r.Nodes[0].Stop()
	kept, err := ledger.ReadKept(filepath.Join(r.Nodes[0].StateDir, "checkpoint"))
	testkit.Must(t, err)
	own, err := kept.Open()
	testkit.Must(t, err)
	testkit.Equal(t, "its checkpoint covers the outcome", own.Size >= r.AwaitReceipt(p, "run.succeeded").GetNumber(), true)
}

func TestANodesBareWordHoldsNoOtherNode(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	liar := r.Nodes[1]
	r.Deploy("shop")
	liar.Stop()
	own := testkit.Read(liar.StateDir, "checkpoint")
	testkit.Files{
		"checkpoint": strings.Replace(own, "\n"+strings.Split(own, "\n")[2]+"\n", "\n999\n", 1),
		"fence.json": `{"term": 1, "projects": {"default/shop": {"generation": 999}}}`,
	}.WriteTo(t, liar.StateDir)
	liar.Start()

	r.Repo.Commit("Bear one node", testkit.Files{"shop/deploy.yaml": scenario.Journalling + "rollout: {max_offline: 1}"})
	testkit.Equal(t, "runs", r.Deploy("shop").Runs(), "node-1 apply succeeded, node-2 apply skipped")
	// The agent names the forged checkpoint when it links, and may have replaced it by now.
	r.Ctl("admin", "audit", "list", "--kind", "node.damaged").OK("node-2 has damaged state: checkpoint is damaged")
	r.Run("", rig.Bin(t, "node-agent"), "mend", "--state-dir", liar.StateDir).OK()
	r.AwaitStatus("shop", "unrecorded: it has accepted generation 999")
	r.Ctl("admin", "status", "shop").OK("1 in sync, 1 unrecorded")
	testkit.Equal(t, "receipts about the log", len(r.Receipts(&deployv1.ReceiptFilter{Kind: "log"})), 0)
}

func TestTheCheckpointOfAStartOrARefusalIsWeighed(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	restore := r.Backup()
	ended := r.Deploy("shop").Rollout
	r.Nodes[0].Stop()
	restore()
	lost, err := ledger.ReadKept(filepath.Join(r.Nodes[0].StateDir, "checkpoint"))
	testkit.Must(t, err)
	node, run := deployv1.NewNodeServiceClient(dialAs(t, r, r.Nodes[0])), ended.Runs[0].ID

	_, err = node.StartRun(t.Context(), &deployv1.StartRunRequest{RunId: run, Checkpoint: lost.Checkpoint})
	testkit.Fails(t, err, "checkpoint kept by node-1")
	r.Exec("UPDATE nodes SET witness = 'agrees'")
	_, err = node.RefuseRun(t.Context(), &deployv1.RefuseRunRequest{RunId: run, Checkpoint: lost.Checkpoint})
	testkit.Must(t, err)
	testkit.Equal(t, "the node after its refusal", r.Query("SELECT witness FROM nodes"), "diverged")
}
