//go:build system

package system

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// fixturesDir has what is slow to make, and that no test changes.
var fixturesDir string

func TestMain(m *testing.M) {
	var err error
	if fixturesDir, err = os.MkdirTemp("", "countersign-fixtures"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(fixturesDir)
	rig.Main(m)
}

// fixture describes a folder that a shell script fills, once, when a test first asks. The script finds it in $0.
func fixture(name, script string) func(*testing.T) string {
	made := sync.OnceValue(func() error {
		const prelude = `mkdir -m 755 "$0"; `
		cmd := exec.CommandContext(context.Background(), "sh", "-ec", prelude+script, filepath.Join(fixturesDir, name))
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("make the fixture %s: %w\n%s", name, err, out)
		}
		return nil
	})
	return func(t *testing.T) string {
		t.Helper()
		testkit.Must(t, made())
		return filepath.Join(fixturesDir, name)
	}
}

// dist leaves out -trimpath, under which go would have nothing in its cache.
const dist = `BUILDFLAGS= PLATFORMS=linux/` + runtime.GOARCH + ` ../../scripts/dist "$0"`

var (
	testApp         = fixture("app", `CGO_ENABLED=0 go build -ldflags '-s -w' -o "$0/app" ./testdata/app`)
	hostRoot        = fixture("host", `tar -C "$0" --numeric-owner --xattrs -xf "$COUNTERSIGN_TOOLS/systemd-host.tar"`)
	allPackages     = fixture("packages", "VERSION=v1.0.0 FORMATS=deb "+dist)
	upgradePackages = fixture("upgrade", "VERSION=v1.0.0-3-gabcdef0 PROGRAMS=node-agent "+dist)
)

func hostImage(t *testing.T) string {
	t.Helper()
	image := filepath.Join(os.Getenv("COUNTERSIGN_TOOLS"), "systemd-host.tar")
	if _, err := os.Stat(image); err != nil {
		testkit.Missing(t, "the systemd host's image, which make test-system makes")
	}
	return image
}

// addHostImage gives the engine the image host:local. To import it takes longer than most tests, so an engine that
// keeps each layer in a folder gets an empty image, with the shared files mounted over its layer.
func (e *engine) addHostImage() {
	e.t.Helper()
	image := hostImage(e.t)
	if e.docker("info", "--format", "{{.Driver}}") != "overlay2" {
		e.docker("import", image, "host:local")
		return
	}
	e.run("sh", "-c", `tar -C "$0" -c . | docker import - host:local`, e.t.TempDir()).OK()
	layer := e.inspect("host:local", "{{.GraphDriver.Data.UpperDir}}")
	testkit.Must(e.t, syscall.Mount(hostRoot(e.t), layer, "", syscall.MS_BIND, ""))
	e.t.Cleanup(func() { testkit.Must(e.t, syscall.Unmount(layer, syscall.MNT_DETACH)) })
}
