package rig

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const module = "github.com/countersign-deploy/countersign"

var keepIn = flag.String("bin", "", "build the programs into this folder and leave them, as a profiler needs")

var binaries struct {
	once sync.Once
	dir  string
	err  error
}

// Main is the TestMain of a package that uses rigs.
func Main(m *testing.M) {
	testkit.Main(m)
	stopChromium()
	if *keepIn == "" {
		_ = os.RemoveAll(binaries.dir)
	}
}

// Bin returns the path of a program of this module.
func Bin(t testing.TB, name string) string {
	t.Helper()
	if inProcess[Deployd] != nil {
		t.Fatalf("these tests build no binaries: one that needs %s as a process belongs in e2e", name)
	}
	binaries.once.Do(func() {
		if binaries.dir = *keepIn; binaries.dir == "" {
			binaries.dir, binaries.err = os.MkdirTemp("", "countersign-bin")
		}
		tags := "-tags=manpages" // tests read the manual's pages
		if _, isBenchmark := t.(*testing.B); isBenchmark {
			tags = "-tags="
		}
		if binaries.err == nil {
			binaries.err = Build(t.Context(), binaries.dir, tags, module+"/cmd/...", module+"/e2e/etcd")
		}
	})
	testkit.Must(t, binaries.err)
	return filepath.Join(binaries.dir, name)
}

// executable returns what to start for a command's first word.
func executable(t testing.TB, name string) string {
	t.Helper()
	if name == Deployctl || name == Deployd || name == NodeAgent {
		return Bin(t, name)
	}
	return name
}

// Build builds programs into a folder as the tests were built: with the race detector or without.
func Build(ctx context.Context, dir string, args ...string) error {
	build := append([]string{"build", "-o", dir + "/", "-ldflags", "-w"}, testkit.BuildFlags()...)
	if out, err := exec.CommandContext(ctx, "go", append(build, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// Env is the environment of the programs under test. A data race ends one with exit code 66.
func Env() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TZ=UTC"}
	if testkit.BuildFlags() == nil {
		return env
	}
	// Collecting garbage is slow under the race detector, and nothing measures memory there.
	return append(env, "GORACE=halt_on_error=1 atexit_sleep_ms=0", "GOGC=400")
}
