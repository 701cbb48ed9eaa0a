package reconcile

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestOnlyAUsableNodeReplacesADrainedReplica(t *testing.T) {
	web := map[string]string{"tier": "web"}
	replicas := func(n int) revision.Placement { return revision.Placement{Labels: web, Replicas: n} }
	for name, c := range map[string]struct {
		rule  revision.Placement
		spoil func(*candidate)
		want  string
	}{
		"a spare":             {replicas(2), func(*candidate) {}, "b c"},
		"enough without it":   {replicas(1), func(*candidate) {}, "b"},
		"no replicas":         {revision.Placement{Labels: web}, func(*candidate) {}, "b"},
		"a cordoned spare":    {replicas(2), func(c *candidate) { c.cordoned = true }, "b"},
		"an offline spare":    {replicas(2), func(c *candidate) { c.connected = false }, "b"},
		"one that only tries": {replicas(2), func(c *candidate) { c.facts = facts.Facts{facts.DryRun: "true"} }, "b"},
		"in another pool":     {replicas(2), func(c *candidate) { c.pool = "other" }, "b"},
		"with other labels":   {replicas(2), func(c *candidate) { c.labels = nil }, "b"},
	} {
		p := placing{project: "shop", pool: "default", rule: c.rule}
		for _, node := range []string{"a", "b", "c"} {
			p.nodes = append(p.nodes, candidate{id: id.Node(node), name: node, pool: "default", labels: web, connected: true})
		}
		c.spoil(&p.nodes[2])
		chosen, replacement := p.leave("a", map[id.Node]bool{"a": true, "b": true})
		testkit.Equal(t, name, strings.Join(names(chosen), " "), c.want)
		testkit.Equal(t, name+": the replacement", replacement, strings.TrimPrefix(c.want[1:], " "))
	}
}
