package expr

import (
	"encoding/json"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
)

// Template is text with ${{ }} expressions and blocks in it. Their values are never expanded again.
type Template string

// LineError is a mistake at a line of a template, counted from 1.
type LineError struct {
	error
	Line int
}

// Literal reports whether the template has no expression.
func (t Template) Literal() bool { return !strings.Contains(string(t), "${{") }

// HasBlocks reports whether the template has a for or an if.
func (t Template) HasBlocks() bool {
	parts, _ := t.parts()
	return slices.ContainsFunc(parts, func(p part) bool { return p.keyword != "" })
}

// Prefix returns the text before the first expression.
func (t Template) Prefix() string {
	prefix, _, _ := strings.Cut(string(t), "${{")
	return prefix
}

// Render replaces each expression with its value. It also returns the names of what is hidden in the text.
// A block that depends on what is hidden keeps its tags, and has each branch or one round.
func (t Template) Render(s Scope) (text string, hides []string, err error) {
	return t.RenderWith(s, func(value string) string { return value })
}

// RenderWith passes each value through place, for text that must be quoted.
func (t Template) RenderWith(s Scope, place func(value string) string) (text string, hides []string, err error) {
	parts, err := t.parts()
	if err != nil {
		return "", nil, err
	}
	r := renderer{parts: parts, place: place}
	if err := r.render(0, len(parts)-1, frame{Scope: s}); err != nil {
		return "", nil, err
	}
	return r.out.String(), r.allHides(), nil
}

// Eval is Render, except that a template of one expression and nothing else keeps that value's type.
func (t Template) Eval(s Scope) (Value, error) {
	if parts, err := t.parts(); err == nil && len(parts) == 2 && parts[0].literal+parts[1].literal == "" {
		return s.eval(parts[0].source)
	}
	text, hides, err := t.Render(s)
	if len(hides) > 0 {
		return hidden{types.String(text), hides}, nil
	}
	return text, err
}

// EvalJSON evaluates each string in a JSON value as a template.
func EvalJSON(raw json.RawMessage, s Scope) (Value, error) {
	return parse(raw, func(text string) (Value, error) { return Template(text).Eval(s) })
}
