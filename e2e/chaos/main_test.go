//go:build system

// Package chaos is the fault harness. It runs an installation of real processes, each on a host of
// its own, harms them while clients work, and then checks what happened against what was promised.
package chaos

import (
	"flag"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
)

var (
	seed       = flag.Uint64("seed", 1, "decides the faults, and what clients do")
	faultCount = flag.Int("faults", len(deck()), "how many faults to inflict")
	failsOver  = flag.Bool("standby", false, "fail over to a standby that lags, after half of the faults")
)

func TestMain(m *testing.M) { rig.Isolated(m) }
