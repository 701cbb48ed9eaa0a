//go:build system

package bench

import (
	"flag"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var sharedFleetSize = flag.Int("shared-fleet", 20000, "how many agents the fleet on three servers has")

// BenchmarkThreeServers kills the leader, which has a third of the links, once a quarter of a rollout's runs have ended.
func BenchmarkThreeServers(b *testing.B) {
	options := asDeployed(b, 0)
	options.ExternalEtcd = true
	// Pool tokens name this address, at which nothing listens but the balancer.
	balancer := rig.NewHost() + ":7401"
	options.ServerFlags = append(options.ServerFlags, "--node-address", balancer)
	r := rig.New(b, options)
	servers := []*rig.Server{r.Server, r.AddServer(), r.AddServer()}
	balance(b, balancer, servers)
	load(b, r, *sharedFleetSize)
	r.Project("all", "--all", "--pin")

	status, err := r.API("admin").Fleet.GetStatus(b.Context(), new(deployv1.GetStatusRequest))
	testkit.Must(b, err)
	at := slices.IndexFunc(status.GetServers(), func(s *deployv1.Server) bool { return s.GetName() == status.GetLeader() })
	leader, links := servers[at], status.GetServers()[at].GetLinks() // both are in the order of their names
	others := slices.Delete(servers, at, at+1)
	r.Server = others[0]
	disturbRollout(b, r, 0, func() {
		leader.Kill()
		balance(b, balancer, others)
	})
	testkit.Equal(b, "leaders elected", r.Query("SELECT count(*) > 1 FROM receipts WHERE kind = 'leader.elected'"), "true")
	b.ReportMetric(float64(links), "links-lost")
	b.ReportMetric(timed(func() { awaitConnected(b, r, *sharedFleetSize) }).Round(time.Second).Seconds(), "then-all-back-s")
}

// balance has the kernel of the benchmarks' own network give new connections to each server in turn.
// A balancer in a process would need two open files for each node, and processor time.
func balance(b *testing.B, address string, servers []*rig.Server) {
	b.Helper()
	host, port, err := net.SplitHostPort(address)
	testkit.Must(b, err)
	rules := "*nat\n"
	for i, s := range servers {
		rules += fmt.Sprintf("-A OUTPUT -p tcp -d %s --dport %s -m statistic --mode nth --every %d --packet 0 -j DNAT --to %s\n",
			host, port, len(servers)-i, s.NodeAddress)
	}
	rig.Run(b, nil, rules+"COMMIT\n", "iptables-restore").OK()
	// While there is a rule, the kernel tracks every connection, which would slow the later benchmarks.
	b.Cleanup(func() { _ = exec.Command("iptables", "-t", "nat", "-F").Run() }) //nolint:noctx // the benchmark's has ended
}
