package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

// Checker finds mistakes in expressions without evaluating them.
type Checker struct {
	// Vars and Secrets are what the app's own tasks can read. An action's read Inputs instead,
	// and a runbook's read all three.
	Vars, Secrets, Inputs        []string
	InAction, InRunbook, HasItem bool
	// Peers names the app's groups of peers, which an action cannot read either.
	Peers []string
	// UsesCommit is set once an expression may read app.commit, and UsesVersion once one may read app.version.
	UsesCommit, UsesVersion bool
	// Read has what expressions read, such as "vars.port", or "vars" for all of them.
	Read []string
	// tested are the names that some has() asks about, and that may therefore be unset.
	tested []string
}

// Template checks every expression in t. A mistake is a *LineError.
func (c *Checker) Template(t Template) error {
	parts, err := t.parts()
	for _, p := range parts {
		if err := c.part(p); err != nil {
			return &LineError{err, p.line}
		}
	}
	return err
}

func (c *Checker) part(p part) error {
	if p.source == "" {
		return nil
	}
	e, err := c.check(p.source, p.locals...)
	if err != nil || p.keyword == "" {
		return err
	}
	switch kind := e.result.Kind(); {
	case kind == types.DynKind:
	case p.keyword == forTag && kind != types.ListKind && kind != types.MapKind:
		return fmt.Errorf("%q gives a %s, not a list or a map", p.source, e.result)
	case p.keyword != forTag && kind != types.BoolKind:
		return fmt.Errorf("%q gives a %s, not true or false", p.source, e.result)
	}
	for _, r := range e.reads {
		// The names of secrets are no secret, and none is empty.
		if r.path[0] == "secrets" && !r.tested && !r.emptiness && (!r.whole || len(r.path) > 1) {
			return errSecretDecides
		}
	}
	return nil
}

// Condition checks a `when`.
func (c *Checker) Condition(when Condition) error {
	if strings.HasPrefix(strings.TrimSpace(string(when)), "${{") {
		return errors.New("write the expression without ${{ }}")
	}
	e, err := c.check(string(when))
	if err == nil && e.result != cel.BoolType && e.result != cel.DynType {
		return fmt.Errorf("%q gives a %s, not true or false", when, e.result)
	}
	if err == nil && slices.ContainsFunc(e.reads, func(r read) bool { return r.path[0] == "secrets" }) {
		return errors.New("whether a task runs cannot depend on a secret")
	}
	return err
}

func (c *Checker) check(source string, locals ...string) (*expression, error) {
	e, err := compile(source, locals...)
	if err != nil {
		return nil, err
	}
	known := map[string][]string{
		"vars": c.Vars, "secrets": c.Secrets, "inputs": c.Inputs, "peers": c.Peers,
		"facts": facts.Names, "node": {"labels", "name"}, "app": {"commit", "dir", "stopping", "version"}, "action": {"dir"},
	}
	for _, r := range e.reads {
		object := r.path[0]
		switch {
		case r.local:
			continue
		case object == "item" && !c.HasItem:
			return nil, errors.New("item is defined only in a task with for_each")
		case c.InAction && (object == "vars" || object == "secrets" || object == "peers"):
			return nil, fmt.Errorf("an action cannot read %s: give it an input", r)
		case !c.InAction && !c.InRunbook && object == "inputs":
			return nil, fmt.Errorf("%s is defined only in an action or a runbook", r)
		case !c.InAction && object == "action":
			return nil, fmt.Errorf("%s is defined only in an action", r)
		}
		c.UsesCommit = c.UsesCommit || r.String() == "app" || r.String() == "app.commit"
		c.UsesVersion = c.UsesVersion || MayBeVersion(r.String())
		fields, ours := known[object]
		name := r.name()
		if c.Read = append(c.Read, name); !ours || len(r.path) == 1 || r.optional {
			continue
		}
		if r.tested && len(r.path) == 2 {
			c.tested = append(c.tested, name)
		}
		if !slices.Contains(fields, r.path[1]) && !slices.Contains(c.tested, name) {
			return nil, fmt.Errorf("%s is not defined%s", name, text.SuggestKey(r.path[1], fields))
		}
	}
	return e, nil
}
