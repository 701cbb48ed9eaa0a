package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/tripwire"
)

// setWire comes before a dry run compares any file, so that what it finds stays true while the app's programs run.
func (r *Run) setWire() {
	if !r.DryRun || !r.hasProgramsToCheck() {
		return
	}
	r.edits = newEditWatch(r.Host.Site.Root, r.filesAndImports(), r.taskFiles)
	r.wire = r.edits.setWire()
}

func (r *Run) removeWire() {
	if r.wire != nil {
		r.wire.Remove()
	}
}

func (r *Run) hasProgramsToCheck() bool {
	for _, source := range r.Host.App.Plan.Secrets {
		if source.Command != nil {
			return true
		}
	}
	// A step that lacks its secrets has yet to show what it is.
	return slices.ContainsFunc(r.steps, func(s *task.Step) bool { return s.Hides != nil || checksByProgram(s) })
}

func checksByProgram(s *task.Step) bool { return s.ChecksByProgram() || s.ProbesByProgram() }

// untilEdited does work that runs a program of the app's on h. In a dry run an edit kills the program,
// and the error is then errNoCode.
func (r *Run) untilEdited(ctx context.Context, h task.Host, work program) error {
	if r.wire == nil {
		return work(ctx, h)
	}
	err := runOnWire(ctx, r.wire, h, work)
	if errors.As(err, new(tripwire.TrippedError)) {
		r.noteTrippedWire()
		return errNoCode
	}
	return err
}

// program is work that runs a program of the app's.
type program func(context.Context, task.Host) error

func runOnWire(ctx context.Context, wire *tripwire.Wire, h task.Host, work program) error {
	return wire.Run(ctx, func(ctx context.Context) error {
		h.Kill = ctx.Done()
		err := work(ctx, h)
		if wire.Tripped() != "" {
			killEscaped(h.Mark) // before the edit is let through
		}
		return err
	})
}

func (r *Run) checkUntilEdited(ctx context.Context, s *task.Step) (change string, err error) {
	h := r.hostFor(s.Key)
	if h.CodeEdited || !checksByProgram(s) {
		return s.Check(ctx, h)
	}
	err = r.untilEdited(ctx, h, func(ctx context.Context, h task.Host) (err error) {
		change, err = s.Check(ctx, h)
		return err
	})
	return change, err
}

// noteTrippedWire keeps all later programs from running, as whoever edits the file may not have written yet.
func (r *Run) noteTrippedWire() {
	if path := r.wire.Tripped(); path != "" && !r.Host.CodeEdited {
		r.Host.CodeEdited = true
		r.note("runs no unless, plugin or secret command, since " + r.tripped().Error())
	}
}

func (r *Run) tripped() error { return tripwire.TrippedError{Path: r.edits.nameOf(r.wire.Tripped())} }

// compareAgainIfTripped ends a check for drift. A file that has tripped the wire is drift only if it now differs.
// If nothing does, the check has left programs out and cannot tell.
func (r *Run) compareAgainIfTripped() error {
	if !r.Host.CodeEdited {
		return nil
	}
	r.difference = r.checkout().Compare(r.files, r.share)
	if r.Drift() != nil {
		return nil
	}
	return r.tripped()
}

// killEscaped ends what the programs with a mark have started in sessions of their own.
func killEscaped(mark string) {
	ctx, cancel := context.WithTimeout(context.Background(), sweepTimeout)
	defer cancel()
	_ = task.KillMarked(ctx, mark) // what SIGKILL has yet to end runs no more code
}
