package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// UndoStep names the undo in a run's log and journal.
const UndoStep = "(undo)"

// Undo says what a run does with the project's undo record. The zero value is for a run that keeps none.
type Undo struct {
	// Revision, if set, has the run keep a record. Before is the revision that the node last applied well.
	Revision, Before digest.Digest
	// Own are the agent's own files that change with the release, and so go back with it.
	Own []string

	// First is the record of the runs that this one undoes first. Spare are paths that it must leave as they are.
	First *undo.Record
	Spare []string
	// Skipped says why a run that steps back undoes nothing.
	Skipped string
}

// UndoDir is where a project's undo record is, in its work folder.
func UndoDir(workDir string) string { return filepath.Join(workDir, "undo") }

// beginRecord opens the record to which the run adds all that it changes.
func (r *Run) beginRecord() (err error) {
	if r.Undo.Revision == "" {
		return nil
	}
	dir, origin := UndoDir(r.Host.Site.WorkDir), undo.Origin{Before: r.Undo.Before, Drained: IsDrained(r.Host.Site.WorkDir)}
	// They go back in reverse, so no revision ever counts as installed without the list of its files.
	own := slices.Concat(r.checkout().StateFiles(), r.Undo.Own)
	if r.record, err = undo.Begin(dir, r.Undo.Revision, origin, own...); err != nil {
		return fmt.Errorf("cannot keep an undo record: %w", err)
	}
	r.Host.Site.UndoDir = dir
	return nil
}

// undoFirst undoes the failed runs ahead of the earlier revision's tasks.
func (r *Run) undoFirst(ctx context.Context) error {
	if r.Undo.Skipped != "" {
		r.note(r.Undo.Skipped)
	}
	record := r.Undo.First
	if record == nil {
		return nil
	}
	if record.HasChanges() {
		if err := r.touch(); err != nil {
			return err
		}
		// The drain may be a script that the failed release had dropped.
		record.RestoreDeleted(disk.RealDir(r.Host.Site.Root))
		if err := r.drainBefore(ctx, "release"); err != nil {
			return err
		}
	}
	if err := r.undo(ctx, record); err != nil {
		return err
	}
	r.Log.begin("release")
	return undo.Discard(UndoDir(r.Host.Site.WorkDir))
}

// undo takes the host back to where the record began. It goes on past whatever cannot be put
// back, so that the app still gets its earlier revision, and the run then fails at its end.
func (r *Run) undo(ctx context.Context, record *undo.Record) error {
	r.Log.begin(UndoStep)
	step := plan.Record{Key: UndoStep, Status: plan.Changed}
	if err := r.touch(); err != nil {
		return err
	}
	if err := r.Journal.Began(step); err != nil {
		return err
	}
	r.changed = true
	done, err := r.reverse(ctx, record)
	if err != nil {
		return err
	}
	if err := r.oweRestarts(record, done.files); err != nil {
		return err
	}
	done.lasting, done.root = lastingSteps(record), disk.RealDir(r.Host.Site.Root)
	leftovers := r.rescueDir("earlier")
	rescued, err := record.Rescue(done.files, leftovers)
	if err != nil {
		return err
	}
	if rescued {
		done.leftovers = leftovers
	}
	if err := record.NoteRemains(r.remainsFile(), done.failures, r.Host.Mask.Hide); err != nil {
		done.failures = append(done.failures, fmt.Errorf("cannot note that for a later rollback: %w", err))
	}
	done.list(r.output)
	if step.Detail = r.Host.Mask.Hide(done.String()); done.failures != nil {
		step.Status = plan.Failed
	}
	r.end(step.Detail)
	r.records[UndoStep], r.undone = step, done
	return r.Journal.Ended(step)
}

func (r *Run) rescuedDir() string { return filepath.Join(r.Host.Site.WorkDir, "rescued") }

// rescueDir is for versions of files that an undo would otherwise lose. Only a person deletes it.
func (r *Run) rescueDir(which string) string {
	return filepath.Join(r.rescuedDir(), r.Host.Mark, which)
}

