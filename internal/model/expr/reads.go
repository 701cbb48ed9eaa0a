package expr

import "encoding/json"

// Reads names what the template's expressions read, as Checker.Read does. It passes over mistakes.
func (t Template) Reads() (names []string) {
	parts, _ := t.parts()
	for _, p := range parts {
		names = append(names, Condition(p.source).Reads()...)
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
	for _, r := range e.reads {
		names = append(names, r.name())
	}
	return names
}

// ReadsInJSON is Reads for each string in a JSON value.
func ReadsInJSON(raw json.RawMessage) (names []string) {
	value, _ := FromJSON(raw)
	for _, text := range textsIn(value) {
		names = append(names, Template(text).Reads()...)
	}
	return names
}
