package main

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestRunsWaitOldestFirstForASlot(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Ctl("admin", "node", "set", "node-1", "--max-jobs", "1").OK()
	running, latch := scenario.InMidRun(t, r, "")
	r.Repo.Commit("Add a queue", testkit.Files{"queue/deploy.yaml": "tasks: [{command: {run: 'echo ${{ vars.name }} >> " + r.Dir + "/order'}}]"})
	var waiting []rig.Proposal
	for _, name := range []string{"c", "a", "d", "b"} {
		r.Project(name, "--path", "queue", "--var", "name="+name)
		waiting = append(waiting, r.Launch(name))
	}
	r.Ctl("admin", "show", waiting[0].ID).OK("queued", "free slot")
	r.Ctl("author", "cancel", waiting[2].ID).OK()
	r.Wait(waiting[2]).Exits(1, "[rollout_canceled]")
	testkit.Equal(t, "what ran with no slot", testkit.Read(r.Dir, "order"), "")

	latch.Release()
	r.Wait(running).OK()
	r.Wait(waiting[3]).OK()
	testkit.Equal(t, "the order", testkit.Read(r.Dir, "order"), "c\na\nb\n")
}

func TestARunThatGetsNoSlotHasADeadline(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Ctl("admin", "node", "set", "node-1", "--max-jobs", "1").OK()
	scenario.InMidRun(t, r, "")
	r.Repo.Commit("Add a hasty app", testkit.Files{"hasty/deploy.yaml": "rollout: {timeout: 1s}\ntasks: [{command: {run: [date]}}]"})
	r.Project("hasty", "--path", "hasty")
	r.Wait(r.Launch("hasty")).Exits(1, "no free slot came within 1s")
}

func TestAJobGoesToTheLeastLoadedNodeAndChangesNoDesiredState(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	scenario.InMidRun(t, r, "")
	ranOn := scenario.AddReport(r)
	testkit.Equal(t, "runs", r.Deploy("report", "--any").Runs(), "node-2 job succeeded")
	r.Deploy("report", "--any")
	r.Deploy("report", "--job", "--node", "node-1")
	testkit.Equal(t, "where it ran", ranOn(), "node-2 node-2 node-1")
	r.Ctl("admin", "project", "archive", "report").OK()
}

func TestAJobThatWaitsIsSeenAndStaysWithinItsProjectsPool(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	ranOn := scenario.AddReport(r)
	r.Ctl("admin", "node", "cordon", "node-1").OK()
	p := r.Launch("report", "--any")
	testkit.Contains(t, r.Reads(p), "Cordoned now: node-1. The job waits for one.")
	r.Ctl("admin", "status").OK("the job " + p.ID + " is running")
	r.Ctl("admin", "project", "archive", "report").Exits(3, "has not ended")
	r.Ctl("admin", "pool", "create", "other").OK()
	r.Project("report", "--pool", "other")
	r.Wait(p).Exits(1, "the project has moved to another pool")

	r.Project("report", "--pool", "default")
	p = r.Launch("report", "--any")
	r.Ctl("admin", "node", "remove", "node-1").OK()
	r.Wait(p).Exits(1, "the node was removed")
	testkit.Equal(t, "where it ran", ranOn(), "")
}
