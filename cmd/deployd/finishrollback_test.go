package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestARollbackIsFinishedWithNoApprovalAndWithinItsLimits(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 3})
	s.Trust(s.TrustFile("projects: [{match: '*', threshold: 1}]", "reviewer"))
	s.Release("v1", oneByOne)
	good := s.Prepare("shop")
	s.Countersign("reviewer", good, "--wait").OK()
	s.Ctl("author", "finish-rollback", good.ID).Exits(3, "[nothing_to_finish]")
	s.Release("v2", oneByOne)
	s.Mark("sick-v2-node-3")
	heal := s.Mark("sick-v1-node-1")
	bad := s.Prepare("shop")
	s.Countersign("reviewer", bad, "--wait").Exits(1, "THE ROLLBACK FAILED", "deployctl finish-rollback "+bad.ID)
	testkit.Equal(t, "versions", s.Versions(), "v1 v2 v1")
	scenario.Freeze(s.Rig, "shop")
	expire(s.Rig)

	// It stops at the same node again, and leaves the one that still serves.
	s.Ctl("author", "finish-rollback", bad.ID, "--wait").Exits(1, "THE ROLLBACK FAILED")
	testkit.Equal(t, "the second rollback", s.Show(bad).Rollout.Rollback.String(), "node-1 apply failed, node-2 apply skipped")

	// It goes past a cordoned node.
	s.Ctl("admin", "node", "cordon", "node-1").OK()
	s.Happened("*")
	s.Ctl("author", "finish-rollback", bad.ID, "--wait", "-m", "node-1 can wait").OK("rolled back on 1 node", "left behind")
	s.Happened("drain 2, v1 2, undrain 2")
	s.Ctl("author", "finish-rollback", bad.ID).Exits(3, "[nodes_away]", "node-1")

	// The freeze holds the catch-up of that node, and not the rollback.
	heal()
	s.Ctl("admin", "node", "uncordon", "node-1").OK()
	s.Ctl("reviewer", "finish-rollback", bad.ID, "--wait").OK("rolled back on 1 node")
	s.AwaitStatus("shop", "failed and rolled back",
		good.Applied("node-1", "succeeded in sync"), good.Applied("node-2", "succeeded in sync"), good.Applied("node-3", "succeeded in sync"))
	s.Ctl("author", "finish-rollback", bad.ID).Exits(3, "[nothing_to_finish]")

	started := s.Receipts(&deployv1.ReceiptFilter{ProposalId: bad.ID, Kind: "rollout.started"})
	testkit.Equal(t, "rollbacks", len(started), 4)
	testkit.Equal(t, "who asked", started[2].GetActor(), "author")
	testkit.Contains(t, started[2].GetSummary(), "finish the rollback on 2 nodes", "node-1 can wait")
	s.Ctl("admin", "audit", "verify").OK()
}

func TestAMembersRollbackIsFinishedAndLeavesTheEarlierStages(t *testing.T) {
	p := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	p.Deployed("db api")
	p.Release("v2", nil)
	p.Mark("sick-api-v2")
	heal := p.Mark("sick-api-v1")
	failed := p.AwaitTrain(p.LaunchTrain("db api"), "failed")
	api := rig.Member(failed, "api")
	mayMove(p.Rig, "author", api, "close finish_rollback")
	mayMove(p.Rig, "author", rig.Member(failed, "db"), "")

	heal()
	letGo := p.Mark("hold-api-v1")
	p.Ctl("author", "finish-rollback", api.ID).OK()
	p.AwaitOutput(api, "holding")
	p.Ctl("author", "cancel", api.ID, "--rollback").OK("this has canceled its ROLLBACK")
	p.Wait(api).Exits(1, "The rollback was canceled")
	letGo()
	p.Happened("*")
	p.Ctl("author", "finish-rollback", api.ID, "--wait").OK("rolled back on 1 node")
	p.Happened("api-v1")
	p.Ctl("author", "rollback", failed.GetId()).OK("Stage 1 of 1: db")
}

