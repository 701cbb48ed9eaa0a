package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// candidate is a node of the org, as placement sees it.
type candidate struct {
	// unwell is known only to an operation.
	unwell bool

	id                               id.Node
	name                             string
	pool                             string
	labels, vars                     map[string]string
	facts                            facts.Facts
	connected, unreachable, cordoned bool
	// drained is set if its cordon is that of a drain.
	drained bool
	// mayRun is set if the project may be running there.
	mayRun bool
	// home is set if the project last ran well there. A stateful project's data is there.
	home bool
	// hasData is set if the project has ever run well there.
	hasData bool
	// dataSince is the generation in which it first did.
	dataSince int64
}

func (c candidate) target(action revision.Action) revision.Target {
	return revision.Target{Name: c.name, ID: c.id, Action: action, Labels: c.labels}
}

// placing is all that decides where a project goes.
type placing struct {
	project, pool string
	rule          revision.Placement
	stateful      bool
	leaderNode    string
	// nodes are in the order of their names.
	nodes []candidate
}

// place chooses the nodes that get an apply, and gives a stop to every other
// that may still run the project. Equal inputs give equal targets.
func (p placing) place() (targets []revision.Target, warnings []string, err error) {
	chosen, err := p.byRule()
	homes := p.where(func(c candidate) bool { return c.home && c.pool == p.pool })
	if p.stateful && len(p.rule.Nodes) == 0 && len(homes) > 0 {
		chosen, warnings, err = p.keep(homes, chosen, err)
	}
	if err != nil {
		return nil, nil, err
	}
	isChosen := map[id.Node]bool{}
	for _, c := range chosen {
		isChosen[c.id] = true
	}
	for _, c := range p.nodes {
		if isChosen[c.id] {
			targets = append(targets, c.target(revision.ActionApply))
		} else if c.mayRun {
			targets = append(targets, c.target(revision.ActionStop))
		}
	}
	return targets, warnings, nil
}

func (p placing) where(keep func(candidate) bool) []candidate {
	return slices.DeleteFunc(slices.Clone(p.nodes), func(c candidate) bool { return !keep(c) })
}

func (p placing) inPool() []candidate {
	return p.where(func(c candidate) bool { return c.pool == p.pool })
}

func (p placing) byRule() ([]candidate, error) {
	switch {
	case len(p.inPool()) == 0:
		return nil, fault.New(fault.NoMatchingNode, "pool %s has no nodes", p.pool).
			WithHint("Enrol one with a token from: deployctl pool token create")
	case p.rule.Leader && p.leaderNode == "":
		return nil, fault.New(fault.NoMatchingNode, "the leading server names no node as its own").
			WithHint("Start deployd with --own-node NAME.")
	case p.rule.Leader:
		return p.byName([]string{p.leaderNode})
	case len(p.rule.Nodes) > 0:
		return p.byName(p.rule.Nodes)
	}
	const hint = "See the labels with deployctl nodes. An admin sets one with: deployctl node label NAME KEY=VALUE"
	matches := p.where(func(c candidate) bool { return c.pool == p.pool && p.rule.Matches(c.labels) })
	switch {
	case len(matches) == 0:
		return nil, fault.New(fault.NoMatchingNode, "no node of pool %s has %s", p.pool, text.Pairs(p.rule.Labels)).
			WithHint(hint)
	case len(matches) < p.rule.Replicas:
		return nil, fault.New(fault.NoMatchingNode,
			"the placement asks for %s, and there are only %d: %s", p.rule, len(matches), text.List(names(matches))).
			WithHint(hint)
	case p.rule.Replicas == 0:
		return matches, nil
	}
	return p.ranked(matches)[:p.rule.Replicas], nil
}

func (p placing) byName(wanted []string) ([]candidate, error) {
	pool := p.inPool()
	var chosen []candidate
	for _, name := range wanted {
		i, found := slices.BinarySearchFunc(pool, name, func(c candidate, name string) int {
			return cmp.Compare(c.name, name)
		})
		if !found {
			return nil, fault.New(fault.NoMatchingNode,
				"pool %s has no node %q%s", p.pool, name, text.Suggest(name, names(pool))).
				WithHint("List the nodes with: deployctl nodes")
		}
		chosen = append(chosen, pool[i])
	}
	return chosen, nil
}

// ranked puts first the nodes that already run the project, then those that are
// not cordoned, then those that are connected. A hash breaks ties, so that projects spread over the pool.
func (p placing) ranked(nodes []candidate) []candidate {
	keys := map[id.Node]string{}
	for _, c := range nodes {
		keys[c.id] = fmt.Sprint(!c.home, !c.mayRun, c.cordoned, !c.connected, digest.Of([]byte(p.project+"/"+c.name))) // "false" sorts first
	}
	return slices.SortedFunc(slices.Values(nodes), func(a, b candidate) int {
		return cmp.Compare(keys[a.id], keys[b.id])
	})
}

// keep leaves a stateful project on its nodes in the pool. The rule may add to them, and never takes one away.
func (p placing) keep(homes, byRule []candidate, ruleErr error) ([]candidate, []string, error) {
	want := p.rule.Replicas
	if p.rule.Leader {
		want = 1
	}
	chosen := slices.Clone(homes)
	for _, c := range byRule {
		if !c.home && (want == 0 || len(chosen) < want) {
			chosen = append(chosen, c)
		}
	}
	if ruleErr != nil && len(chosen) < want {
		return nil, nil, ruleErr
	}
	wouldLeave := slices.DeleteFunc(homes, func(home candidate) bool {
		return slices.ContainsFunc(byRule, func(c candidate) bool { return c.id == home.id })
	})
	if len(wouldLeave) == 0 {
		return chosen, nil, nil
	}
	return chosen, []string{fmt.Sprintf("The project is stateful, so it stays on %s, whatever the placement says. "+
		"To move it, use --node and --fresh-data.", text.List(names(wouldLeave)))}, nil
}

func names(nodes []candidate) []string {
	out := make([]string, len(nodes))
	for i, c := range nodes {
		out[i] = c.name
	}
	return out
}
