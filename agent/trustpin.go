package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// A step back runs an older revision's tasks, and any of those could write an older trust file. So the run first pins
// the file: it keeps a copy, which stands in for the file until the run ends, and then takes the file's place.

func (d stateDir) pinnedTrustDir() string { return d.join("pinned-trust") }

func (d stateDir) pinnedTrustFile(run id.Run) string {
	return filepath.Join(d.pinnedTrustDir(), string(run))
}

// trustFileInForce is the trust file, unless a run has pinned it.
func (cfg Config) trustFileInForce() string {
	dir := stateDir(cfg.StateDir).pinnedTrustDir()
	pins, _ := os.ReadDir(dir)
	for _, pin := range pins {
		if id.RunID.Check(pin.Name()) == nil {
			return filepath.Join(dir, pin.Name())
		}
	}
	return cfg.trustFile()
}

// keepsTrustFile reports whether the run must leave the trust file as it is: it takes its tasks from a revision older
// than the latest, and those may still write keys that have since been rotated out. No other run pins the file, since
// a pin also takes back what a person changes meanwhile, such as the removal of a stolen key.
func (r *run) keepsTrustFile(work *engine.Run) (bool, error) {
	file, remembered, err := loadTrust(r.cfg)
	latest := remembered[r.memoryKey()].Latest
	if file == nil || r.dryRun() || r.digest == latest || r.action == revision.ActionJob {
		return false, err
	}
	if r.action.IsOperation() {
		return latest != "" && r.target.Installed != latest, nil
	}
	revertsFailedRotation := work.Undo.First != nil && !slices.Contains(work.Undo.Spare, disk.RealPath(r.cfg.wholeTrustFile()))
	return !revertsFailedRotation, nil
}

func (r *run) doKeepingTrustFile(ctx context.Context, work *engine.Run) error {
	if keeps, err := r.keepsTrustFile(work); err != nil {
		return err
	} else if !keeps {
		return work.Do(ctx)
	}
	if err := r.pinTrustFile(); err != nil {
		return fmt.Errorf("cannot keep the trust file: %w", err)
	}
	err := work.Do(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trustFileIsAnothers() {
		return errors.Join(err, os.Remove(r.dir.pinnedTrustFile(r.run)))
	}
	putBack, unpinErr := r.unpinTrustFile(r.run)
	if putBack {
		work.AddNote("the trust file stays as it was, since only the latest revision may change it")
	}
	return errors.Join(err, unpinErr)
}

// trustFileIsAnothers reports whether the trust file is as another project writes it, which may have rotated keys meanwhile.
func (r *run) trustFileIsAnothers() bool {
	others, _ := r.owners.FilesOfOthers(string(r.project))
	now, err := digest.CopyFile(io.Discard, r.cfg.trustFile())
	return err == nil && others[disk.RealPath(r.cfg.wholeTrustFile())].Content == now
}

func (r *run) pinTrustFile() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	content, err := os.ReadFile(r.cfg.trustFileInForce())
	if err != nil {
		return err
	}
	pin := r.dir.pinnedTrustFile(r.run)
	if err := os.MkdirAll(filepath.Dir(pin), 0o700); err != nil {
		return err
	}
	return disk.WriteFile(pin, content, 0o600)
}

// unpinTrustFile reports whether it had to put the file back. The caller has locked a.mu.
func (a *agent) unpinTrustFile(run id.Run) (putBack bool, err error) {
	pin := a.dir.pinnedTrustFile(run)
	pinned, err := os.ReadFile(pin)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if now, _ := os.ReadFile(a.cfg.trustFile()); !bytes.Equal(now, pinned) {
		if err := disk.WriteFile(a.cfg.trustFile(), pinned, 0o644); err != nil {
			return false, err
		}
		putBack = true
	}
	return putBack, os.Remove(pin)
}

// unpinAll is for an agent that starts. A run that goes on pins the file again.
func (a *agent) unpinAll() error {
	pins, _ := os.ReadDir(a.dir.pinnedTrustDir())
	for _, pin := range pins {
		if id.RunID.Check(pin.Name()) != nil {
			continue
		}
		if _, err := a.unpinTrustFile(id.Run(pin.Name())); err != nil {
			return err
		}
	}
	return nil
}
