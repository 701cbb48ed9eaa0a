package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// ErrStopping ends a step that only waits, when the agent stops. The step begins again at the agent's next start.
var ErrStopping = errors.New("the agent is stopping")

// Host is where steps run, and what they can reach there.
type Host struct {
	App   *App
	Node  Node
	Setup Setup
	// Site is where the node keeps the project. The task fills in Site.Run.
	Site stack.Node
	// PluginFile is where a plugin is put while it runs: in every user's reach, and not among the apps, which a check leaves alone.
	PluginFile string
	// Output receives what processes print, and Mask knows the run's secrets.
	Output io.Writer
	Mask   *secret.Mask
	// Secrets has the values that the project's secrets have had on this node.
	Secrets secret.History
	// Mark goes into the environment of every process, so that KillMarked can find it.
	Mark string
	// LetIn, if set, opens the app's folder to a user that a task becomes, until done is called.
	LetIn func(uid, gid int) (done func() error, err error)
	// Env, if set, returns more variables for the app's own programs.
	Env func() []string
	// IDToken is nil where there is no server to ask.
	IDToken func(ctx context.Context, audience string) (IDToken, error)
	// Kill is closed to kill the processes that the step's context has interrupted, and Stopping when the agent is told to stop.
	Kill, Stopping <-chan struct{}

	// Restart names the changes for which the step in hand is owed a restart. OweRestart adds one, durably.
	Restart    []string
	OweRestart func(cause string) error
	// BeforeReboot arranges for the run to go on after a boot. It is nil if nothing would go on.
	BeforeReboot func(ctx context.Context, limit time.Duration) error
	// Rebooted is set if the step in hand asked for a reboot, and the host has booted since.
	Rebooted bool
	// Upgrader is set wherever IDToken is. Upkeep is set in a repair, and in a check for drift.
	Upgrader Upgrader
	Upkeep   bool

	// DryRun is set if no Apply follows a Check.
	DryRun bool
	// CodeEdited is set in a dry run that has found files of the app changed on the node.
	CodeEdited bool
	// LeavesNoProcess kills what a program has put in the background, once that program has ended.
	LeavesNoProcess bool

	// Undo is nil unless the step's changes can be undone.
	Undo *undo.Record
	// Batch is set if the step is in one.
	Batch *Batch
	// Claims are the paths of all the app's tasks, and of other projects.
	Claims []Claim

	account *account
	step    *Step
	// handler is set if the step has restart_on, and hasSecret if a secret is among its parameters.
	handler, hasSecret bool
}

// StackNode returns the site, running its programs as this host does.
func (h *Host) StackNode() stack.Node {
	site := h.Site
	site.Run = h.run
	return site
}

func (h *Host) appDir() string { return filepath.Join(h.Site.Root, h.Site.AppPath) }

// runsNoCode is set on an agent that promises never to change its host. The app's own programs could.
// It is also set where those may not be the approved ones.
func (h *Host) runsNoCode() bool { return h.CodeEdited || h.Node.Facts.Has(facts.DryRun) }

// path makes a path absolute. A relative one starts at the app's folder.
func (h *Host) path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(h.appDir(), name)
}

func (h *Host) copyFile(w io.Writer, f release.File) error {
	return h.asAgent(func() error { return h.App.Files.Copy(w, f) })
}

// lstat returns nil for a path that does not exist.
func lstat(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// refusePlantedLinks keeps root from following a user's link to something that is not that user's.
// Otherwise an app that owns a folder could aim the next deploy at /etc.
func (h *Host) refusePlantedLinks(dir string) error {
	if h.account != nil || os.Geteuid() != 0 {
		return nil
	}
	for at := dir; at != "/"; at = filepath.Dir(at) {
		link, _ := lstat(at)
		if link == nil || link.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		target, err := os.Stat(at)
		if err != nil {
			continue
		}
		maker, _ := disk.Owner(link)
		if owner, _ := disk.Owner(target); maker != 0 && maker != owner {
			return fmt.Errorf("%s is a link that user %d made to a folder of user %d, and root does not follow it", at, maker, owner)
		}
	}
	return nil
}

// untouched is the failure of an Apply that changed nothing.
type untouched struct{ error }

func (u untouched) Unwrap() error { return u.error }

// Untouched reports whether an Apply that failed is known to have changed nothing.
func Untouched(err error) bool { return errors.As(err, new(untouched)) }