func TestOnlyACancelThatSaysSoStopsATrainsRollback(t *testing.T) {
	p := scenario.NewProduct(t, rig.Options{Nodes: 1}, "api", "worker")
	p.Deployed("api,worker")
	p.Release("v2", nil)
	p.Mark("sick-api-v2")
	p.Mark("hold-worker-v2")
	letFail := p.Mark("hold-api-v2")
	train := p.LaunchTrain("api,worker")
	worker := rig.Member(train, "worker")
	testkit.Eventually(t, "the worker holds", func() bool {
		return strings.Contains(p.Ctl("author", "logs", worker.ID).Stdout, "holding")
	})
	letFail()
	p.AwaitTrain(train, "rolling_back")

	// The worker has no rollback yet. To cancel its try would cancel the train, which then would start none.
	for _, which := range []string{train.GetId(), worker.ID} {
		p.Ctl("author", "cancel", which).Exits(3, "[moved_on]", "deployctl cancel "+which+" --rollback")
	}
	p.Ctl("author", "cancel", train.GetId(), "--rollback").OK()
	p.AwaitTrain(train, "canceled")
}

func TestTheUndoOfAFirstDeployIsFinished(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	// The failure on node-2 makes the drain before the undo of node-1 wait.
	s.Repo.Commit("Fail on the second node", testkit.Files{"shop/deploy.yaml": strings.ReplaceAll(oneByOne+`
drain: [{command: {run: 'while [ -e DIR/hold ]; do echo holding; sleep 0.1; done'}}]
undrain: [{command: {run: 'true'}}]
tasks:
  - file: {path: conf, content: v1}
  - command: {run: 'test ${{ node.name }} = node-1 || ! touch DIR/hold'}`, "DIR", s.Dir)})
	p := s.Launch("shop")
	s.AwaitOutput(p, "holding")
	s.Ctl("author", "cancel", p.ID, "--force").Exits(3, "[moved_on]", "deployctl cancel "+p.ID+" --rollback")
	s.Ctl("author", "cancel", p.ID, "--rollback").OK()
	s.Wait(p).Exits(1, "The rollback was canceled")
	testkit.Equal(t, "what the cancel has left", s.Versions(), "v1 ")

	testkit.Must(t, os.Remove(filepath.Join(s.Dir, "hold")))
	s.Ctl("author", "finish-rollback", p.ID, "--wait").OK("undone on 1 node")
	testkit.Equal(t, "what is left", s.Versions(), " ")
}

func TestARollbackOutlastsARunbookAndLeavesTheEarlierDeployCurrent(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	const app = oneByOne + "\nrunbooks: {look: {tasks: [{command: {run: 'true'}}]}}"
	s.Release("v1", app)
	good := s.Deploy("shop", "--version", "1.0")
	s.Release("v2", app)
	s.Mark("sick-v2-node-2")
	letGo := s.Mark("hold-v1-node-2")
	bad := s.Launch("shop", "--version", "2.0")
	s.AwaitOutput(bad, "holding")
	s.Ctl("author", "pause", bad.ID).OK()
	letGo()
	v := scenario.VisitAs(t, s.Rig, "author")
	const mayDiffer = "some nodes may differ"
	v.Get("/projects/shop/stop").Is(t, http.StatusOK, mayDiffer, "2.0")
	earlyStop := s.Proposal("author", "stop", "shop")

	// A runbook gives the paused rollback a new generation.
	s.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	s.Ctl("pager", "run", "shop", "look", "--node", "node-1", "--wait").OK()
	s.Ctl("author", "show", bad.ID).OK("rollback to 1.0 (" + good.ID + ")")
	s.Ctl("author", "resume", bad.ID).OK()
	s.Wait(bad).Exits(1, "rolled back on 2 nodes")
	s.AwaitStatus("shop", "failed and rolled back")

	lacks(t, v.Get("/projects/shop/rollback").Is(t, http.StatusOK, ">current<").Body, ">previous<")
	stop := v.Get("/projects/shop/stop").Is(t, http.StatusOK, good.Commit).Body
	lacks(t, stop, mayDiffer)
	lacks(t, stop, bad.Commit)
	// The end of the rollback has not made stale a stop that waited for it.
	s.Finish(earlyStop)
}
