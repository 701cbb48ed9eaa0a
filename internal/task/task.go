// Package task defines plans and the kinds of task, expands a plan into the steps of one node, and carries steps out.
package task

import (
	"context"
	"encoding/json"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/yamlfile"
)

// Kind names a kind of task.
type Kind string

// kinds has one line for each kind of task.
var kinds = map[Kind]definition{
	"command":   define[Command](Becomes | Restarts | runsOnce),
	"compose":   define[Compose](Undoable | Restarts | keepsRunning | needsDocker),
	"directory": define[Directory](Undoable | Becomes),
	"download":  define[Download](Undoable | Becomes),
	"file":      define[File](Undoable | Becomes),
	"link":      define[Link](Undoable | Becomes),
	"package":   define[Package](needsRoot | needsPackageManager),
	"plugin":    define[Plugin](Becomes | Restarts),
	"reboot":    define[Reboot](Restarts | needsRoot | needsSystemd),
	"service":   define[Service](Undoable | Restarts | keepsRunning | needsRoot | needsSystemd),
	"tofu":      define[Tofu](runsOnce),
	"user":      define[User](needsRoot),
	"wait":      define[Wait](Undoable | Becomes),
}

// Spec is a task's parameters, with their expressions evaluated.
type Spec interface {
	// Validate finds what is wrong with the parameters themselves.
	Validate(v *Validator)
	// Summary says in a few words what the task is about.
	Summary() string
	// Check words the change that is needed, or returns "" if none is. It changes nothing.
	Check(ctx context.Context, h *Host) (change string, err error)
	// Apply makes the change.
	Apply(ctx context.Context, h *Host) error
}

// Trait is something that holds for all tasks of a kind.
type Trait uint

// The traits.
const (
	// Becomes allows `become`, and Restarts allows `restart_on`.
	Becomes Trait = 1 << iota
	Restarts
	// Undoable is for what notes each change in the undo record. An undo names the tasks of any other kind that ran.
	Undoable
	// keepsRunning is for what the restart_on of a `uses` reaches.
	keepsRunning
	// runsOnce is for what must not begin again after a crash: nobody can tell how far a command got.
	runsOnce
	needsRoot
	needsSystemd
	needsDocker
	needsPackageManager
	needsBubblewrap
	needsTofu
	needsTerraform
)

type definition struct {
	create func() Spec
	traits Trait
}

func define[T any, P interface {
	*T
	Spec
}](traits Trait) definition {
	return definition{func() Spec { return P(new(T)) }, traits}
}

// Kinds lists the kinds, in order.
func Kinds() []Kind { return text.Keys(kinds) }

// Has reports whether the kind has a trait.
func (k Kind) Has(trait Trait) bool { return kinds[k].traits&trait != 0 }

// New returns an empty Spec of the kind, or nil if there is no such kind.
func (k Kind) New() Spec {
	if d, ok := kinds[k]; ok {
		return d.create()
	}
	return nil
}

// Task is one entry of a plan, with its expressions unevaluated. It has a kind and its parameters, or an action.
type Task struct {
	ID     string         `json:"id"`
	Kind   Kind           `json:"kind,omitempty"`
	Params *yamlfile.Node `json:"params,omitempty"`
	Action *Action        `json:"action,omitempty"`
	// With is for a plugin: a JSON object whose strings are templates.
	With json.RawMessage `json:"with,omitempty"`

	When expr.Condition `json:"when,omitempty"`
	// ForEach is a JSON value whose strings are templates.
	ForEach      json.RawMessage `json:"for_each,omitempty"`
	Become       expr.Template   `json:"become,omitempty"`
	IgnoreErrors bool            `json:"ignore_errors,omitempty"`
	// RestartOn names earlier tasks of the same list.
	RestartOn []string `json:"restart_on,omitempty"`
	// LeftOut is set if the tags leave the task out. It stays in the plan, so that it can be owed a restart.
	LeftOut bool `json:"left_out,omitempty"`

	// At is where the task is written. Only Prepare knows that.
	At *yamlfile.Node `json:"-"`
}

// Action is a `uses`, expanded.
type Action struct {
	// Dir is the action's folder in the release.
	Dir    string           `json:"dir"`
	Inputs map[string]Input `json:"inputs,omitempty"`
	Tasks  []Task           `json:"tasks"`
}

// Input is what one input of an action is given.
type Input struct {
	Type expr.Type `json:"type"`
	// Value is a JSON value whose strings are templates. A default's are plain text.
	Value   json.RawMessage `json:"value"`
	Default bool            `json:"default,omitempty"`
}
