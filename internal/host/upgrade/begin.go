package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// GuardCommand is the command of node-agent that calls Guard. An agent that lacks it knows nothing of trials.
const GuardCommand = "guard-upgrade"

// reserve is disk space that an undo sets free, for its verdict and for the old agent to end the run.
const reserve = 1 << 20

// The guard starts at boot, and again after any failure, for as long as its trial has not ended.
// It is ordered after no other unit, so that nothing which hangs can keep it from its work.
const guardUnit = `[Unit]
Description=Guard of an upgrade of the Countersign node agent
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s %s %s
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
`

// Longest is how long the agent may be away: for two tries and an install, and for stops and a reboot between them.
func (t *Trial) Longest() time.Duration { return 3*t.Timeout + 2*t.Settle + 10*time.Minute }

// Begin hands the trial to a guard, which soon stops this agent. The new binary must be at t.NewFile, and packageFile
// is that of t.Package. If Begin fails, nothing has changed.
func (d Dir) Begin(ctx context.Context, t *Trial, packageFile string) error {
	// Half of this would be worse than all of it.
	ctx = context.WithoutCancel(ctx)
	t.dir = d.trial()
	_, _ = systemctl(ctx, "stop", t.GuardUnit()) // the last guard may still be tidying up
	err := t.prepare(packageFile)
	if err == nil {
		err = t.startGuard(ctx, d)
	}
	// If the phase has moved on, the guard runs whatever systemctl said.
	if err == nil || (t.move(prepared, Undone) != nil && exists(t.file()) && t.Phase() != prepared) {
		return nil
	}
	return errors.Join(err, os.RemoveAll(t.dir), t.retireGuard(ctx))
}

func (t *Trial) prepare(packageFile string) error {
	if err := os.RemoveAll(t.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return err
	}
	if err := disk.WriteFile(t.reserveFile(), make([]byte, reserve), 0o600); err != nil {
		return err
	}
	if t.Package != nil {
		if err := copyFile(packageFile, t.packageFile()); err != nil {
			return err
		}
	}
	// These are links beside the binary, so that the way back is one rename and needs no room.
	for _, name := range []string{t.oldFile(), t.guardFile()} {
		if err := os.RemoveAll(name); err != nil {
			return err
		}
		if err := os.Link(t.Program, name); err != nil {
			return err
		}
	}
	if err := disk.SyncDir(filepath.Dir(t.Program)); err != nil {
		return err
	}
	return t.force(prepared)
}

// startGuard writes the trial only once a guard would come to it after a power cut. One that finds none retires.
func (t *Trial) startGuard(ctx context.Context, d Dir) error {
	unit := fmt.Sprintf(guardUnit, quoted(t.guardFile()), GuardCommand, strings.ReplaceAll(quoted(string(d)), "$", "$$"))
	if err := disk.WriteFile(t.guardUnitFile(), []byte(unit), 0o644); err != nil {
		return err
	}
	if _, err := systemctl(ctx, "enable", t.GuardUnit()); err != nil {
		return err
	}
	if err := disk.SyncDir(filepath.Join(unitDir, "multi-user.target.wants")); err != nil {
		return err
	}
	if err := disk.WriteJSON(t.file(), t); err != nil {
		return err
	}
	if err := errors.Join(disk.SyncDir(string(d)), disk.SyncDir(filepath.Dir(string(d)))); err != nil {
		return err
	}
	_, err := systemctl(ctx, "start", t.GuardUnit())
	return err
}

// quoted makes a path one word of a unit's command.
func quoted(path string) string { return strings.ReplaceAll(strconv.Quote(path), "%", "%%") }

// WakeGuard is for an agent that starts during a trial. The last one may have died before it could start the guard.
func (t *Trial) WakeGuard(ctx context.Context) error {
	_, err := systemctl(ctx, "start", "--no-block", t.GuardUnit())
	return err
}

// retireGuard removes all of the guard but its process.
func (s Service) retireGuard(ctx context.Context) error {
	_, _ = systemctl(ctx, "disable", "--no-reload", s.GuardUnit()) // it may never have been enabled
	var errs []error
	for _, name := range []string{s.NewFile(), s.oldFile(), s.guardUnitFile(), s.guardFile()} {
		errs = append(errs, os.RemoveAll(name))
	}
	_, err := systemctl(ctx, "daemon-reload")
	return errors.Join(append(errs, err)...)
}
