package peers

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAnAddressIsAnIPOrAHostNameAndNothingMore(t *testing.T) {
	for given, want := range map[string]string{
		"10.0.0.7": "10.0.0.7", "FD00:0::1": "fd00::1", "::ffff:10.0.0.7": "10.0.0.7", "Web-1.Example.COM": "web-1.example.com", "db_1.": "db_1.",
	} {
		got, err := ParseAddress(given)
		testkit.Must(t, err)
		testkit.Equal(t, given, got, want)
	}
	for _, given := range []string{
		"", " a", "a\n", "a;b", "$(id)", "-rf", "a..b", "10.0.0.256", "010.0.0.1", "10.1", "0x7f", "10.0.0.7:80", "[::1]", "fe80::1%eth0",
		"10.0.0.0/8", "http://a", "\u212aelvin", strings.Repeat("a", 64), strings.Repeat("a.", 127) + "a", "cstoken_abc",
	} {
		_, err := ParseAddress(given)
		testkit.Fails(t, err, "address")
	}
}

func TestWhichNodesASelectorChooses(t *testing.T) {
	api := map[string]string{"tier": "api"}
	inv := NewInventory([]Node{
		{Name: "b", Pool: "own", Address: "10.0.0.2", Labels: map[string]string{"tier": "api", "zone": "x"}},
		{Name: "a", Pool: "own", Labels: api},
		{Name: "drained", Pool: "own", Labels: api, Drained: true},
		{Name: "o", Pool: "open", Labels: api},
		{Name: "s", Pool: "shared", Labels: api},
		{Name: "c", Pool: "closed", Labels: api},
	}, map[string][]string{"own": {"lb"}, "open": nil, "shared": {"lb"}, "closed": {}})
	inv.Projects = map[string]Project{
		"db": {"db", "own", []string{"drained", "removed", "b"}}, "shop": {"shop", "shared", []string{"s"}},
		"ledger": {"ledger", "closed", nil}, "moved": {"moved", "open", []string{"c"}},
	}
	for _, c := range []struct {
		Selector
		want string
	}{
		{Selector{Labels: api}, "a=a b=10.0.0.2"},
		{Selector{Labels: map[string]string{"tier": "api", "zone": "x"}}, "b=10.0.0.2"},
		{Selector{Labels: map[string]string{"tier": "api", "zone": "y"}}, ""},
		{Selector{Labels: api, Pool: "open"}, "o=o"},
		{Selector{Labels: api, Pool: "shared"}, "s=s"},
		{Selector{Labels: api, Pool: "closed"}, "there is no pool closed that allows lb"},
		{Selector{Labels: api, Pool: "gone"}, "there is no pool gone that allows lb"},
		{Selector{Project: "db"}, "b=10.0.0.2 drained=drained"},
		{Selector{Project: "shop"}, "s=s"},
		{Selector{Project: "ledger"}, "there is no project ledger in a pool that allows lb"},
		{Selector{Project: "moved"}, "there is no project moved in a pool that allows lb"},
		{Selector{Project: "gone"}, "there is no project gone in a pool that allows lb"},
	} {
		found, err := inv.Find(Project{Name: "lb", Pool: "own"}, c.Selector)
		var got []string
		for _, p := range found {
			got = append(got, p.Name+"="+p.Address)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		testkit.Equal(t, c.String(), strings.Join(got, " "), c.want)
	}
}

// Status goes by sums, which it shares between projects, and staleness by the lists. The two must agree.
func TestAGroupIsOutdatedJustWhenItsPeersDiffer(t *testing.T) {
	random, pools := rand.New(rand.NewPCG(1, 2)), []string{"p", "q"}
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	fleet := func() *Inventory {
		var nodes []Node
		for i := range random.IntN(3) {
			nodes = append(nodes, Node{fmt.Sprint("n", i), pick(pools...), pick("", "x"), map[string]string{"k": pick("v", "v", "w")}, random.IntN(5) == 0})
		}
		inv := NewInventory(nodes, map[string][]string{"p": nil, "q": {pick("a", "b")}})
		inv.Projects["a"] = Project{"a", "p", []string{pick("n0", "n1")}}
		return inv
	}
	outcomes := map[bool]int{}
	for range 500 {
		before, after := fleet(), fleet()
		for _, asker := range []Project{{Name: "a", Pool: "p"}, {Name: "b", Pool: "p"}, {Name: "c", Pool: "p"}, {Name: "d", Pool: "q"}} {
			for _, s := range []Selector{{Project: "a"}, {Labels: map[string]string{"k": "v"}}, {Labels: map[string]string{"k": "v"}, Pool: "q"}} {
				was, _ := before.Find(asker, s)
				is, err := after.Find(asker, s)
				differs := err != nil || Compare(was, is) != nil
				outcomes[differs]++
				testkit.Equal(t, fmt.Sprint(asker, s, was, is), after.Outdated(asker, Groups{"g": {Selector: s, Nodes: was}}.Summaries()) != nil, differs)
			}
		}
	}
	testkit.Equal(t, "both outcomes are common", min(outcomes[true], outcomes[false]) > 1000, true)
}

func TestDifferencesNameEachChange(t *testing.T) {
	before := Groups{"api": {Nodes: []Peer{{"a", "1", nil}, {"b", "2", nil}, {"c", "3", nil}}}}
	after := Groups{"api": {Nodes: []Peer{{"b", "9", map[string]string{"k": "v"}}, {"c", "3", map[string]string{}}, {"d", "4", nil}}}}
	testkit.Equal(t, "the words", strings.Join(Differences(before, after), "; "),
		"in peers.api, a has left, b has the address 9 in place of 2 and was relabelled from {} to {k=v}, d has joined")
}

func TestTooManyPeersAreRefused(t *testing.T) {
	of := func(n int) Groups { return Groups{"a": {Nodes: make([]Peer, n-1)}, "b": {Nodes: make([]Peer, 1)}} }
	testkit.Must(t, of(10_000).CheckSize(100))
	testkit.Must(t, of(100).CheckSize(10_000))
	testkit.Fails(t, of(10_001).CheckSize(1), "10001 peers")
	testkit.Fails(t, of(1001).CheckSize(1000), "1001 peers on each of 1000 nodes")
}

// Each of 1,000 projects has ten peers of its own among 10,000 nodes, and all those nodes as a second group.
func BenchmarkStatusOfAThousandProjects(b *testing.B) {
	nodes := make([]Node, 10_000)
	for i := range nodes {
		nodes[i] = Node{Name: fmt.Sprint("n", i), Pool: "p", Labels: map[string]string{"app": fmt.Sprint(i / 10), "env": "prod"}}
	}
	for b.Loop() {
		inv := NewInventory(nodes, map[string][]string{"p": nil})
		for i := range 1000 {
			inv.Outdated(Project{Name: fmt.Sprint(i), Pool: "p"}, Summaries{
				"own": {Selector: Selector{Labels: map[string]string{"app": fmt.Sprint(i), "env": "prod"}}},
				"all": {Selector: Selector{Labels: map[string]string{"env": "prod"}}},
			})
		}
	}
}
