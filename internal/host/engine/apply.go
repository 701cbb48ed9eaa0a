package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

const maxDetail = 300

// apply runs all but the drain, which comes ahead of the first change wherever that is.
func (r *Run) apply(ctx context.Context) error {
	if err := r.take(ctx, "", plan.Before); err != nil || r.DryRun {
		return err
	}
	if r.stops() {
		return nil // a stopped node stays out of service
	}
	if err := r.composeAgain(ctx); err != nil {
		return err
	}
	if err := r.take(ctx, plan.Health); err != nil {
		return err
	}
	return r.returnToService(ctx)
}

// composeAgain gives the stack a second turn if a later task has changed something, which may be a file that it mounts.
func (r *Run) composeAgain(ctx context.Context) error {
	at := slices.IndexFunc(r.steps, (*task.Step).BringsStackUp)
	if at < 0 {
		return nil
	}
	s := r.steps[at]
	changedSince := slices.ContainsFunc(r.steps[at+1:], func(later *task.Step) bool {
		// A change that was made before a crash, and never journalled, is found to be in place.
		status := r.records[later.Key].Status
		return later.Phase() == "" && changesHost(later) && (status == plan.Changed || (r.resumed && status == plan.Unchanged))
	})
	takenDown := slices.ContainsFunc(r.steps[at+1:], func(later *task.Step) bool { return later.Kind == s.Kind && later.Runs() })
	if !changedSince || takenDown || r.records[s.Key].Status == plan.Ignored {
		return nil
	}
	if change, err := r.check(ctx, s); err == nil && change == "" {
		return nil
	}
	if err := r.turn(ctx, s); err != nil {
		return fmt.Errorf("task %s: %w", s.Key, err)
	}
	return nil
}

// showLogs prints the logs of what has failed, while its containers and units are still those of this run. A failed
// health check or soak does not say whose fault it is, and so shows all.
func (r *Run) showLogs(ctx context.Context) {
	unwell := r.soaked || slices.ContainsFunc(r.steps, func(s *task.Step) bool {
		return s.Kind == "wait" && r.records[s.Key].Status == plan.Failed
	})
	for _, s := range r.steps {
		status := r.records[s.Key].Status
		hadTurn := status == plan.Changed || status == plan.Unchanged
		if (s.Unit() != "" || s.BringsStackUp()) && (status == plan.Failed || (unwell && hadTurn)) {
			r.Log.beginWith(s.Key, "logs")
			s.ShowLogs(ctx, r.hostFor(s.Key))
			r.end("end of the logs")
		}
	}
}

// take gives each step of the phases its turn, but for those that an earlier process saw to their end.
func (r *Run) take(ctx context.Context, phases ...plan.Phase) (err error) {
	defer func() {
		if closeErr := r.closeBatch(); err == nil {
			err = closeErr
		}
	}()
	for _, s := range r.steps {
		if _, ended := r.records[s.Key]; ended || !slices.Contains(phases, s.Phase()) {
			continue
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.Host.Stopping:
			return task.ErrStopping
		default:
		}
		err := r.turn(ctx, s)
		if drainErr, inDrain := errors.AsType[drainError](err); inDrain {
			return drainErr.error
		}
		if err != nil {
			return fmt.Errorf("task %s: %w", s.Key, err)
		}
	}
	return nil
}

