package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// undoOnly takes back the runs of the plan's revision, where there is no earlier one to run. Of that plan it runs only
// what takes the node out of service and puts it back, and never a stop task.
func (r *Run) undoOnly(ctx context.Context) error {
	record := r.Undo.First
	if record == nil {
		return nil // an earlier process did it, or the run had changed nothing
	}
	// A run that failed has left the node drained, if its plan drains.
	if record.Succeeded && len(r.Host.App.Plan.Drain) > 0 {
		if err := r.planDrain(ctx); err != nil {
			return r.fail(err)
		}
		if err := r.drainBefore(ctx, UndoStep); err != nil {
			return unwrapDrain(err)
		}
	}
	if err := r.MayContinue(); err != nil {
		return err
	}
	if err := r.undo(ctx, record); err != nil {
		return r.fail(err)
	}
	if err := r.disown(); err != nil {
		return err
	}
	err := r.serveAgain(ctx, record)
	if errors.Is(err, task.ErrStopping) {
		return err // the record stays, for the run to go on from
	}
	return errors.Join(err, undo.Discard(UndoDir(r.Host.Site.WorkDir)))
}

// serveAgain undrains the node, unless it was drained before, or the undo has left nothing there to serve.
func (r *Run) serveAgain(ctx context.Context, record *undo.Record) error {
	switch nothingServes := r.undone.tookDown && !r.undone.broughtBack; {
	case !IsDrained(r.Host.Site.WorkDir):
		return nil
	case record.Drained || nothingServes || r.undone.failures != nil || len(r.Host.App.Plan.Drain) == 0:
		r.notes = append(r.notes, "the node stays drained")
		return nil
	}
	return r.undrainIfWell(ctx)
}

func (r *Run) planDrain(ctx context.Context) error {
	r.Log.begin("release")
	if _, err := r.fetch(ctx); err != nil {
		return err
	}
	return r.bind(ctx, r.Host.App.Plan.Drain)
}

// undrainIfWell puts back in service what the host ran before the first deploy, if that passes the app's health checks.
// The release has left the app's folder by now, so its programs run from a copy.
func (r *Run) undrainIfWell(ctx context.Context) error {
	p := r.Host.App.Plan
	r.Log.begin("release")
	copied := r.Host.Site.Root + ".undo"
	defer os.RemoveAll(copied)
	files, err := r.fetch(ctx)
	if err == nil {
		// A secret's command may name a file in the app's own folder, where the undo has left those that were edited.
		err = r.withApproved(func() error {
			r.Host.Site.Root = copied
			return r.bind(ctx, slices.Concat(p.Health, p.Undrain))
		})
	}
	if err == nil {
		err = r.checkout().Export(files, r.Host.Site.Root)
	}
	if err == nil {
		err = r.checkout().ExportImports(r.Host.Site.Root)
	}
	if err != nil {
		return r.fail(fmt.Errorf("the node is STILL DRAINED: %w", err))
	}
	r.approvedInPlace = true
	// What has just been restarted gets its time. Otherwise there may be no app at all, and one look tells.
	if r.undone.broughtBack {
		err = r.take(ctx, plan.Health)
	} else if r.probeHealthChecks(ctx) != nil {
		r.notes = append(r.notes, "the node stays drained, as nothing there passes the health checks")
		return nil
	}
	if err == nil {
		err = r.undrain(ctx)
	}
	if err != nil && !errors.Is(err, task.ErrStopping) {
		return fmt.Errorf("the node is STILL DRAINED: %w", err)
	}
	return err
}
