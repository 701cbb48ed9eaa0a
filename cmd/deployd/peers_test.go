package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const balancerApp = `
vars: {backend: api}
peers:
  api: {project: "${{ vars.backend }}"}
tasks:
  - file: {path: servers, content: "${{ peers.api.map(p, p.name + '=' + p.address).join(' ') }}"}
runbooks:
  count: {tasks: [{command: {run: 'echo counted ${{ size(peers.api) }}'}}]}
`

// balanced has three nodes. The project lb is for node-1, and its peers are the nodes of api, which is for the others.
func balanced(t *testing.T) (r *rig.Rig, servers func() string) {
	t.Parallel()
	r = rig.New(t, rig.Options{Nodes: 3})
	r.Repo.Commit("Add the apps", testkit.Files{
		"monitor/deploy.yaml": strings.Replace(balancerApp, `project: "${{ vars.backend }}"`, "labels: {tier: api}", 1),
		"lb/deploy.yaml":      balancerApp, "api/deploy.yaml": "{tasks: [{file: {path: out, content: x}}], stop: [{file: {path: out, absent: true}}]}",
	})
	for i := 2; i <= 3; i++ {
		r.Ctl("admin", "node", "label", fmt.Sprint("node-", i), "tier=api").OK()
	}
	r.Ctl("admin", "node", "set", "node-2", "--address", "10.0.0.2").OK()
	r.Project("api", "--path", "api", "--label", "tier=api")
	r.Project("lb", "--path", "lb", "--node", "node-1")
	return r, func() string { return testkit.Read(r.Nodes[0].AppDir("lb"), "lb", "servers") }
}

func TestAChangeOfPeersMakesAProposalStaleAndADeployDue(t *testing.T) {
	r, servers := balanced(t)
	isDue := func() bool { return strings.Contains(r.Ctl("admin", "status").OK(), "a deploy is due") }
	r.Ctl("author", "prepare", "lb").Exits(2, "lb/deploy.yaml:4: peers.api: it asks for the nodes of project api, and there are none", "[no_matching_node]")
	r.Ctl("author", "prepare", "lb", "--var", "backend=apj").Exits(2, "there is no project apj")
	r.Deploy("api")
	first := r.Prepare("lb")
	testkit.Contains(t, r.Reads(first), "+ api (the nodes of project api: 2 nodes) + node-2 at 10.0.0.2 {tier=api} + node-3 at node-3", "no address is set for node-3")
	r.Finish(first)
	testkit.Equal(t, "the servers", servers(), "node-2=10.0.0.2 node-3=node-3")

	// Neither a node that is away, nor a cordon, nor another name for the project is a change.
	open := r.Prepare("lb", "--rerun")
	r.Nodes[2].Stop()
	r.AwaitConnected(r.Nodes[2], false)
	r.Ctl("admin", "node", "cordon", "node-2").OK()
	r.Ctl("admin", "project", "rename", "api", "backend").OK()
	testkit.Equal(t, "due", isDue(), false)
	r.Finish(open)
	r.Nodes[2].Start()
	r.Ctl("admin", "node", "uncordon", "node-2").OK()

	pinned := r.Prepare("lb", "--pin")
	testkit.Contains(t, r.Reads(pinned), "That is now called backend")
	r.Ctl("author", "node", "set", "node-3", "--address", "10.0.0.3").Exits(4)
	r.Ctl("admin", "node", "set", "node-3", "--address", "10.0.0.3; evil").Exits(2, "is not a valid address")
	r.Ctl("admin", "node", "set", "node-3", "--address", "10.0.0.3").OK("address: unset -> 10.0.0.3")
	r.Ctl("author", "node", "show", "node-3").OK("10.0.0.3")
	const moved = "in peers.api, node-3 has the address 10.0.0.3 in place of node-3"
	r.Wait(pinned).Exits(3, moved, "[stale_revision]")
	r.Ctl("author", "status", "lb").OK("a deploy is due: "+moved, "deployctl prepare lb --current")
	r.Ctl("author", "status", "-o", "json").OK(`"deploy_due": true`)
	console := scenario.VisitAs(t, r, "reviewer")
	testkit.Contains(t, console.Get("/projects").Body, "a deploy is due: peers.api has changed")
	testkit.Contains(t, console.Get("/fleet").Body, "10.0.0.3")

	due := r.Prepare("lb", "--current")
	testkit.Contains(t, console.Get("/proposals/"+due.ID).Body, "node-3 has the address 10.0.0.3")
	r.Ctl("reviewer", "sign", due.ID, "--show", "--key", r.Key("reviewer")).OK("the peers api", `+ nodes[node-3].address: "10.0.0.3"`, "+node-2=10.0.0.2 node-3=10.0.0.3")
	r.Finish(due)
	testkit.Equal(t, "due after the deploy", isDue(), false)

	r.AwaitConnected(r.Nodes[2], true)
	r.Project("monitor", "--path", "monitor", "--node", "node-1", "--node", "node-3")
	r.Deploy("monitor")
	drain := proposedTrain(r, "node drain node-3")
	r.Ctl("reviewer", "show", drain.GetId()).OK("on node-3, which 2 other projects will go on using as a peer")
	r.Approve("reviewer", asOne(drain), "--wait").OK()
	r.Ctl("author", "status", "lb").OK("node-3 has left")
	r.Ctl("author", "status", "monitor").OK("node-3 has left")
	r.Ctl("admin", "grant", "add", "author", "on_call").OK()
	r.Ctl("admin", "logs", r.Proposal("author", "run", "lb", "count", "--wait").ID).OK("counted 2")

	// Other peers are no release to go back from, and whoever is on call cannot bring in any that nobody has approved.
	r.Ctl("author", "rollback", "lb").Exits(2, "no earlier successful deploy")
	scenario.SetPolicy(r, "lb", "on_call: 1d")
	r.Ctl("author", "rollback", "lb", "--to", first.ID, "--on-call").Exits(3, "peers", "[exception_not_allowed]")
	back := r.Proposal("author", "rollback", "lb", "--to", first.ID)
	testkit.Contains(t, r.Reads(back), "- node-3 at 10.0.0.3", "with today's peers")
	r.Finish(back)
	testkit.Equal(t, "the servers after a rollback", servers(), "node-2=10.0.0.2")
}

