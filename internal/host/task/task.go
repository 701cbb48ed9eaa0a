// Package task defines the kinds of task, expands a plan into the steps of one node, and carries steps out.
package task

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// kinds has one line for each kind of task.
var kinds = map[plan.Kind]definition{
	"agent":     define[Agent](needsRoot | needsSystemd),
	"ansible":   define[Ansible](Becomes | runsOnce),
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

// Trait is something that is true of all tasks of a kind.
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
func Kinds() []plan.Kind { return text.Keys(kinds) }

// AppliesTo reports whether the kind has the trait.
func (t Trait) AppliesTo(k plan.Kind) bool { return kinds[k].traits&t != 0 }

// NewSpec returns an empty Spec of the kind, or nil if there is no such kind.
func NewSpec(k plan.Kind) Spec {
	if d, ok := kinds[k]; ok {
		return d.create()
	}
	return nil
}
