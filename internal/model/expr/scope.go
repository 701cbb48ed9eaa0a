package expr

import (
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/peers"
)

// Scope is all that an expression can see. In the zero Scope every expression is hidden.
type Scope struct {
	names map[string]Value
	// bindings has one for each name.
	bindings map[string]*binding
	// root is where the repository's files are.
	root     string
	revealed map[string]string
	derived  func(string)
	budget   *Budget
	// tracesChoices is set by TracingChoices.
	tracesChoices bool
	// locals are the names that a template's loops have bound, and work is what those have cost.
	locals []string
	work   *loopWork
	// shown is set by Following.
	shown *Scope
}

// Given is what a scope is made from. What is left empty of the node, or of its facts, is hidden.
type Given struct {
	Vars     Vars
	NodeName string
	Labels   map[string]string
	Facts    facts.Facts
	Peers    peers.Groups
	// Root is where the node keeps the repository's files, and AppPath is the app's folder in it.
	Root, AppPath, Commit string
	// Version is left out of the scope if it is empty, so that has(app.version) can ask.
	Version  string
	Stopping bool
	// Inputs are those of the runbook that runs. Without them, inputs are hidden.
	Inputs map[string]Value
	// Secrets names the app's secrets. Those that are not in Revealed are hidden.
	Secrets  []string
	Revealed map[string]string
	// Derived, if set, is told each text that an expression makes of a secret, such as a part of it.
	Derived func(text string)
	Budget  *Budget
}

// NewScope returns the scope of an app's own tasks.
func NewScope(g Given) (Scope, error) {
	vars, secrets, labels := map[string]Value{}, map[string]Value{}, map[string]Value{}
	for _, name := range text.Keys(g.Vars) {
		var err error
		if vars[name], err = FromJSON(g.Vars[name]); err != nil {
			return Scope{}, fmt.Errorf("var %s: %w", name, err)
		}
	}
	for _, name := range g.Secrets {
		secrets[name] = hide(secretPrefix+name, secretPrefix+name)
		if value, ok := g.Revealed[name]; ok {
			secrets[name] = value
		}
	}
	for key, value := range g.Labels {
		labels[key] = value
	}
	app := map[string]Value{"dir": path.Join(g.Root, g.AppPath), "commit": g.Commit, "stopping": g.Stopping}
	if g.Version != "" {
		app["version"] = g.Version
	}
	names := map[string]Value{
		"vars": vars, "secrets": secrets, "node": hide("node", "node"), "facts": hide("facts", "facts"), "app": app,
		"inputs": hide("inputs", "inputs"), "peers": peersValue(g.Peers),
	}
	if g.Inputs != nil {
		names["inputs"] = g.Inputs
	}
	if g.NodeName != "" {
		names["node"] = map[string]Value{"name": g.NodeName, "labels": labels}
	}
	if len(g.Facts) > 0 {
		names["facts"] = g.Facts.Typed()
	}
	return Scope{root: g.Root, revealed: g.Revealed, derived: g.Derived, budget: g.Budget}.with(names), nil
}

// with returns the scope with more names, or with other values for some.
func (s Scope) with(more map[string]Value) Scope {
	size := len(s.names) + len(more)
	names, bindings := make(map[string]Value, size), make(map[string]*binding, size)
	maps.Copy(names, s.names)
	maps.Copy(bindings, s.bindings)
	for name, value := range more {
		names[name], bindings[name] = value, bind(value)
	}
	s.names, s.bindings, s.shown = names, bindings, nil
	return s
}

// activation returns what CEL needs to evaluate an expression.
func (s Scope) activation(e *expression) map[string]any {
	values := map[string]any{}
	for _, r := range e.reads {
		if b, defined := s.bindings[r.path[0]]; defined {
			values[r.path[0]] = b.forCEL()
		}
	}
	return values
}

// VarsOnly returns a scope in which all but the vars is hidden.
func VarsOnly(vars Vars) (Scope, error) {
	s, err := NewScope(Given{Vars: vars})
	if err != nil {
		return s, err
	}
	return s.with(map[string]Value{"app": hide("app", "app"), "secrets": hide("secrets", "secrets"), "peers": hide("peers", "peers")}), nil
}

// InRepository returns the path from the repository's root, for one that starts with app.dir or action.dir.
func (s Scope) InRepository(name string) (string, bool) {
	return strings.CutPrefix(name, s.root+"/")
}

// WithItem returns the scope of one item of a for_each.
func (s Scope) WithItem(item Value) Scope {
	return s.with(map[string]Value{"item": item})
}

// ForAction returns the scope of an action's tasks. They see no var or secret that is not passed in.
func (s Scope) ForAction(inputs map[string]Value, dir string) Scope {
	names := map[string]Value{
		"inputs": inputs, "action": map[string]Value{"dir": path.Join(s.root, dir)},
		"node": s.names["node"], "facts": s.names["facts"], "app": s.names["app"],
	}
	s.names, s.bindings = nil, nil
	return s.with(names)
}
