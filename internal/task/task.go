// Package task defines plans and the kinds of task, and carries tasks out on a host.
package task

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/canon"
	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/text"
)

// Kind names a kind of task.
type Kind string

// kinds has one line for each kind of task.
var kinds = map[Kind]func() Spec{
	"command":   func() Spec { return new(Command) },
	"compose":   func() Spec { return new(Compose) },
	"directory": func() Spec { return new(Directory) },
	"file":      func() Spec { return new(File) },
}

// Kinds lists the kinds, in order.
func Kinds() []Kind { return text.Keys(kinds) }

// NewSpec returns an empty Spec of the kind, or false if there is no such kind.
func NewSpec(kind Kind) (Spec, bool) {
	create, ok := kinds[kind]
	if !ok {
		return nil, false
	}
	return create(), true
}

// Spec is a task's parameters, as they are approved.
type Spec interface {
	// Validate finds what is wrong before there is a host.
	Validate(app App) error
	// Bind evaluates the expressions for one host.
	Bind(h *Host) (Step, error)
}

// App is what Validate may ask of the app's files. Names are relative to the app's folder.
type App interface {
	HasFile(name string) error
	CheckTemplateFile(name string) error
}

// Step is a task bound to a host.
type Step interface {
	// Check reports whether a change is needed, and changes nothing.
	Check(ctx context.Context) (needed bool, err error)
	// Apply makes the change.
	Apply(ctx context.Context) error
}

// stager is a Step with work that can fail before anything on the host is changed, such as pulling an image.
type stager interface {
	Stage(ctx context.Context) error
}

// Task is one entry of a plan.
type Task struct {
	ID   string         `json:"id"`
	When expr.Condition `json:"when,omitempty"`
	Kind Kind           `json:"kind"`
	Spec Spec           `json:"spec"`
}

// Repeatable reports whether the task may safely begin again after a crash
// cut it short. Nobody can tell how far a command got.
func (t Task) Repeatable() bool {
	_, isCommand := t.Spec.(*Command)
	return !isCommand
}

// UnmarshalJSON refuses a kind or a parameter that this program does not know.
func (t *Task) UnmarshalJSON(data []byte) error {
	var loose struct {
		ID   string          `json:"id"`
		When expr.Condition  `json:"when"`
		Kind Kind            `json:"kind"`
		Spec json.RawMessage `json:"spec"`
	}
	if err := canon.Unmarshal(data, &loose); err != nil {
		return err
	}
	spec, ok := NewSpec(loose.Kind)
	if !ok {
		return fmt.Errorf("task %s has the unknown kind %q", loose.ID, loose.Kind)
	}
	*t = Task{ID: loose.ID, When: loose.When, Kind: loose.Kind, Spec: spec}
	return canon.Unmarshal(loose.Spec, spec)
}

// Result is how a task went, when it did not fail.
type Result string

// The results.
const (
	Changed   Result = "changed"
	Unchanged Result = "unchanged"
	Skipped   Result = "skipped"
)

// Stage does the task's part that comes before the release is installed, if it has one.
func (t Task) Stage(ctx context.Context, h *Host) error {
	// What is wrong with a task is reported in its turn: its files are not there yet.
	holds, _ := t.When.Holds(h.Scope)
	step, _ := t.Spec.Bind(h)
	if s, stages := step.(stager); holds && stages {
		return s.Stage(ctx)
	}
	return nil
}

// Run checks the task, and applies it if that is needed.
func (t Task) Run(ctx context.Context, h *Host) (Result, error) {
	if holds, err := t.When.Holds(h.Scope); err != nil || !holds {
		return Skipped, err
	}
	step, err := t.Spec.Bind(h)
	if err != nil {
		return "", err
	}
	if needed, err := step.Check(ctx); err != nil || !needed {
		return Unchanged, err
	}
	return Changed, step.Apply(ctx)
}