func (r *Run) turn(ctx context.Context, s *task.Step) (err error) {
	record := s.Record
	if s.Runs() && (r.upkeepLeavesOut(s) || !r.mayCheck(s)) {
		record.Status = plan.LeftOut
	}
	r.Log.begin(s.Key)
	if record.Status != "" {
		r.end(record.Status.Words())
		r.records[s.Key] = record
		return nil
	}
	if !r.batch.Has(s) {
		if err := r.closeBatch(); err != nil {
			return err
		}
	}
	if err := r.MayContinue(); err != nil {
		return err
	}
	if err := r.maskHostFiles(); err != nil {
		return err
	}
	if err := r.drainIfNeeded(ctx, s); err != nil {
		return err
	}
	if err := r.noteBegan(record); err != nil {
		return err
	}
	if record.Status, record.Detail, err = r.converge(ctx, s); err == nil {
		err = r.followFolderStep(ctx, s)
	}
	switch {
	case err != nil:
		err = r.fail(err)
		record.Status, record.Detail = plan.Failed, err.Error()
	case record.Detail == "":
		r.end(record.Status.Words())
	default:
		r.end(record.Status.Words() + ": " + record.Detail)
	}
	record.Detail, record.Saved = text.Storable(r.Host.Mask.Hide(record.Detail), maxDetail), s.Saved()
	r.keepParts(&record, s.Parts())
	if err != nil && s.IgnoreErrors && ctx.Err() == nil && !errors.Is(err, task.ErrStopping) {
		record.Status, err = plan.Ignored, nil
		r.notes = append(r.notes, "task "+s.Key+" failed, and has ignore_errors")
	}
	if r.records[s.Key] = record; err != nil {
		return err
	}
	return r.noteEnded(record)
}

func (r *Run) hostFor(key string) task.Host {
	h := r.Host
	h.Mark, h.Restart = Mark(h.Mark, key), r.pending.causes(key)
	h.OweRestart = func(cause string) error { return r.pending.oweStep(key, cause) }
	h.Rebooted, h.LetIn, h.Upkeep = key == r.RebootedFor, r.checkout().LetIn, r.Upkeep
	h.DryRun, h.Batch = r.DryRun, r.batch
	// A drain is taken back by an undrain, and not by an undo.
	if (plan.Record{Key: key}).Phase() == "" {
		h.Undo = r.record
	}
	return h
}

// converge checks a step, and applies it if that is needed. What it restarts is owed
// that restart before the change is made, so that no crash can come between the two.
func (r *Run) converge(ctx context.Context, s *task.Step) (plan.Status, string, error) {
	change, err := r.check(ctx, s)
	switch {
	case errors.Is(err, errNoCode):
		return plan.LeftOut, "", nil
	case err != nil:
		return "", "", err
	case change == "":
		return plan.Unchanged, "", r.pending.settle(s.Key)
	}
	if r.DryRun && r.Upkeep {
		return plan.WouldChange, change, nil // what it would restart has not drifted
	}
	if err := r.pending.oweDependents(s); err != nil || r.DryRun {
		return plan.WouldChange, change, err
	}
	if changesHost(s) {
		if err := r.touch(); err != nil {
			return "", "", err
		}
	}
	// An earlier step may have made the unit's user.
	if s.Unit() != "" && r.Action == revision.ActionApply {
		if err := r.guardFolder(ctx); err != nil {
			return "", "", err
		}
	}
	r.openBatch(ctx, s)
	err = s.Apply(ctx, r.hostFor(s.Key))
	if change = s.Changed(change); err == nil && change == "" {
		return plan.Unchanged, "", r.pending.withdraw(s)
	}
	r.changed = r.changed || (s.Phase() == "" && changesHost(s) && !task.Untouched(err))
	switch {
	case task.Untouched(err) || (err != nil && s.IgnoreErrors && ctx.Err() == nil):
		return "", "", errors.Join(err, r.pending.withdraw(s))
	case err != nil:
		return "", "", err
	case s.Saved() != nil:
		return plan.WouldChange, change, nil
	}
	return plan.Changed, change, r.pending.settle(s.Key)
}

// check does not fail a dry run over what an earlier step would have made, such as a file's owner.
func (r *Run) check(ctx context.Context, s *task.Step) (string, error) {
	if s.Hides != nil {
		return "cannot tell without running the command of secret " + text.List(expr.SecretsAmong(s.Hides)), nil
	}
	change, err := r.checkUntilEdited(ctx, s)
	if errors.Is(err, fs.ErrNotExist) && r.DryRun && slices.ContainsFunc(r.Results(), func(record plan.Record) bool { return record.Status == plan.WouldChange }) {
		return "cannot tell before the changes above are made: " + err.Error(), nil
	}
	return change, err
}
