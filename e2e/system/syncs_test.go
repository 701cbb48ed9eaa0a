//go:build system

package system

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// syncsOfOtherThanFiles is what a run with a new release and a command needs besides one sync for each file task:
// 5 to accept the call, 4 for checkpoints, 2 for what the project owns, 3 to begin the undo record, 11 to install the
// release, 2 for the batch of files, 4 for the command, and 4 to end.
const syncsOfOtherThanFiles = 35

var (
	syncCall      = regexp.MustCompile(`\b(\w*sync\w*)\((?:\d+<([^>]*)>)?`)
	renameOfDraft = regexp.MustCompile(`\brename\w*\([^"]*"[^"]*(\.countersign-[^"]*)"`)
)

func TestARunSyncsEachFileOnceAndBeforeItsRename(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "strace")
	r := rig.New(t, rig.Options{})
	node, trace := r.Enrol(), filepath.Join(t.TempDir(), "trace")
	// With -D the agent is the daemon's own process, and strace ends with it.
	node.Daemon = rig.NewDaemon(t, "agent", nil, "strace", "-D", "-f", "-y", "-o", trace, "-e", "trace=/sync,/rename",
		rig.Bin(t, rig.NodeAgent), "run", "--state-dir", node.StateDir)
	node.Start()
	r.AwaitConnected(node, true)
	// The exchange at the agent's start must not fall into the run that is counted.
	node.Await("it has a checkpoint", func() bool { return testkit.Read(node.StateDir, "checkpoint") != "" })
	r.Project("shop")

	const files = 8
	deploy := func() (calls string) {
		dir, manifest, before := t.TempDir(), "tasks:\n", len(testkit.Read(trace))
		for i := range files {
			manifest += fmt.Sprintf("  - file: {path: '%s/%d', content: text}\n", dir, i)
		}
		r.Repo.Commit("Next", testkit.Files{"deploy.yaml": manifest + "  - command: {run: 'true'}"})
		r.Deploy("shop")
		// strace writes of a call before it lets the call go on.
		node.Await("the run is forgotten", func() bool {
			runs, err := os.ReadDir(filepath.Join(node.StateDir, "runs"))
			return err == nil && len(runs) == 0
		})
		return testkit.Read(trace)[before:]
	}
	deploy()
	calls := deploy()

	syncs, synced, renamed := 0, map[string]bool{}, 0
	for line := range strings.Lines(calls) {
		if call := syncCall.FindStringSubmatch(line); call != nil {
			testkit.Equal(t, "the kind of sync", call[1], "fsync")
			syncs, synced[filepath.Base(call[2])] = syncs+1, true
		} else if rename := renameOfDraft.FindStringSubmatch(line); rename != nil {
			testkit.Equal(t, "it was synced first: "+line, synced[rename[1]], true)
			renamed++
		}
	}
	if syncs != files+syncsOfOtherThanFiles || renamed < files {
		t.Fatalf("%d syncs and %d renames, want %d syncs:\n%s", syncs, renamed, files+syncsOfOtherThanFiles, calls)
	}
}
