package agent

import (
	"errors"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/trust"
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
	return file.VerifyUndo(was, u, a.cfg.Now())
}

// allowsOnlyUndo reports whether a step back that the trust file refuses may still undo. That is so when the node ran the
// earlier revision before it had a trust file: nobody signed that one, so none of its tasks run.
func (a *agent) allowsOnlyUndo(file *trust.File, was trust.Accepted, o order, call *deployv1.Call) bool {
	record, _ := a.recordToUndo(o)
	if record == nil || (o.action == revision.ActionApply && o.digest != record.Before) {
		return false
	}
	return a.checkUndo(file, was, o, call, record) == nil
}

// planUndo tells the engine what to undo first, and whether to keep a record of its own.
func (r *run) planUndo(work *engine.Run) error {
	if r.dryRun() {
		work.Host.Site.FreshData = r.revision.FreshData
		return nil
	}
	if r.action != revision.ActionApply && r.action != revision.ActionUndo {
		return nil
	}
	record, refusal := r.recordToUndo(r.order)
	if record != nil {
		refusal = r.mayUndo(record)
	}
	if record != nil && refusal == nil {
		work.Undo.First, work.Undo.Spare = record, r.sparedByUndo(record)
	}
	if r.action == revision.ActionUndo || r.onlyUndoes {
		return r.planOnlyUndo(work, refusal)
	}

	if record == nil && refusal == nil && r.cause == policy.Rollback && !r.journal.hasUndone() {
		if installed, _ := r.installed(); installed.digest != "" && installed.digest != r.digest {
			refusal = errors.New("this node has no undo record of it")
		}
	}
	stepsBack := record != nil || r.cause == policy.Rollback || r.journal.hasUndone()
	if work.Host.Site.StepsBack = stepsBack; stepsBack && refusal != nil {
		work.Undo.Skipped = "the later revision was NOT undone first: " + refusal.Error()
	}
	// Leave to start empty is for the change itself, and not for a return to it.
	if work.Host.Site.HasRun = stepsBack || r.cause == policy.Repair; !work.Host.Site.HasRun {
		work.Host.Site.FreshData = r.revision.FreshData
	}
	file, remembered, err := loadTrust(r.cfg)
	if err != nil {
		return err
	}
	work.Host.Site.NoStepBack = file != nil && remembered[r.memoryKey()].Back == "" && !work.Host.Site.HasRun
	settled, _ := loadOrder(r.dir.settledFile(r.project)) // if it is damaged, only a rollback steps back
	work.Undo.Revision, work.Undo.Before = r.digest, settled.digest
	if work.Undo.First != nil {
		// The undo takes the node back to that first. Or a retry of what is undone would pass for a step back.
		work.Undo.Before = work.Undo.First.Before
	}
	work.Undo.Own = []string{r.dir.installedFile(r.project), r.dir.settledFile(r.project), r.dir.stoppedFile(r.project)}
	return nil
}

func (r *run) mayUndo(record *undo.Record) error {
	file, remembered, err := loadTrust(r.cfg)
	if err != nil {
		return err
	}
	return r.checkUndo(file, remembered[r.memoryKey()], r.order, r.journal.call, record)
}

func (r *run) planOnlyUndo(work *engine.Run, refusal error) error {
	work.Action = revision.ActionUndo
	if refusal != nil {
		return fmt.Errorf("nothing was undone: %w", refusal)
	}
	installed, err := r.installed()
	if err != nil {
		return err
	}
	if work.Undo.First == nil && installed.digest == r.digest && !r.journal.hasUndone() {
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
