// Command brokenagent stands in for a release of node-agent that has a bug. The file /etc/bug says which.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/coreos/go-systemd/v22/journal"
)

func main() {
	if os.Args[1] != "run" {
		return
	}
	// As a migration to a format of its own would, it leaves records that no other agent can read.
	records, _ := filepath.Glob("/var/lib/node-agent/runs/*/journal")
	for _, record := range append(records, "/var/lib/node-agent/fence.json", "/var/lib/node-agent/accepted.json") {
		_ = os.WriteFile(record, []byte("format 2\n"), 0o600)
	}
	signal.Ignore(syscall.SIGTERM)
	switch bug, _ := os.ReadFile("/etc/bug"); strings.TrimSpace(string(bug)) {
	case "crashes":
		fmt.Fprintln(os.Stderr, "the flux capacitor is missing")
		os.Exit(1)
	case "fills-the-disk":
		filler, err := os.Create("/var/lib/node-agent/filler")
		for block := make([]byte, 1<<20); err == nil; {
			_, err = filler.Write(block)
		}
		os.Exit(3)
	case "never-links":
		_, _ = daemon.SdNotify(false, daemon.SdNotifyReady)
		fmt.Fprintln(os.Stderr, "no link; trying again")
		// systemd warns in the unit's name like this, for example of a cgroup that it cannot attach.
		time.Sleep(200 * time.Millisecond)
		_ = journal.Send("a warning that is no last word", journal.PriWarning, nil)
	}
	_ = os.WriteFile("/run/broken-agent-hangs", nil, 0o600)
	time.Sleep(time.Hour)
}
