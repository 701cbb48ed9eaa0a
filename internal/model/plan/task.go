package plan

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// Kind names a kind of task.
type Kind string

// TofuKind is the kind of task that makes its app a pair of jobs: one saves a plan, and the next applies it.
const TofuKind Kind = "tofu"

// Task is one entry of a plan, with its expressions unevaluated. It has a kind and its parameters, or an action.
type Task struct {
	ID     string         `json:"id"`
	Kind   Kind           `json:"kind,omitempty"`
	Params *yamlfile.Node `json:"params,omitempty"`
	Action *Action        `json:"action,omitempty"`
	// With is a plugin's inputs, or a playbook's vars: a JSON object whose strings are templates.
	With json.RawMessage `json:"with,omitempty"`
	// Playbook is set in an ansible task.
	Playbook *Playbook `json:"playbook,omitempty"`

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

// HasTofu reports whether the plan has a tofu task.
func (p Plan) HasTofu() bool {
	return slices.ContainsFunc(p.Tasks, func(t Task) bool { return t.Kind == TofuKind })
}

// InputsIn evaluates all that the action is given.
func (a *Action) InputsIn(scope expr.Scope) (map[string]expr.Value, error) {
	inputs := map[string]expr.Value{}
	for _, name := range text.Keys(a.Inputs) {
		var err error
		if inputs[name], err = a.Inputs[name].In(scope); err != nil {
			return nil, fmt.Errorf("input %s: %w", name, err)
		}
	}
	return inputs, nil
}

// In evaluates an input, and checks its type. A number or a truth value passes for text.
func (in Input) In(scope expr.Scope) (value expr.Value, err error) {
	if in.Default {
		value, err = expr.FromJSON(in.Value)
	} else {
		value, err = expr.EvalJSON(in.Value, scope)
	}
	switch is := expr.TypeOf(value); {
	case err != nil || is == in.Type || expr.IsHidden(value):
		return value, err
	case in.Type == expr.String && (is == expr.Number || is == expr.Bool):
		return expr.Spell(value)
	default:
		return nil, fmt.Errorf("expected %s, found %s", in.Type.Noun(), is.Noun())
	}
}
