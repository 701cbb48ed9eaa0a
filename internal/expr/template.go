package expr

import (
	"errors"
	"fmt"
	"strings"
)

// Template is text with ${{ }} expressions in it. Their values are never expanded again.
type Template string

// A part is literal text, then the expression that follows it, if any.
type part struct{ literal, source string }

func (t Template) parts() ([]part, error) {
	var parts []part
	for rest := string(t); ; {
		literal, after, found := strings.Cut(rest, "${{")
		if !found {
			return append(parts, part{literal: literal}), nil
		}
		end := closing(after)
		if end < 0 {
			return nil, fmt.Errorf("%.40q has no closing }}", "${{"+after)
		}
		source := strings.TrimSpace(after[:end])
		if source == "" {
			return nil, errors.New("${{ }} is empty")
		}
		parts = append(parts, part{literal, source})
		rest = after[end+len("}}"):]
	}
}

// closing finds the }} that ends an expression, passing over its strings and maps.
func closing(s string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case depth == 0 && strings.HasPrefix(s[i:], "}}"):
			return i
		case c == '}' && depth > 0:
			depth--
		}
	}
	return -1
}

// Literal reports whether the template has no expression.
func (t Template) Literal() bool { return !strings.Contains(string(t), "${{") }

// Render replaces each expression with its value.
func (t Template) Render(s Scope) (string, error) {
	return t.RenderWith(s, func(value string) string { return value })
}

// RenderWith passes each value through place, for text that must be quoted.
func (t Template) RenderWith(s Scope, place func(value string) string) (string, error) {
	parts, err := t.parts()
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, p := range parts {
		out.WriteString(p.literal)
		if p.source == "" {
			continue
		}
		value, err := s.eval(p.source)
		if err != nil {
			return "", err
		}
		text, err := spell(value)
		if err != nil {
			return "", fmt.Errorf("in %q: %w", p.source, err)
		}
		out.WriteString(place(text))
	}
	return out.String(), nil
}
