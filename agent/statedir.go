package agent

import (
	"os"
	"path/filepath"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// stateDir is the node's folder. docs/reference/agent.md lists what is in it.
type stateDir string

// projectKey is "org/project".
type projectKey string

func (d stateDir) join(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

func (d stateDir) keyFile() string                   { return d.join("node.key") }
func (d stateDir) nextKeyFile() string               { return d.join("next.key") }
func (d stateDir) ageKeyFile() string                { return d.join("age.key") }
func (d stateDir) poolKeyFile() string               { return d.join("pool.key") }
func (d stateDir) identityFile() string              { return d.join("identity.json") }
func (d stateDir) fenceFile() string                 { return d.join("fence.json") }
func (d stateDir) runs() string                      { return d.join("runs") }
func (d stateDir) bundleRuns() string                { return d.join("bundle-runs") }
func (d stateDir) outcomeFile(run id.Run) string     { return d.join("outcomes", string(run)+".json") }
func (d stateDir) checkpointFile() string            { return d.join("checkpoint") }
func (d stateDir) acceptedFile() string              { return d.join("accepted.json") }
func (d stateDir) checkout(p projectKey) string      { return d.join("apps", string(p)) }
func (d stateDir) work(p projectKey) string          { return d.join("work", string(p)) }
func (d stateDir) installedFile(p projectKey) string { return d.join("work", string(p), "installed") }
func (d stateDir) settledFile(p projectKey) string   { return d.join("work", string(p), "settled") }
func (d stateDir) stoppedFile(p projectKey) string   { return d.join("work", string(p), "stopped") }
func (d stateDir) fileKeysFile(p projectKey) string {
	return d.join("work", string(p), "file-keys.json")
}
func (d stateDir) pluginFile(p projectKey) string { return d.join("plugins", string(p)) }
func (d stateDir) tofuPlugins() string            { return d.join("tofu-plugins") }
func (d stateDir) holdFile() string               { return d.join("hold.json") }
func (d stateDir) maskingKeyFile() string         { return d.join("masking.key") }
func (d stateDir) upgrades() string               { return d.join("upgrade") }
func (d stateDir) damaged() string                { return d.join("damaged") }

// secretHistory is the project's, and so is shared by its app and its jobs.
func (d stateDir) secretHistory(p projectKey) secret.History {
	return secret.History{File: d.join("work", string(p), "secrets.age"), KeyFile: d.maskingKeyFile()}
}

// openStateDir makes the folder if need be, and locks it against a second agent.
func openStateDir(path string) (dir stateDir, unlock func(), err error) {
	if path, err = filepath.Abs(path); err != nil {
		return "", nil, err
	}
	dir = stateDir(path)
	// Apps may run as other users, so the top folder is open. All that is private is below it.
	if err := os.MkdirAll(path, 0o755); err != nil {
		return "", nil, fault.New(fault.InvalidArgument, "%v", err).WithHint("Run as root, or choose another folder with --state-dir.")
	}
	if err := os.MkdirAll(dir.runs(), 0o700); err != nil {
		return "", nil, err
	}
	unlock, err = disk.Lock(path, "node-agent")
	return dir, unlock, err
}
