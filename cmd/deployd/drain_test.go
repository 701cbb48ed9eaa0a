package main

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

// drainable has three nodes. All of these run on node-1: moving, with one replica that follows; spread, on all nodes;
// single, with no stop task; and data, which is stateful. An app fails on a node while there is a file "sick-NODE".
func drainable(t *testing.T) (r *rig.Rig, ranOn func(node int, project string) string) {
	t.Parallel()
	r = rig.New(t, rig.Options{Nodes: 3})
	app := strings.ReplaceAll(`
vars: {word: one, workers: 1}
rollout: {max_offline: 0}
before: [{command: {run: 'echo migrated >> DIR/migrations'}}]
tasks: [{command: {run: 'test ! -e DIR/sick-${{ node.name }} && echo "$(cat version) ${{ vars.word }} ${{ vars.workers + 1 }}" >> ran'}}]
stop: [{command: {run: 'echo stopped >> ran'}}]
`, "DIR", r.Dir)
	r.Repo.Commit("Add the apps", testkit.Files{
		"app/deploy.yaml": app, "app/version": "v1", "single/deploy.yaml": "tasks: [{file: {path: out, content: x}}]",
	})
	r.Ctl("admin", "node", "label", "node-1", "tier=web").OK()
	r.Project("moving", "--path", "app", "--label", "tier=web", "--replicas", "1", "--follow")
	r.Project("spread", "--path", "app", "--all")
	r.Project("single", "--path", "single", "--node", "node-1")
	r.Project("data", "--path", "single", "--node", "node-1", "--stateful")
	r.Deploy("moving", "--var", "word=kept", "--version", "1.4")
	r.AwaitTrain(r.LaunchTrain("spread,single,data"), "succeeded")
	r.Ctl("admin", "node", "label", "node-2", "tier=web").OK()
	r.Ctl("admin", "node", "set", "node-2", "--var", "workers=7").OK()
	return r, func(node int, project string) string {
		return testkit.Read(r.Nodes[node-1].AppDir(project), "app", "ran")
	}
}

