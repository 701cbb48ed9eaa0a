package expr

import (
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/countersign-deploy/countersign/internal/facts"
)

// Scope is all that an expression can see. In the zero Scope every expression is hidden.
type Scope struct {
	names map[string]Value
	// root is where the repository's files are.
	root string
}

// Given is what a scope is made from. What is left empty of the node, or of its facts, is hidden.
type Given struct {
	Vars     Vars
	NodeName string
	Labels   map[string]string
	Facts    facts.Facts
	// Root is where the node keeps the repository's files, and AppPath is the app's folder in it.
	Root, AppPath, Commit string
	Stopping              bool
	// Secrets names the app's secrets. Those that are not in Revealed are hidden.
	Secrets  []string
	Revealed map[string]string
}

// NewScope returns the scope of an app's own tasks.
func NewScope(g Given) (Scope, error) {
	vars, secrets, labels := map[string]Value{}, map[string]Value{}, map[string]Value{}
	for name, raw := range g.Vars {
		var err error
		if vars[name], err = FromJSON(raw); err != nil {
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
	names := map[string]Value{
		"vars": vars, "secrets": secrets, "node": hide("node", "node"), "facts": hide("facts", "facts"),
		"app": map[string]Value{"dir": path.Join(g.Root, g.AppPath), "commit": g.Commit, "stopping": g.Stopping},
	}
	if g.NodeName != "" {
		names["node"] = map[string]Value{"name": g.NodeName, "labels": labels}
	}
	if len(g.Facts) > 0 {
		names["facts"] = g.Facts.Typed()
	}
	return Scope{names, g.Root}, nil
}

// VarsOnly returns a scope in which all but the vars is hidden.
func VarsOnly(vars Vars) (Scope, error) {
	s, err := NewScope(Given{Vars: vars})
	if err == nil {
		s.names["app"], s.names["secrets"] = hide("app", "app"), hide("secrets", "secrets")
	}
	return s, err
}

// InRepository returns the path from the repository's root, for one that starts with app.dir or action.dir.
func (s Scope) InRepository(name string) (string, bool) {
	return strings.CutPrefix(name, s.root+"/")
}

// WithItem returns the scope of one item of a for_each.
func (s Scope) WithItem(item Value) Scope {
	s.names = maps.Clone(s.names)
	s.names["item"] = item
	return s
}

// ForAction returns the scope of an action's tasks. They see no var or secret that is not passed in.
func (s Scope) ForAction(inputs map[string]Value, dir string) Scope {
	s.names = map[string]Value{
		"inputs": inputs, "action": map[string]Value{"dir": path.Join(s.root, dir)},
		"node": s.names["node"], "facts": s.names["facts"], "app": s.names["app"],
	}
	return s
}
