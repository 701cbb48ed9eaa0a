package agent

import (
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/engine"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/trust"
	"github.com/countersign-deploy/countersign/internal/undo"
	"github.com/countersign-deploy/countersign/internal/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// undoes reports whether the order takes back the runs in a record. An apply does that when it goes back to the
// revision before them, whether as a rollback, as the catch-up of one, or from a bundle.
func (o order) undoes(record *undo.Record) bool {
	switch {
	case record == nil:
		return false
	case o.action == revision.ActionUndo:
		return o.digest == record.Revision
	case o.action != revision.ActionApply || o.digest == record.Revision:
		return false
	}
	return o.cause == policy.Rollback || o.digest == record.Before
}

// recordToUndo returns the record that the order undoes, or nil.
func (a *agent) recordToUndo(o order) (*undo.Record, error) {
	record, err := undo.Open(engine.UndoDir(a.dir.work(o.project)))
	if !o.undoes(record) {
		return nil, err
	}
	return record, nil
}

// checkUndo applies the trust file to an undo. A call that only undoes brings the signatures of what it undoes.
func (a *agent) checkUndo(file *trust.File, was trust.Accepted, o order, call *deployv1.Call, record *undo.Record) error {
	if file == nil {
		return nil
	}
	if o.action != revision.ActionUndo {
		var err error
		if o, err = loadOrder(a.dir.installedFile(o.project)); err != nil {
			return err
		}
		call = o.call
	}
	u := trust.Undo{Subject: o.revision.Subject(record.Revision), Succeeded: record.Succeeded, Signatures: wire.ReadStatements(call.GetSignatures())}
	return file.AdmitUndo(was, u, a.cfg.Now())
}

// admitsOnlyUndo reports whether a step back that the trust file refuses may still undo. That is so when the node ran the
// earlier revision before it had a trust file: nobody signed that one, so none of its tasks run.
func (a *agent) admitsOnlyUndo(file *trust.File, was trust.Accepted, o order, call *deployv1.Call) bool {
	record, _ := a.recordToUndo(o)
	if record == nil || (o.action == revision.ActionApply && o.digest != record.Before) {
		return false
	}
	return a.checkUndo(file, was, o, call, record) == nil
}

// planUndo tells the engine what to undo first, and whether to keep a record of its own.
func (r *run) planUndo(work *engine.Run) error {
	if r.dryRun() || r.cause == policy.Repair || (r.action != revision.ActionApply && r.action != revision.ActionUndo) {
		return nil
	}
	record, damaged := r.recordToUndo(r.order)
	if record != nil {
		file, remembered, err := loadTrust(r.cfg)
		if err == nil {
			err = r.checkUndo(file, remembered[r.memoryKey()], r.order, r.journal.call, record)
		}
		if err == nil {
			work.Undo.First, work.Undo.Spare = record, r.sparedByUndo(record)
		}
		damaged = err
	}
	if r.action == revision.ActionUndo || r.onlyUndoes {
		return r.planOnlyUndo(work, damaged)
	}

	stepsBack := record != nil || r.cause == policy.Rollback || r.journal.hasEnded(engine.UndoStep)
	if work.Host.Site.StepsBack = stepsBack; !stepsBack {
		work.Host.Site.FreshData = r.revision.FreshData
	} else if damaged != nil {
		work.Undo.Skipped = "the later revision was NOT undone first: " + damaged.Error()
	}
	settled, _ := loadOrder(r.dir.settledFile(r.project)) // if it is damaged, only a rollback steps back
	work.Undo.Revision, work.Undo.Before = r.digest, settled.digest
	work.Undo.Own = []string{r.dir.installedFile(r.project), r.dir.settledFile(r.project)}
	return nil
}

func (r *run) planOnlyUndo(work *engine.Run, cannot error) error {
	work.Action = revision.ActionUndo
	if cannot != nil {
		return fmt.Errorf("nothing was undone: %w", cannot)
	}
	installed, err := r.installed()
	if err != nil {
		return err
	}
	if work.Undo.First == nil && installed.digest == r.digest && !r.journal.hasEnded(engine.UndoStep) {
		return errors.New("nothing was undone: this node has no undo record of the failed change, so see to it by hand")
	}
	if r.onlyUndoes {
		// The call's own plan is not trusted. Only that of the revision which is undone may drain and undrain.
		if work.Undo.First == nil || installed.digest != work.Undo.First.Revision {
			installed = order{}
		}
		work.Host, work.Fetch = r.host(installed), installed.kept
	}
	return nil
}

// sparedByUndo keeps an undo from reverting a trust file that a successful run wrote, and from ever deleting one.
func (a *agent) sparedByUndo(record *undo.Record) []string {
	path := disk.RealPath(a.cfg.wholeTrustFile())
	if !record.Succeeded && record.HasEarlier(path) {
		return nil
	}
	return []string{path}
}

// keepsTrustFile reports whether the run must leave the trust file as it is: it applies a revision older than the
// latest, whose tasks may still write keys that have since been rotated out.
func (r *run) keepsTrustFile(work *engine.Run) (bool, error) {
	file, remembered, err := loadTrust(r.cfg)
	if file == nil || r.dryRun() || r.digest == remembered[r.memoryKey()].Latest || r.action == revision.ActionJob {
		return false, err
	}
	revertsFailedRotation := work.Undo.First != nil && !slices.Contains(work.Undo.Spare, disk.RealPath(r.cfg.wholeTrustFile()))
	return !revertsFailedRotation, nil
}
