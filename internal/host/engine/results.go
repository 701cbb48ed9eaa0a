package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// note tells something in the run's log and in its outcome, and so in its receipt.
func (r *Run) note(what string) {
	if r.operates() && slices.Contains(r.notes, what) {
		return // a step is checked twice ahead of a drain
	}
	fmt.Fprintln(r.output, what)
	r.notes = append(r.notes, r.Host.Mask.Hide(what))
}

// AddNote adds to the outcome of a run that has ended.
func (r *Run) AddNote(what string) { r.notes = append(r.notes, what) }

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
	if last := r.end("failed: " + err.Error()); last != "" && (errors.As(err, new(*exec.ExitError)) || errors.As(err, new(stack.ExitError))) {
		text += ": " + last
	}
	return masked{err, text}
}

// keepParts masks the parts of a step, and gives its record as many as the run has room for.
func (r *Run) keepParts(record *plan.Record, parts []plan.Part) {
	if len(parts) == 0 {
		return
	}
	room := plan.MaxParts
	for _, earlier := range r.records {
		room -= len(earlier.Parts)
	}
	record.KeepParts(parts, room)
	inOneLine := func(s string) string {
		return text.Storable(strings.Join(strings.Fields(r.Host.Mask.Hide(s)), " "), maxDetail)
	}
	for i, part := range record.Parts {
		record.Parts[i].Name, record.Parts[i].Detail = inOneLine(part.Name), inOneLine(part.Detail)
	}
}

// Results returns a record for each step, or none if the run did not get as far as knowing its steps.
// A drain or undrain that was not called for has none.
func (r *Run) Results() (results []plan.Record) {
	for _, s := range r.steps {
		record, had := r.records[s.Key]
		if !had {
			record = s.Record
			record.Status = plan.NotReached
		}
		if had || (s.Phase() != plan.Drain && s.Phase() != plan.Undrain) {
			results = append(results, record)
		}
	}
	return results
}

// Summary words the results: "2 changed, 1 unchanged".
func (r *Run) Summary() string {
	counts := map[plan.Status]int{}
	for _, record := range r.records {
		if phase := record.Phase(); phase == "" || phase == plan.Before {
			counts[record.Status]++
		}
	}
	var parts []string
	for _, status := range []plan.Status{plan.Changed, plan.WouldChange, plan.Unchanged, plan.Ignored, plan.Skipped, plan.LeftOut} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status.Words()))
		}
	}
	words := cmp.Or(strings.Join(parts, ", "), "no tasks")
	switch undid := r.records[UndoStep].Detail; {
	case r.Action == revision.ActionUndo && !r.DryRun:
		words = cmp.Or(undid, "there is nothing to undo: the failed change had not begun here, or has had its undo")
	case undid != "":
		words = undid + "; then " + words
	case r.stops() && counts[plan.Changed]+counts[plan.WouldChange]+counts[plan.Unchanged]+counts[plan.Ignored] == 0:
		words = "there is no stop task to run, so nothing was stopped"
	}
	return strings.Join(append([]string{words}, r.notes...), "; ")
}
