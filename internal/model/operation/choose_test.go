package operation

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

func deployOf(name string, day int, succeeded bool, books map[string]plan.Runbook) Deploy {
	stack := &plan.Stack{Services: []plan.Service{{Name: "web", Replicas: 1}}}
	return Deploy{
		Revision: &revision.Revision{Plan: plan.Plan{Runbooks: books, Stack: stack}}, Digest: digest.Of([]byte(name)),
		Proposal: id.Proposal(name), DispatchedAt: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC), Succeeded: succeeded,
	}
}

func tables(choices ...string) map[string]plan.RunbookInput {
	return map[string]plan.RunbookInput{"table": {Type: expr.String, Choices: choices, Default: &choices[0]}}
}

var (
	good = deployOf("good", 1, true, map[string]plan.Runbook{
		"backup": {Nodes: plan.OneNode, Inputs: tables("all", "orders")},
		"sweep":  {Nodes: plan.AllNodes, Inputs: tables("all", "orders")},
	})
	canary = deployOf("canary", 2, false, map[string]plan.Runbook{
		"backup": {Nodes: plan.OneNode},
		"sweep":  {Nodes: plan.AllNodes, Inputs: tables("users", "all"), NeedsApproval: true, StopsInFreeze: true},
		"fresh":  {Nodes: plan.AllNodes},
	})
)

// fleetOf makes the nodes a, b and so on. Each is well and has the good deploy, but for what its words say.
func fleetOf(nodes ...string) (installs []Install) {
	for n, words := range nodes {
		name := string(rune('a' + n))
		is := func(word string) bool { return strings.Contains(words, word) }
		i := Install{
			Node: id.Node("n-" + name), Name: name, Deploy: good, Phase: status.Applied, Health: status.Healthy,
			Connected: !is("away"), Cordoned: is("cordoned"), Drained: is("drained"), OtherPool: is("elsewhere"),
		}
		switch {
		case is("canary"):
			i.Deploy = canary
		case is("unhealthy"):
			i.Health = status.Unhealthy
		case is("unfinished"):
			i.Phase = status.Unfinished
		case is("dry"):
			i.Facts = facts.Facts{facts.DryRun: "true"}
		}
		installs = append(installs, i)
	}
	return installs
}

func TestAnOperationRunsWhereItCanDoMostGood(t *testing.T) {
	for _, c := range []struct {
		why, runbook, named string
		fleet               []string
		want, refusal       string
	}{
		{why: "the first by name", runbook: "backup", fleet: []string{"", ""}, want: "a"},
		{why: "a well node", runbook: "backup", fleet: []string{"unhealthy", "drained", "unfinished", "cordoned"}, want: "d"},
		{why: "an unwell node, if no other is connected", runbook: "backup", fleet: []string{"away", "unhealthy"}, want: "b"},
		{why: "no agent that only checks", runbook: "backup", fleet: []string{"dry", "unhealthy"}, want: "b"},
		{why: "not the canary of a deploy that has not succeeded", runbook: "backup", fleet: []string{"canary", "cordoned"}, want: "b"},
		{why: "not a cordoned node", runbook: "backup", fleet: []string{"cordoned", ""}, want: "b"},
		{why: "the node that is named", runbook: "backup", named: "b", fleet: []string{"", "unhealthy"}, want: "b"},
		{why: "all, also one that is away", runbook: "sweep", fleet: []string{"away", "cordoned", "elsewhere"}, want: "a b"},
		{why: "all that have it", runbook: "fresh", fleet: []string{"", "canary"}, want: "b"},
		{why: "a restart", fleet: []string{"unhealthy", "canary", "drained"}, want: "a b c"},

		{why: "nothing installed", refusal: "no node reports"},
		{why: "only in another pool", fleet: []string{"elsewhere"}, refusal: "a pool that it has left"},
		{why: "nobody connected", runbook: "backup", fleet: []string{"away", "away"}, refusal: "is connected: a, b"},
		{why: "a named node is away", runbook: "backup", named: "a", fleet: []string{"away", ""}, refusal: "is connected: a"},
		{why: "a named node lacks the runbook", runbook: "fresh", named: "a b", fleet: []string{"", "canary"}, refusal: "on a: "},
		{why: "two nodes for one run", runbook: "backup", named: "a b", fleet: []string{"", ""}, refusal: "runs on one node"},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := Request{Project: "shop", Operation: revision.Operation{Runbook: c.runbook}, Nodes: strings.Fields(c.named)}
			choice, err := r.Choose(fleetOf(c.fleet...))
			if c.refusal != "" {
				testkit.Fails(t, err, c.refusal)
				return
			}
			testkit.Must(t, err)
			testkit.Equal(t, "nodes", strings.Join(names(choice.Installs), " "), c.want)
		})
	}
}

func TestOnNodesThatDifferEveryRevisionHasItsSay(t *testing.T) {
	installs := fleetOf("", "canary", "")
	sweep := func(inputs map[string]string, nodes ...string) (Choice, error) {
		return Request{Operation: revision.Operation{Runbook: "sweep", Inputs: inputs}, Nodes: nodes}.Choose(installs)
	}
	c, err := sweep(nil)
	testkit.Must(t, err)
	testkit.Equal(t, "the stricter settings hold", c.Operation.NeedsApproval && c.Operation.StopsInFreeze, true)
	testkit.Equal(t, "a default on which they differ", text.Pairs(c.Operation.Inputs), "")
	testkit.Equal(t, "the lead", c.Lead.Proposal, "good")
	testkit.Equal(t, "sources", len(c.Operation.Sources), 2)

	_, err = sweep(map[string]string{"table": "orders"})
	testkit.Fails(t, err, "on b: ", "table")

	c, err = sweep(nil, "a", "c")
	testkit.Must(t, err)
	testkit.Equal(t, "the default", text.Pairs(c.Operation.Inputs), "table=all")
	testkit.Equal(t, "needs approval", c.Operation.NeedsApproval, false)
}

func TestAnOperationIsStaleOnceANodeHasAnotherRevision(t *testing.T) {
	targets := []revision.Target{{Name: "a", ID: "n-a", Installed: good.Digest}}
	testkit.Must(t, CheckTargets(targets, fleetOf("unhealthy", "canary")))
	for _, now := range [][]Install{fleetOf("canary"), fleetOf("elsewhere"), nil} {
		testkit.Fails(t, CheckTargets(targets, now), "no longer installed on a")
	}
}