func TestADrainEmptiesANodeAndItsRollbackRefillsIt(t *testing.T) {
	r, ranOn := drainable(t)
	cordon := func() string { return r.Query("SELECT cordoned::text FROM nodes WHERE name = 'node-1'") }
	const overrides = "SELECT string_agg(name || carried_vars::text || carried_placement::text, ' ' ORDER BY name) FROM projects"
	carried, migrations := r.Query(overrides), testkit.Read(r.Dir, "migrations")
	// None of these may go out with the drain.
	r.Repo.Commit("Release v2", testkit.Files{"app/version": "v2"})
	r.Project("spread", "--var", "word=undeployed")

	r.AddUser("teammate", &deployv1.Grant{Role: deployv1.Role_ROLE_REQUESTER, Project: "moving"})
	r.Ctl("teammate", "node", "drain", "node-1").Exits(4, "lacks the requester role on org default")
	r.Ctl("author", "node", "drain", "node-9").Exits(2, `there is no node "node-9"`)
	stale := proposedTrain(r, "node drain node-1 -m disks")
	inOrder(t, r.Ctl("reviewer", "show", stale.GetId()).OK(), "moving@1.4 and spread, then stop single", "a drain of node-1",
		"data is LEFT there: it is stateful", "moving starts on node-2, and then stops on node-1",
		"single stops on node-1, and will then run NOWHERE; with no stop task, it is only FORGOTTEN",
		"spread stops on node-1, and will then run on ONLY 2 nodes", "it cordons node-1")
	if seen := r.Ctl("teammate", "show", stale.GetId()).OK("moving starts on"); strings.Contains(seen, "data is") {
		t.Errorf("a project is named to someone who may not see it:\n%s", seen)
	}
	testkit.Contains(t, scenario.VisitAs(t, r, "reviewer").Get("/trains/"+stale.GetId()).Body, "Drain of node-1", "data is LEFT there")
	testkit.Equal(t, "cordoned before approval", cordon(), "false")

	r.Deploy("single", "--rerun")
	r.AwaitTrain(stale, "stale")
	drain := proposedTrain(r, "prepare --again "+stale.GetId())
	testkit.Must(t, os.WriteFile(filepath.Join(r.Dir, "sick-node-2"), nil, 0o600))
	r.Approve("reviewer", asOne(drain), "--wait").Exits(1, "not started: single")
	testkit.Equal(t, "cordoned after a failure", cordon(), "false")
	testkit.Must(t, os.Remove(filepath.Join(r.Dir, "sick-node-2")))

	r.Ctl("author", "retry", drain.GetId(), "--wait").OK("node-1 could STILL RUN data", "deployctl node uncordon node-1")
	testkit.Equal(t, "on the new node", ranOn(2, "moving"), "v1 kept 8\n")
	testkit.Equal(t, "on the old node", ranOn(1, "moving")+ranOn(1, "spread"), "v1 kept 2\nstopped\nv1 one 2\nstopped\n")
	testkit.Equal(t, "on a node that stays, whose vars have changed", strings.ReplaceAll(ranOn(2, "spread"), "v1 one 2\n", ""), "")
	testkit.Equal(t, "overrides", r.Query(overrides), carried)
	r.Ctl("admin", "nodes").OK("cordoned by the drain " + drain.GetId())
	r.Ctl("author", "node", "drain", "node-1").Exits(3, "can take nothing off node-1", "data is LEFT", "[node_in_use]")

	// A drain is no release to go back from.
	r.Ctl("author", "rollback", "moving").Exits(2, "no earlier successful deploy")

	back := proposedTrain(r, "rollback "+drain.GetId())
	if page := r.Ctl("reviewer", "show", back.GetId()).OK("the drain of node-1"); strings.Contains(page, "Cordoned now") {
		t.Errorf("it warns of the cordon that it lifts:\n%s", page)
	}
	r.Approve("reviewer", asOne(back), "--wait").OK()
	testkit.Equal(t, "cordoned after the rollback", cordon(), "false")
	testkit.Equal(t, "back on the old node", ranOn(1, "moving")+ranOn(1, "spread"),
		"v1 kept 2\nstopped\nv1 kept 2\nv1 one 2\nstopped\nv1 one 2\n")
	testkit.Equal(t, "on the replacement", ranOn(2, "moving"), "v1 kept 8\nstopped\n")
	testkit.Equal(t, "overrides after the rollback", r.Query(overrides), carried)
	testkit.Equal(t, "migrations", testkit.Read(r.Dir, "migrations"), migrations)

	r.Ctl("admin", "project", "rename", "data", "warehouse").OK()
	r.Ctl("reviewer", "show", drain.GetId()).OK("warehouse is LEFT there", "could STILL RUN warehouse")
}

func TestADrainMovesWhatItCanOffANodeThatIsAway(t *testing.T) {
	r, ranOn := drainable(t)
	r.Nodes[0].Stop()
	r.AwaitConnected(r.Nodes[0], false)
	drain := proposedTrain(r, "node drain node-1")
	r.Ctl("reviewer", "show", drain.GetId()).OK("single is LEFT there: it has no other node")
	r.Approve("reviewer", asOne(drain), "--wait").OK("could STILL RUN data, moving, single, spread")
	testkit.Equal(t, "on the new node", ranOn(2, "moving"), "v1 kept 8\n")

	r.Nodes[0].Start()
	testkit.Eventually(t, "the node stops what has left it", func() bool {
		return ranOn(1, "moving")+ranOn(1, "spread") == "v1 kept 2\nstopped\nv1 one 2\nstopped\n"
	})
	r.Approve("reviewer", asOne(proposedTrain(r, "node drain node-3")), "--wait").OK()
	r.Ctl("author", "node", "drain", "node-3").OK("Nothing runs on node-3")
	r.Ctl("admin", "node", "uncordon", "node-3").OK()
	r.Ctl("admin", "node", "remove", "node-3").OK()

	// A drain is neither a release to go back to, nor the end of one.
	scenario.SetPolicy(r, "spread", "on_call: 1d")
	r.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	r.Ctl("admin", "node", "uncordon", "node-1").OK()
	for _, word := range []string{"good", "bad"} {
		r.Exec("UPDATE proposals SET closed_at = closed_at - interval '30 days'")
		r.Deploy("spread", "--var", "word="+word)
		r.Approve("reviewer", asOne(proposedTrain(r, "node drain node-2")), "--wait").OK()
		r.Ctl("admin", "node", "uncordon", "node-2").OK()
	}
	r.Ctl("pager", "rollback", "spread", "--on-call", "--wait").OK(`"bad" -> "good"`, "succeeded on 2 nodes")
}