func TestPeersAcrossTrainsPromotionsPoolsAndPlans(t *testing.T) {
	r, servers := balanced(t)
	r.AwaitTrain(launchAsPlanned(t, r, "api lb"), "succeeded")
	testkit.Equal(t, "the servers of a first deploy", servers(), "node-2=10.0.0.2 node-3=node-3")
	r.Ctl("admin", "node", "label", "node-3", "--unset", "tier").OK()
	r.Ctl("author", "prepare", "api,lb").Exits(2, "Put lb in a later stage")
	r.Ctl("author", "prepare", "lb", "api").OK("A later stage of the train changes this project's peers")
	r.AwaitTrain(r.LaunchTrain("api lb"), "succeeded")
	testkit.Equal(t, "the servers after a move", servers(), "node-2=10.0.0.2")

	r.Deploy("lb", "--var", "word=bad")
	scenario.SetPolicy(r, "lb", "on_call: 1d")
	r.Ctl("admin", "grant", "add", "author", "on_call").OK()
	r.Ctl("author", "rollback", "lb", "--on-call", "--wait").OK("- word")

	// The target of a promotion has its own peers, which here are its own nodes.
	r.Project("lb-prod", "--path", "lb", "--node", "node-1", "--node", "node-3")
	testkit.Contains(t, r.Reads(r.Prepare("lb-prod", "--from", "lb")), "peers.api has the same nodes as in lb")
	r.Project("lb-prod", "--var", "backend=lb-prod")
	r.Deploy("lb-prod", "--from", "lb")
	testkit.Equal(t, "its own peers", testkit.Read(r.Nodes[2].AppDir("lb-prod"), "lb", "servers"), "node-1=node-1 node-3=node-3")
	testkit.Equal(t, "due", strings.Contains(r.Ctl("admin", "status").OK(), "is due"), false)

	r.Ctl("admin", "pool", "create", "payments", "--allow", "ledger").OK()
	r.Project("ledger", "--pool", "payments")
	r.Ctl("admin", "org", "create", "other").OK()
	r.Project("foreign", "--org", "other")
	for _, hidden := range []string{"ledger", "foreign"} {
		r.Ctl("author", "plan", "lb", "--var", "backend="+hidden).Exits(2, "there is no project "+hidden+" in a pool that allows lb")
	}

	// A stranger's commit gets the peers that are deployed, and cannot tell whether another project exists.
	r.Repo.Git("checkout", "-q", "--detach")
	r.Repo.Commit("Ask for more", testkit.Files{"lb/deploy.yaml": strings.Replace(balancerApp, "peers:", "peers:\n  a: {project: lb-prod}\n  b: {project: nowhere}", 1)})
	r.Repo.Git("update-ref", "refs/pull/7/head", "HEAD")
	r.Repo.Git("checkout", "-q", "-")
	r.Ctl("author", "plan", "lb", "--ref", "refs/pull/7/head").OK("project api: 1 node", "project lb-prod, not looked up", "project nowhere, not looked up")
}
