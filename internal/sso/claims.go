package sso

import "encoding/json"

// claims are those of a token, as it has them.
type claims map[string]json.RawMessage

// one returns a claim as text. Providers differ on whether numbers and booleans are quoted.
func (c claims) one(name string) string {
	var value string
	if raw := c[name]; json.Unmarshal(raw, &value) != nil {
		return string(raw)
	}
	return value
}

// all returns a claim that is a list, which some providers write bare if it has one item.
func (c claims) all(name string) []string {
	values := []string{}
	if c[name] != nil && json.Unmarshal(c[name], &values) != nil {
		return []string{c.one(name)}
	}
	return append([]string{}, values...)
}

func (c claims) fillFrom(more claims) {
	for name, value := range more {
		if c[name] == nil {
			c[name] = value
		}
	}
}
