package expr

import "encoding/json"

// Reads names what the template's expressions read, as Checker.Read does. It passes over mistakes.
func (t Template) Reads() (names []string) {
	for e := range t.expressions {
		names = append(names, e.names()...)
	}
	return names
}

// expressions yields each one that has no mistake, with those of the tags.
func (t Template) expressions(yield func(*expression) bool) {
	parts, _ := t.parts()
	for _, p := range parts {
		if p.source == "" {
			continue
		}
		if e, err := compile(p.source, p.locals...); err == nil && !yield(e) {
			return
		}
	}
}

// names leaves out those of loops. What they stand for is read by the loop's own tag.
func (e *expression) names() (names []string) {
	for _, r := range e.reads {
		if !r.local {
			names = append(names, r.name())
		}
	}
	return names
}

// Reads is as for a Template.
func (c Condition) Reads() (names []string) {
	if c == "" {
		return nil
	}
	e, err := compile(string(c))
	if err != nil {
		return nil
	}
	return e.names()
}

// ReadsInJSON is Reads for each string in a JSON value.
func ReadsInJSON(raw json.RawMessage) (names []string) {
	value, _ := FromJSON(raw)
	for _, text := range textsIn(value) {
		names = append(names, Template(text).Reads()...)
	}
	return names
}
