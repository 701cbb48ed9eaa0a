//go:build system

// Package chaos is the fault harness. It runs an installation of real processes, each on a host of
// its own, harms them while clients work, and then checks what happened against what was promised.
package chaos

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/countersign-deploy/countersign/e2e/internal/rig"
)

var (
	seed       = flag.Uint64("seed", 1, "decides the faults, and what clients do")
	faultCount = flag.Int("faults", len(deck()), "how many faults to inflict")
)

const isolatedVariable = "COUNTERSIGN_CHAOS_ISOLATED"

// TestMain starts again with a network, mounts and processes of its own. They all end with it, however it ends.
func TestMain(m *testing.M) {
	if os.Getenv(isolatedVariable) != "" || os.Geteuid() != 0 {
		rig.Main(m)
		return
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		log.Fatal(err)
	}
	// The shell stays as process 1, to reap orphans.
	const prelude = `mkdir -p /run/netns && mount -t tmpfs none /run/netns && ip link set lo up && "$@"; exit $?`
	argv := []string{unshare, "--net", "--mount", "--pid", "--ipc", "--fork", "--kill-child", "--mount-proc", "sh", "-c", prelude, "sh"}
	log.Fatal(syscall.Exec(unshare, append(argv, os.Args...), append(os.Environ(), isolatedVariable+"=1")))
}
