// Package engine takes one host through a plan, in four stages. Only the last changes the host.
//
//	Fetch  the release's files, into the cache
//	Plan   the steps, check that the host supports them all, and open the secrets
//	Stage  images and downloads
//	Apply  the release to the app's folder, and then each step that needs it; in a rollback, after an undo
//
// The agent runs it under a journal, and `node-agent apply` with none.
package engine

import (
	"context"
	"errors"
	"time"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/tripwire"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// ReleaseStep names the work before the first task. No task's key can start with a parenthesis.
const ReleaseStep = "(release)"

// Run is one pass of a plan over this host.
type Run struct {
	// Host is complete but for the release's files, the output and what belongs to one step. Its Mark is the run's own.
	Host task.Host
	// Action says which of the plan's tasks run. A stop, a runbook and a restart run on the files that are in place.
	Action revision.Action
	// OwnDir is where an operation notes the restarts that its own tasks owe.
	OwnDir string
	// DryRun only checks. Upkeep leaves out the tasks that describe no state.
	DryRun, Upkeep bool
	// Undoes is set in a rollback, which has not succeeded while the node is drained.
	Undoes bool
	Undo   Undo
	// Owners is nil where the host's other projects do not count.
	Owners *ownership.Registry
	// Soak is how long the app must stay well afterwards.
	Soak time.Duration
	// Fetch brings the release into the cache.
	Fetch      func(context.Context, checkout.Checkout) (release.Release, error)
	Identities []age.Identity
	// PlainImports, by path, stand in for the ciphertext of imported files in a run from a working copy.
	PlainImports map[string][]byte
	Log          *Log
	Journal      Journal
	// MayContinue is asked before the secrets are read, before the release is installed, and before each step.
	MayContinue func() error
	// RebootedFor is the key of a step that asked for a reboot, if the host has booted since.
	RebootedFor string

	steps   []*task.Step
	records map[string]plan.Record
	// touched is set once the host may have been changed, and drained once this run has seen to the drain.
	touched, drained bool
	// changed is set once the app itself may have been changed, which a drain does not do.
	changed, soaked bool
	claims          []task.Claim
	record          *undo.Record
	undone          undone
	// resumed is set if an earlier process has changed the host for this run.
	resumed bool
	// batch is open while file steps share one, and batched are those of them that the journal has yet to learn the end of.
	batch   *task.Batch
	batched []plan.Record
	// These are for a check for drift. filesDrifted is set if a step that manages files has drifted.
	share        func(release.File) checkout.Claim
	difference   checkout.Difference
	filesDrifted bool
	// edits and wire are set in a dry run that has programs to run.
	edits *editWatch
	wire  *tripwire.Wire
	// taskFiles are what the tasks had written when the run began, and editedByHand those that a dry run found changed.
	taskFiles, editedByHand map[string]ownership.File
	// files is the plan's release. approvedInPlace is set while the app's folder is known to have no edits.
	files                        release.Release
	approvedInPlace, toldOfEdits bool
	// imported are those of the plan's imported files that could be opened, and unopened says why others could not.
	imported []checkout.Imported
	unopened map[string]error
	// maskedFiles are the node's env files as they were last read.
	maskedFiles []secret.PastValue
	// staysOpen is set if the app's folder cannot be closed.
	staysOpen bool
	notes     []string
	pending   pending
	output    *secret.Writer
}

// Mark returns what the processes of one step have in their environment.
func Mark(run, key string) string { return run + "/" + key }

func (r *Run) stops() bool { return r.Action == revision.ActionStop }

// Touched reports whether the run may have changed the host.
func (r *Run) Touched() bool { return r.touched }

func (r *Run) checkout() checkout.Checkout {
	return checkout.Checkout{Dir: r.Host.Site.Root, WorkDir: r.Host.Site.WorkDir, Imports: r.imported}
}

// Do runs the stages. The error contains no secret. Between steps, and before the first, it ends with task.ErrStopping if the agent stops.
func (r *Run) Do(ctx context.Context) error {
	r.Host.Mask = new(secret.Mask)
	r.output = r.Host.Mask.Writer(r.Log)
	r.Host.Output, r.Host.Site.Note = r.output, r.note

	r.Host.App.Stopping, r.records, r.touched = r.stops(), map[string]plan.Record{}, r.Journal.Touched()
	earlier, _ := r.Journal.Progress()
	for _, record := range earlier {
		r.records[record.Key] = record
	}

	if err := r.maskEarlier(); err != nil {
		return err
	}

	defer r.pending.compact()
	defer r.removeWire()

	r.changed, r.resumed = r.touched, r.touched
	if r.Action == revision.ActionUndo && r.DryRun {
		return nil
	}
	if r.Action == revision.ActionUndo {
		return r.withUndo(r.undoOnly(ctx))
	}
	switch err := r.run(ctx); {
	case err == nil && r.checksDrift():
		return r.compareAgainIfTripped()
	case err == nil:
		return r.withUndo(r.succeed(ctx))
	case ctx.Err() != nil:
		return r.withUndo(r.undrainAfterCancel(ctx, err))
	case r.DryRun || errors.Is(err, task.ErrStopping):
		return err
	default:
		r.showLogs(ctx)
		return r.withUndo(err)
	}
}

func (r *Run) run(ctx context.Context) error {
	r.Log.begin("release")
	how, err := r.prepare(ctx)
	if errors.As(err, new(drainError)) {
		return unwrapDrain(err)
	}
	if err != nil {
		return r.fail(err)
	}
	r.end(how)
	if r.operates() {
		return r.withApproved(func() error { return r.operate(ctx) })
	}
	if r.stops() {
		return r.withApproved(func() error { return r.apply(ctx) })
	}
	return r.apply(ctx)
}

// succeed brings the node's records up to date, and lets go of what was kept in case of a failure.
func (r *Run) succeed(ctx context.Context) error {
	if r.DryRun || r.operates() {
		return nil
	}
	if err := r.record.NoteSuccess(); err != nil {
		return err
	}
	if h := r.hostFor(ReleaseStep); h.App.Plan.Stack != nil && r.Action != revision.ActionBefore {
		if err := h.StackNode().Commit(ctx); err != nil {
			return err
		}
	}
	if r.stops() {
		return r.disown()
	}
	for _, s := range r.steps {
		if s.Status == plan.LeftOut && r.pending.causes(s.Key) != nil {
			r.notes = append(r.notes, s.Key+" is owed a restart, and the tags leave it out")
		}
	}
	_ = task.PruneDownloads(&r.Host, r.steps) // the next run tries again
	return r.ownOnly()
}
