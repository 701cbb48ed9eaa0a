// Package engine takes one host through a plan, in four stages. Only the last changes the host.
//
//	Fetch  the release's files, into the cache
//	Plan   the steps, check that the host supports them all, and open the secrets
//	Stage  images and downloads
//	Apply  the release to the app's folder, and then each step that needs it
//
// The agent runs it under a journal, and `node-agent apply` with none.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/checkout"
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/secret"
	"github.com/countersign-deploy/countersign/internal/task"
)

// ReleaseStep names the work before the first task. No task's key can start with a parenthesis.
const ReleaseStep = "(release)"

// Run is one pass of a plan over this host.
type Run struct {
	// Host is complete but for the release's files, the output and what belongs to one step. Its Mark is the run's own.
	Host task.Host
	// Action says which of the plan's tasks run. A stop runs on the files that are in place.
	Action revision.Action
	// DryRun only checks. Upkeep leaves out the tasks that describe no state.
	DryRun, Upkeep bool
	// Undoes is set in a rollback, which has not succeeded while the node is drained.
	Undoes bool
	// Soak is how long the app must stay well afterwards.
	Soak time.Duration
	// Fetch brings the release into the cache.
	Fetch      func(context.Context, checkout.Checkout) (release.Release, error)
	Identities []age.Identity
	Log        *Log
	Journal    Journal
	// Admit is asked before the secrets are read, before the release is installed, and before each step.
	Admit func() error
	// RebootedFor is the key of a step that asked for a reboot, if the host has booted since.
	RebootedFor string

	steps   []*task.Step
	records map[string]task.Record
	// touched is set once the host may have been changed, and drained once this run has seen to the drain.
	touched, drained bool
	filesDiffer      bool
	notes            []string
	pending          pending
	output           *secret.Writer
}

// Journal lets a run go on where an earlier process left it.
type Journal interface {
	// Progress returns the steps that have ended, and the key of one that has begun.
	Progress() (ended []task.Record, inHand string)
	Began(task.Record) error
	Ended(task.Record) error
	// Touching is told before the first change, and Touched reports whether it was.
	Touching() error
	Touched() bool
	// Installed is told once the release is in the app's folder.
	Installed() error
}

// NoJournal is for a run that begins anew each time.
type NoJournal struct{}

// Progress implements Journal.
func (NoJournal) Progress() ([]task.Record, string) { return nil, "" }

// Began implements Journal.
func (NoJournal) Began(task.Record) error { return nil }

// Ended implements Journal.
func (NoJournal) Ended(task.Record) error { return nil }

// Touching implements Journal.
func (NoJournal) Touching() error { return nil }

// Touched implements Journal.
func (NoJournal) Touched() bool { return false }

// Installed implements Journal.
func (NoJournal) Installed() error { return nil }

// Mark returns what the processes of one step have in their environment.
func Mark(run, key string) string { return run + "/" + key }

func (r *Run) stops() bool { return r.Action == revision.ActionStop }

// Touched reports whether the run may have changed the host.
func (r *Run) Touched() bool { return r.touched }

func (r *Run) checkout() checkout.Checkout {
	return checkout.Checkout{Dir: r.Host.Site.Root, WorkDir: r.Host.Site.WorkDir}
}

// Do runs the stages. The error holds no secret. Between steps, and before the first, it ends with task.ErrStopping if the agent stops.
func (r *Run) Do(ctx context.Context) error {
	r.Host.Mask = new(secret.Mask)
	r.output = r.Host.Mask.Writer(r.Log)
	r.Host.Output, r.Host.Site.Note = r.output, r.note

	r.Host.App.Stopping, r.records, r.touched = r.stops(), map[string]task.Record{}, r.Journal.Touched()
	earlier, _ := r.Journal.Progress()
	for _, record := range earlier {
		r.records[record.Key] = record
	}

	r.Log.begin("release")
	how, err := r.prepare(ctx)
	if drainErr, inDrain := errors.AsType[drainError](err); inDrain {
		return drainErr.error
	} else if err != nil {
		return r.fail(err)
	}
	r.end(how)
	if err := r.apply(ctx); err != nil || r.DryRun || r.stops() {
		return err
	}
	for _, s := range r.steps {
		if s.Status == task.LeftOut && r.pending.causes[s.Key] != nil {
			r.notes = append(r.notes, s.Key+" is owed a restart, and the tags leave it out")
		}
	}
	_ = task.PruneDownloads(&r.Host, r.steps) // the next run tries again
	return nil
}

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
	c := r.checkout()
	files, err := r.Fetch(ctx, c)
	if err != nil {
		return "", fmt.Errorf("fetch the release: %w", err)
	}
	r.Host.App.Files = c.Tree(files)
	r.Host.Site.Export = func(dir string) error { return c.Export(files, dir) }
	r.Host.Site.InRelease = func(name string) digest.Digest {
		f, _ := r.Host.App.Files.Stat(name)
		return f.Digest
	}
	if err := r.Admit(); err != nil {
		return "", err
	}
	if err := r.plan(ctx); err != nil {
		return "", err
	}
	if r.DryRun {
		return "not installed in a dry run", r.compareFiles(files)
	} else if r.stops() || r.isPastInstall() {
		return "in place", nil
	}
	if err := r.stage(ctx); err != nil {
		return "", err
	}
	if err := r.Admit(); err != nil {
		return "", err
	}
	return r.install(parent, files)
}

