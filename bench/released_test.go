//go:build system

package bench

import (
	"flag"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var releasedSource = flag.String("released", "", "a folder with the released version's source, to measure beside this one")

// rolloutCost is the median of a fleet's rollouts.
type rolloutCost struct {
	seconds float64
	// msForEachNode is the processor time of deployd and PostgreSQL together.
	msForEachNode float64
}

func (c rolloutCost) report(b *testing.B) {
	b.ReportMetric(c.seconds, "median-s")
	b.ReportMetric(c.msForEachNode, "server+postgres-cpu-ms/node")
}

// measureReleased runs the released version's own benchmark of the same rollout, with its own server and agents.
func measureReleased(b *testing.B, agents int) rolloutCost {
	if *releasedSource == "" {
		b.Skip("it needs -released, which make bench gives")
	}
	cmd := exec.CommandContext(b.Context(), "go", "test", "-vet=off", "-count=1", "-timeout=0", "-tags=system", "./bench",
		"-run=^$", fmt.Sprintf("-bench=Fleet/nodes=%d$/rollout$", agents), "-benchtime=1x", fmt.Sprint("-fleet=", agents))
	cmd.Dir = *releasedSource
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("the released version's benchmark: %v\n%s", err, out)
	}
	metric := func(unit string) float64 {
		found := regexp.MustCompile(`(\S+) ` + unit + `\s`).FindSubmatch(out)
		if found == nil {
			b.Fatalf("the released version's benchmark reports no %s:\n%s", unit, out)
		}
		value, err := strconv.ParseFloat(string(found[1]), 64)
		testkit.Must(b, err)
		return value
	}
	cost := rolloutCost{metric("median-s"), metric("server-cpu-ms/node") + metric("postgres-cpu-ms/node")}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(metric("agents-cpu-ms/node"), "agents-cpu-ms/node")
	cost.report(b)
	return cost
}
