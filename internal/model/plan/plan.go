// Package plan contains what a revision asks nodes to do, as plain values: the tasks, the Compose stack and its images,
// and the pace of the rollout. It also contains what is recorded of each step. Package task carries a plan out.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/peers"
)

// Plan is what nodes do, in order, and how a rollout paces them.
type Plan struct {
	Tasks []Task `json:"tasks"`
	Stop  []Task `json:"stop"`
	// Each of these has its Phase at the start of its tasks' ids.
	Before  []Task `json:"before,omitempty"`
	Drain   []Task `json:"drain,omitempty"`
	Health  []Task `json:"health,omitempty"`
	Undrain []Task `json:"undrain,omitempty"`

	// Runbooks run only when they are asked for, or are due.
	Runbooks map[string]Runbook `json:"runbooks,omitempty"`

	Rollout Rollout           `json:"rollout"`
	Secrets map[string]Secret `json:"secrets,omitempty"`
	// Peers are the nodes that expressions know of, as Prepare found them.
	Peers peers.Groups `json:"peers,omitempty"`
	// Stack is what Prepare made of the Compose files. It has only a name if the plan does nothing but take it down.
	Stack *Stack `json:"stack,omitempty"`
	// Saved is the plan that its tofu task applies. Without one, that task only saves one.
	Saved *SavedPlan `json:"saved_plan,omitempty"`
	// UsesCommit says that some expression reads app.commit, so that a new
	// commit is a change even if the app's files are the same.
	UsesCommit bool `json:"uses_commit"`
	// TemplateFeatures are those that its expressions and its template files use, sorted. An agent that knows none
	// refuses the plan for this field, before it changes anything.
	TemplateFeatures []expr.Feature `json:"template_features,omitempty"`
}

// Phase is a list of tasks that goes with the app's own. Those have the empty one.
type Phase string

// The phases.
const (
	Before  Phase = "before"
	Drain   Phase = "drain"
	Health  Phase = "health"
	Undrain Phase = "undrain"
)

// Prefix starts the key of each of the phase's steps. No other key can start with a parenthesis.
func (p Phase) Prefix() string { return "(" + string(p) + ") " }

// Phase returns the phase that a step is in.
func (r Record) Phase() Phase {
	if rest, marked := strings.CutPrefix(r.Key, "("); marked {
		name, _, _ := strings.Cut(rest, ")")
		return Phase(name)
	}
	return ""
}

// Phases returns the tasks of all phases, in the order that they run.
func (p Plan) Phases() []Task { return slices.Concat(p.Before, p.Drain, p.Health, p.Undrain) }

// Runs returns the Compose stack that the plan keeps running, or nil.
func (p Plan) Runs() *Stack {
	if p.Stack == nil || len(p.Stack.Services) == 0 {
		return nil
	}
	return p.Stack
}

// RunsCompose reports whether the plan has a stack, and the tags do not leave that out.
func (p Plan) RunsCompose() bool {
	return p.Runs() != nil && !slices.ContainsFunc(p.Tasks, func(t Task) bool { return t.Kind == ComposeKind && t.LeftOut })
}

// Secret says where a secret's value comes from. Exactly one of Age, File and Command is set.
type Secret struct {
	// Age is the path of an age file in the release, and Digest is that file's.
	Age    string        `json:"age,omitempty"`
	Digest digest.Digest `json:"digest,omitempty"`
	// File and Command are on the node.
	File    string   `json:"file,omitempty"`
	Command []string `json:"command,omitempty"`
}

// Fingerprint changes with a secret's source, and tells nothing of its value.
func (s Secret) Fingerprint() digest.Digest {
	return digest.Of(fmt.Appendf(nil, "%q %q %q", s.Digest, s.File, s.Command))
}

// String words the source.
func (s Secret) String() string {
	switch {
	case s.Age != "":
		return s.Age
	case s.File != "":
		return "the node's file " + s.File
	}
	return "the node's command " + strings.Join(s.Command, " ")
}

// Duration is written as Go writes one, such as "1m30s".
type Duration time.Duration

// Or returns the duration, or a default if it is not given.
func (d Duration) Or(otherwise time.Duration) time.Duration {
	return cmp.Or(time.Duration(d), otherwise)
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(written []byte) error {
	parsed, err := text.ParseDuration(string(written))
	if err != nil || parsed < time.Second {
		return fmt.Errorf("%q is not a duration of a second or more, such as 90s or 10m", written)
	}
	*d = Duration(parsed)
	return nil
}
