package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// prepare does all up to the first step. A stopping agent lets a step finish, and drops this at once.
func (r *Run) prepare(parent context.Context) (how string, err error) {
	ctx, drop := context.WithCancelCause(parent)
	defer drop(nil)
	go func() {
		select {
		case <-r.Host.Stopping:
			drop(task.ErrStopping)
		case <-ctx.Done():
		}
	}()
	files, err := r.fetch(ctx)
	if err != nil {
		return "", err
	}
	if err := r.MayContinue(); err != nil {
		return "", err
	}
	if err := r.requireImports(); err != nil {
		return "", err
	}
	// The run's own tasks may have changed files since it installed them.
	r.approvedInPlace = !r.stops() && !r.operates() && r.isPastInstall()
	tasks := r.Host.App.TasksOf(r.Action, r.DryRun)
	if err := r.plan(ctx, tasks); err != nil {
		return "", err
	}
	r.setWire()
	if err := r.compareRelease(); err != nil {
		return "", err
	}
	if err := r.withholdEditedCode(); err != nil {
		return "", err
	}
	if err := r.bind(ctx, tasks); err != nil {
		return "", err
	}
	if r.operates() {
		return "in place", r.claimForOperation(ctx)
	}
	installs := r.installs()
	if installs {
		if err := r.refuseToExposeImports(); err != nil {
			return "", err
		}
		if err := r.encloseFolder(); err != nil {
			return "", err
		}
		if err := r.stage(ctx, isDownload); err != nil {
			return "", err
		}
	}
	r.findClaims()
	if err := r.respectOthers(false); err != nil {
		return "", err
	}
	if r.DryRun {
		r.findDriftedFiles(ctx)
		return "not installed in a dry run", nil
	}
	if !installs {
		return "in place", r.beginRecord()
	}
	if err := r.stage(ctx, func(s *task.Step) bool { return !isDownload(s) }); err != nil {
		return "", err
	}
	if err := r.MayContinue(); err != nil {
		return "", err
	}
	return r.install(parent, files)
}

func (r *Run) fetch(ctx context.Context) (release.Release, error) {
	c := r.checkout()
	files, err := r.Fetch(ctx, c)
	if err != nil {
		return files, fmt.Errorf("fetch the release: %w", err)
	}
	// A damaged record is reported where it is updated.
	if record, err := ownership.Load(r.Host.Site.WorkDir); err == nil {
		r.taskFiles = record.Files
	}
	r.files, r.Host.App.Files = files, c.Tree(files)
	r.Host.Site.Export = func(dir string) error { return c.Export(files, dir) }
	r.Host.Site.InRelease = func(name string) digest.Digest {
		if imported, is := r.importAt(name); is {
			return imported.Digest
		}
		f, _ := r.Host.App.Files.Stat(name)
		return f.Digest
	}
	r.openImports()
	return files, nil
}

func isDownload(s *task.Step) bool { return s.Kind == "download" }

func (r *Run) installs() bool { return !r.DryRun && !r.stops() && !r.isPastInstall() }

func (r *Run) isPastInstall() bool {
	ended, inHand := r.Journal.Progress()
	return slices.ContainsFunc(append(slices.Clip(ended), plan.Record{Key: inHand}), func(s plan.Record) bool {
		return s.Key != "" && s.Key != UndoStep && s.Phase() != plan.Drain
	})
}

// plan refuses the whole run, with every violation, before any of the app's code has run.
func (r *Run) plan(ctx context.Context, tasks []plan.Task) (err error) {
	if r.steps, err = r.Host.App.ExpandUntil(ctx, tasks, r.Host.Node); err != nil {
		return err
	}
	if r.steps, err = r.narrow(r.steps); err != nil {
		return err
	}
	if violations := r.violations(); violations != nil {
		for _, violation := range violations {
			fmt.Fprintln(r.output, violation)
		}
		return fault.New(fault.Unsupported, "the node cannot run these tasks, and nothing was changed: %s", strings.Join(violations, "; "))
	}
	// What is owed to the app's tasks is nothing to its stop tasks or to an operation, whatever their keys.
	if r.operates() {
		r.pending, err = loadPending(r.OwnDir, r.steps, r.DryRun)
	} else if !r.stops() {
		r.pending, err = loadPending(r.Host.Site.WorkDir, r.steps, r.DryRun)
	}
	return err
}

func (r *Run) violations() []string {
	violations := task.Unsupported(r.Host.App.Plan, r.steps, r.Host.Node.Facts)
	for _, s := range r.steps {
		if r.Host.IDToken == nil && s.NeedsServer(r.DryRun) && !r.upkeepLeavesOut(s) {
			violations = append(violations, "task "+s.Key+" needs a server, and cannot run from a folder or a bundle")
		}
	}
	return violations
}

func (r *Run) stage(ctx context.Context, which func(*task.Step) bool) error {
	for _, s := range r.steps {
		if !s.Runs() || !which(s) {
			continue
		}
		// A step that may fail meets the same failure in its turn.
		if err := s.Stage(ctx, r.hostFor(ReleaseStep)); err != nil && (!s.IgnoreErrors || ctx.Err() != nil) {
			return fmt.Errorf("nothing was changed: task %s: %w", s.Key, err)
		}
	}
	return nil
}

func (r *Run) install(ctx context.Context, files release.Release) (string, error) {
	share, err := appsShare(r.Host.App.Plan.Runs(), r.Host.Site.WorkDir)
	if err != nil {
		return "", err
	}
	if r.Action == revision.ActionApply {
		if err := r.respectOthers(true); err != nil {
			return "", err
		}
	}
	if err := r.undoFirst(ctx); err != nil {
		return "", err
	}
	if err := r.beginRecord(); err != nil {
		return "", err
	}
	if err := r.guardFolder(ctx); err != nil {
		return "", err
	}
	hooks := checkout.Hooks{Begin: r.touch, Added: func() error { return r.drainBefore(ctx, "release") }, Undo: r.record}
	changes, err := r.checkout().Install(files, share, hooks)
	r.changed = r.changed || changes.Any() || (err != nil && !errors.As(err, new(drainError)))
	if err == nil {
		err = r.Journal.Installed()
	}
	if err != nil {
		return "", fmt.Errorf("install the release: %w", err)
	}
	r.approvedInPlace = true
	for _, note := range changes.Notes {
		r.note(note)
	}
	return changes.String(), nil
}
