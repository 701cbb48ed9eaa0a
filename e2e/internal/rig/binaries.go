package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/countersign-deploy/countersign/internal/testkit"
)

const module = "github.com/countersign-deploy/countersign"

var binaries struct {
	once sync.Once
	dir  string
	err  error
}

// Main is the TestMain of a package that uses rigs.
func Main(m *testing.M) {
	testkit.Main(m)
	_ = os.RemoveAll(binaries.dir)
}

// Bin returns the path of a program of this module, built as the tests were: with the race detector or without.
func Bin(t testing.TB, name string) string {
	t.Helper()
	binaries.once.Do(func() {
		if binaries.dir, binaries.err = os.MkdirTemp("", "countersign-bin"); binaries.err != nil {
			return
		}
		args := []string{"build", "-o", binaries.dir + "/", "-ldflags", "-w"}
		if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			args = append(args, "-race")
		}
		if out, err := exec.CommandContext(t.Context(), "go", append(args, module+"/cmd/...", module+"/e2e/etcd")...).CombinedOutput(); err != nil {
			binaries.err = fmt.Errorf("go build: %w\n%s", err, out)
		}
	})
	testkit.Must(t, binaries.err)
	return filepath.Join(binaries.dir, name)
}

// Env is the environment of the programs under test. A data race ends one with exit code 66.
func Env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TZ=UTC", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
}