func (r *Run) isPastInstall() bool {
	ended, inHand := r.Journal.Progress()
	return slices.ContainsFunc(append(slices.Clip(ended), task.Record{Key: inHand}), func(s task.Record) bool { return s.Key != "" && s.Phase() != task.Drain })
}

// plan refuses the whole run, with every violation, before any of the app's code has run.
func (r *Run) plan(ctx context.Context) (err error) {
	app, tasks := r.Host.App, r.Action.TasksIn(r.Host.App.Plan, r.DryRun)
	if r.steps, err = app.Expand(tasks, r.Host.Node); err != nil {
		return err
	}
	if violations := r.violations(); violations != nil {
		for _, violation := range violations {
			fmt.Fprintln(r.output, violation)
		}
		return fault.New(fault.Unsupported, "the node cannot run these tasks, and nothing was changed: %s", strings.Join(violations, "; "))
	}
	// What is owed to the app's tasks is nothing to its stop tasks, whatever their keys.
	if !r.stops() {
		if r.pending, err = loadPending(r.Host.Site.WorkDir, r.steps, r.DryRun); err != nil {
			return err
		}
	}
	return r.bind(ctx, tasks)
}

func (r *Run) violations() []string {
	violations := r.Host.App.Plan.Unsupported(r.steps, r.Host.Node.Facts)
	for _, s := range r.steps {
		if r.Host.IDToken == nil && s.NeedsServer(r.DryRun) && !r.upkeepLeavesOut(s) {
			violations = append(violations, "task "+s.Key+" needs a server, and cannot run from a folder or a bundle")
		}
	}
	return violations
}

func (r *Run) stage(ctx context.Context) error {
	for _, s := range r.steps {
		if !s.Runs() {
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
	claims, err := claims(r.Host.App.Plan.Runs(), r.Host.Site.WorkDir)
	if err != nil {
		return "", err
	}
	changes, err := r.checkout().Install(files, claims, checkout.Hooks{Begin: r.touch, Added: func() error { return r.drainBefore(ctx, "release") }})
	if err == nil {
		err = r.Journal.Installed()
	}
	if err != nil {
		return "", fmt.Errorf("install the release: %w", err)
	}
	for _, note := range changes.Notes {
		r.note(note)
	}
	return changes.String(), nil
}

// note tells something in the run's log and in its outcome, and so in its receipt.
func (r *Run) note(what string) {
	fmt.Fprintln(r.output, what)
	r.notes = append(r.notes, r.Host.Mask.Hide(what))
}

// masked keeps the chain of an error, for errors.Is, and shows only its masked text.
type masked struct {
	error
	text string
}

func (m masked) Error() string { return m.text }

func (m masked) Unwrap() error { return m.error }

// As keeps fault.From from digging out the message as it was.
func (m masked) As(target any) bool {
	f, wanted := target.(**fault.Error)
	if wanted {
		inner := fault.From(m.error)
		*f = &fault.Error{Cause: inner.Cause, Message: m.text, Hint: inner.Hint}
	}
	return wanted
}

// end closes the step in hand, and returns the last line that it printed.
func (r *Run) end(how string) string {
	_ = r.output.Flush()
	return r.Log.end(r.Host.Mask.Hide(how))
}

// fail closes the step in hand. If a program failed, the last line that it printed mostly says why.
func (r *Run) fail(err error) error {
	if errors.Is(err, task.ErrStopping) {
		r.end("interrupted: " + err.Error())
		return err
	}
	text := r.Host.Mask.Hide(err.Error())
	if last := r.end("failed: " + err.Error()); last != "" && errors.As(err, new(*exec.ExitError)) {
		text += ": " + last
	}
	return masked{err, text}
}

// Results returns a record for each step, or none if the run did not get as far as knowing its steps.
// A drain or undrain that was not called for has none.
func (r *Run) Results() (results []task.Record) {
	for _, s := range r.steps {
		record, had := r.records[s.Key]
		if !had {
			record = s.Record
			record.Status = task.NotReached
		}
		if had || (s.Phase() != task.Drain && s.Phase() != task.Undrain) {
			results = append(results, record)
		}
	}
	return results
}

// Summary words the results: "2 changed, 1 unchanged".
func (r *Run) Summary() string {
	counts := map[task.Status]int{}
	for _, record := range r.records {
		if phase := record.Phase(); phase == "" || phase == task.Before {
			counts[record.Status]++
		}
	}
	var parts []string
	for _, status := range []task.Status{task.Changed, task.WouldChange, task.Unchanged, task.Ignored, task.Skipped, task.LeftOut} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status.Words()))
		}
	}
	return strings.Join(append([]string{cmp.Or(strings.Join(parts, ", "), "no tasks")}, r.notes...), "; ")
}
