package main

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAFailedRepairDrainsNoOtherNodeAndCanBeRetriedAfterARollback(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2, AgentEnv: scenario.Watchful.AgentEnv})
	good := s.Deployed("v1", oneByOne)
	s.Release("v2", oneByOne)
	s.Mark("sick-v2-node-1")
	s.Wait(s.Launch("shop")).Exits(1, "rolled back")
	s.Happened("*")

	heal1, heal2 := s.Mark("sick-v1-node-1"), s.Mark("sick-v1-node-2")
	for _, n := range s.Nodes {
		testkit.Files{"shop/conf": "by hand"}.WriteTo(t, n.AppDir("shop"))
	}
	s.AwaitStatus("shop", "drifted on 2 nodes")
	s.Project("shop", "--drift", "repair")
	s.AwaitStatus("shop", "repairs and catch-ups wait")
	s.AwaitRepairPass()
	s.Happened("drain 1, v1 1")

	heal1()
	heal2()
	s.Ctl("author", "retry", good.ID, "--wait").OK()
	s.AwaitStatus("shop", good.Applied("node-2", "succeeded in sync"))
	s.Happened("undrain 1, drain 2, v1 2, undrain 2")
}

func TestARepairThatDoesNotLastIsGivenUp(t *testing.T) {
	s := scenario.NewStage(t, scenario.Watchful)
	s.Repo.Commit("Never converge", testkit.Files{"shop/deploy.yaml": "tasks: [{command: {run: 'echo >> ran', unless: 'false'}}]"})
	s.Project("shop", "--drift", "repair")
	p := s.Deploy("shop")
	s.AwaitStatus("shop", "repairs held: it has drifted again after 3 repairs in a day")
	s.AwaitRepairPass()
	testkit.Equal(t, "repairs", len(s.Receipts(&deployv1.ReceiptFilter{ProposalId: p.ID, Kind: "rollout.started"})), 3)
	history := scenario.VisitAs(t, s.Rig, "reviewer").Get("/projects/shop").Body
	testkit.Equal(t, "repairs that History credits to nobody", strings.Count(history, "started automatically"), 3)
}

func TestWhatTagsLeaveUndoneIsSaid(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	release := func(version string) {
		s.Repo.Commit("Release "+version, testkit.Files{"shop/deploy.yaml": strings.ReplaceAll(`
tasks: [{file: {path: conf, content: VERSION}}, {tags: [motd], file: {path: motd, content: VERSION}}]
health: [{command: test VERSION != v3, timeout: 1s}]`, "VERSION", version)})
	}
	release("v1")
	s.Deploy("shop")
	s.Ctl("admin", "node", "cordon", "node-2").OK()
	release("v2")
	s.Deploy("shop")
	tagged := s.Deploy("shop", "--tags", "motd")
	row := tagged.Applied("", "succeeded ")
	s.Ctl("admin", "node", "uncordon", "node-2").OK()
	s.AwaitStatus("shop", "node-1"+row+"in sync", "node-2"+row+"behind", "behind on 1 node")

	release("v3")
	s.Wait(s.Launch("shop")).Exits(1, "ONLY IN PART on node-1")
	s.AwaitStatus("shop", "node-1"+row+"behind", "behind on 2 nodes")
	release("v4")
	whole := s.Deploy("shop")
	s.AwaitStatus("shop", whole.Applied("node-1", "succeeded in sync"))
}

func TestARollbackThatCannotUndrainHasFailed(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 1})
	plain := s.Deploy("shop")
	s.Release("v2", "")
	s.Mark("sick-v2-node-1")
	s.Wait(s.Launch("shop")).Exits(1, "THE ROLLBACK FAILED", "STILL DRAINED")
	s.Ctl("author", "retry", plain.ID, "--wait").OK()
}

func TestNodesThatAFailedRollbackDidNotReachAreBehind(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 3})
	s.Deployed("v1", oneByOne)
	s.Release("v2", oneByOne)
	s.Mark("sick-v2-node-3")
	s.Mark("sick-v1-node-1")
	bad := s.Launch("shop")
	s.Wait(bad).Exits(1, "THE ROLLBACK FAILED")
	s.AwaitStatus("shop", bad.Applied("node-2", "succeeded behind"), "behind on 2 nodes")
	s.Ctl("admin", "history", "shop").OK("rollback from")
}

func TestARollbackLeavesACatchUpOwed(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	s.Deployed("v1", "")
	s.Ctl("admin", "node", "cordon", "node-2").OK()
	missed := s.Deployed("v2", "")
	s.Release("v3", "rollout: {pause_after_canary: true}")
	s.Mark("sick-v3-node-2")
	p := s.Launch("shop")
	s.AwaitReceipt(p, "rollout.paused")
	s.Ctl("admin", "node", "uncordon", "node-2").OK()
	s.Ctl("author", "resume", p.ID).OK()
	s.Wait(p).Exits(1, "rolled back on 2 nodes")
	s.AwaitStatus("shop", missed.Applied("node-2", "succeeded in sync"))
	testkit.Equal(t, "versions", s.Versions(), "v2 v2")
}
