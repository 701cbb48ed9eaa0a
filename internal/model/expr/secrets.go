package expr

import (
	"slices"
	"strings"
)

// readsSecret reports whether an expression reads a secret's value: by its name, or within an item or an input.
func (s Scope) readsSecret(e *expression) bool {
	return len(s.revealed) > 0 && slices.ContainsFunc(e.reads, func(r read) bool { return s.contentsAt(r.path).hasSecret })
}

func (s Scope) containsSecret(value Value) bool {
	return slices.ContainsFunc(textsIn(value), func(text string) bool {
		for _, secret := range s.revealed {
			if strings.Contains(text, strings.TrimSpace(secret)) {
				return true
			}
		}
		return false
	})
}

// noteDerived tells of each text that an expression has made of a secret, and in which that no longer stands whole.
func (s Scope) noteDerived(e *expression, result Value) {
	if s.derived == nil || !s.readsSecret(e) {
		return
	}
	for _, text := range textsIn(result) {
		// What the expression spells out is in the approved plan, and no secret.
		if !s.containsSecret(text) && !strings.Contains(e.source, text) {
			s.derived(text)
		}
	}
}

func textsIn(value Value) (texts []string) {
	switch v := value.(type) {
	case string:
		return []string{v}
	case []Value:
		for _, item := range v {
			texts = append(texts, textsIn(item)...)
		}
	case map[string]Value:
		for _, item := range v {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}

// Reveals reports whether the scope has the value of any secret.
func (s Scope) Reveals() bool { return len(s.revealed) > 0 }