// reverse stops what the runs started while their files are still there, puts the files back, and starts what ran before.
func (r *Run) reverse(ctx context.Context, record *undo.Record) (done undone, err error) {
	h := r.hostFor(UndoStep)
	h.Site.UndoDir = UndoDir(h.Site.WorkDir)
	site := h.StackNode()

	removed, err := site.UndoUp(ctx, r.runsStack())
	done.addStack(removed, err)
	done.tookDown = len(removed.Done) > 0
	for _, unit := range orderToWithdraw(record.Units) {
		verbs, err := h.WithdrawUnit(ctx, unit)
		done.addUnit(unit.Name, verbs, err)
		done.tookDown = done.tookDown || (!unit.Active && unit.Restarted) || slices.Contains(verbs, "stop")
	}
	if ctx.Err() != nil {
		return done, context.Cause(ctx)
	}

	if err := r.restoreFiles(record, &done); err != nil {
		return done, err
	}

	if err := h.ReloadUnits(ctx, record.Units); err != nil {
		done.failures = append(done.failures, err)
	}
	for _, unit := range record.Units {
		verbs, err := h.ReinstateUnit(ctx, unit, r.stepOfUnit(unit.Name) == nil)
		done.addUnit(unit.Name, verbs, err)
		done.broughtBack = done.broughtBack || unit.Active
	}
	started, err := site.BringBack(ctx)
	done.addStack(started, err)
	done.broughtBack = done.broughtBack || len(started.Done) > 0
	return done, context.Cause(ctx)
}

// orderToWithdraw is the reverse, but with sockets, timers and the like first, which would start their services again.
func orderToWithdraw(units []undo.Unit) []undo.Unit {
	var triggers, services []undo.Unit
	for _, unit := range slices.Backward(units) {
		if slices.Contains([]string{".socket", ".timer", ".path", ".automount"}, filepath.Ext(unit.Name)) {
			triggers = append(triggers, unit)
		} else {
			services = append(services, unit)
		}
	}
	return append(triggers, services...)
}

func (r *Run) restoreFiles(record *undo.Record, done *undone) error {
	shared, err := r.sharedWithOthers(record)
	if err != nil {
		done.failures = append(done.failures, err)
	}
	rewritten := r.rescueDir("rewritten")
	kept, notKept := record.KeepRewritten(rewritten)
	if done.files, err = record.RestoreFiles(slices.Concat(r.Undo.Spare, shared, notKept)...); err != nil {
		return err
	}
	done.files.Edited = append(done.files.Edited, notKept...)
	done.failures = append(done.failures, done.files.Failed...)
	done.left = append(done.left, listed("%s, which another project manages too", shared)...)
	if kept != nil {
		done.did = append(done.did, fmt.Sprintf("saved %s, written to while a command ran, in %s", text.List(kept), rewritten))
	}
	return nil
}

// runsStack reports whether the run goes on to bring up a stack of its own.
func (r *Run) runsStack() bool {
	return r.Host.App.Plan.Runs() != nil &&
		slices.ContainsFunc(r.steps, func(s *task.Step) bool { return s.Kind == "compose" && s.Status != plan.Skipped })
}

func (r *Run) stepOfUnit(name string) *task.Step {
	if i := slices.IndexFunc(r.steps, func(s *task.Step) bool { return s.Unit() == name }); i >= 0 {
		return r.steps[i]
	}
	return nil
}

// oweRestarts is needed because the earlier revision's tasks will find their files in place, and so restart nothing,
// while processes still run on what the failed release wrote.
func (r *Run) oweRestarts(record *undo.Record, files undo.Files) error {
	changed, owed := map[string]bool{}, &r.pending
	for _, path := range slices.Concat(files.Restored, files.Removed) {
		changed[path] = true
	}
	triggers := map[string]bool{}
	for _, c := range r.claims {
		triggers[c.Task] = triggers[c.Task] || changed[c.Path]
	}
	for _, s := range r.steps {
		if triggers[s.Key] && s.Restarts != nil {
			owed.note(owed.entryFor(s))
		}
	}
	restarted := map[string]bool{}
	for _, failed := range record.Steps {
		restarted[failed.Key] = restarted[failed.Key] || failed.Restarted
	}
	for _, s := range r.steps {
		if restarted[s.Key] && s.TakesRestart() && owed.causes(s.Key) == nil {
			owed.note(entryOfOne(s.Key, task.UndoCause))
		}
	}
	for _, unit := range record.Units {
		if s, cause := r.stepOfUnit(unit.Name), task.RestartCauseOf(unit); s != nil && cause != "" {
			owed.note(entryOfOne(s.Key, cause))
		}
	}
	return owed.flush()
}

func lastingSteps(record *undo.Record) (keys []string) {
	seen := map[string]bool{}
	for _, s := range record.Steps {
		if s.Lasting && !seen[s.Key] {
			keys, seen[s.Key] = append(keys, s.Key), true
		}
	}
	return keys
}

// withUndo makes a run's result tell of its undo too. A run whose undo is incomplete has not succeeded.
func (r *Run) withUndo(err error) error {
	step, undid := r.records[UndoStep]
	switch {
	case err != nil && (!undid || errors.Is(err, task.ErrStopping)):
		return err
	case err != nil:
		return fmt.Errorf("%w; before that, it %s", err, step.Detail)
	case step.Status == plan.Failed:
		return errors.New("the undo is incomplete " + strings.TrimPrefix(step.Detail, undidWords))
	}
	return r.answerForRemains()
}
