package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/countersign-deploy/countersign/internal/text"
)

// FactNames are the facts that every node reports.
var FactNames = []string{"arch", "cpus", "distro", "distro_version", "hostname", "kernel", "os"}

// Checker finds mistakes in expressions without evaluating them.
type Checker struct {
	Vars Vars
	// UsesCommit is set once an expression may read app.commit.
	UsesCommit bool
	// tested are the vars that some has() asks about, and that may therefore be unset.
	tested []string
}

// Template checks every expression in t.
func (c *Checker) Template(t Template) error {
	parts, err := t.parts()
	if err != nil {
		return err
	}
	for _, p := range parts {
		if p.source != "" {
			if _, err := c.check(p.source); err != nil {
				return err
			}
		}
	}
	return nil
}

// Condition checks a `when`.
func (c *Checker) Condition(when Condition) error {
	if strings.HasPrefix(strings.TrimSpace(string(when)), "${{") {
		return errors.New("write the expression without ${{ }}")
	}
	result, err := c.check(string(when))
	if err == nil && result != cel.BoolType && result != cel.DynType {
		return fmt.Errorf("%q gives a %s, not true or false", when, result)
	}
	return err
}

func (c *Checker) check(source string) (*cel.Type, error) {
	_, compiled, err := compile(source)
	if err != nil {
		return nil, err
	}
	known := map[string][]string{
		"vars": text.Keys(c.Vars), "facts": FactNames, "node": {"labels", "name"}, "app": {"commit", "dir"},
	}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(compiled.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		object := e.AsIdent()
		parent, ok := e.Parent()
		if !ok || parent.Kind() != ast.SelectKind {
			c.UsesCommit = c.UsesCommit || object == "app"
			continue
		}
		field := parent.AsSelect().FieldName()
		name := object + "." + field
		c.UsesCommit = c.UsesCommit || name == "app.commit"
		if parent.AsSelect().IsTestOnly() {
			c.tested = append(c.tested, name)
		}
		if fields, ours := known[object]; ours && !slices.Contains(fields, field) && !slices.Contains(c.tested, name) {
			return nil, fmt.Errorf("%s is not defined%s", name, text.Suggest(field, fields))
		}
	}
	return compiled.OutputType(), nil
}
