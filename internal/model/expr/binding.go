package expr

import (
	"strings"
	"sync"

	"cel.dev/cel-go/common/types/ref"
)

// binding keeps what is worked out from the value of one name, so that no round of a loop walks a large value again.
type binding struct {
	forCEL func() ref.Val
	// contents has a *contents for each path that has been read.
	contents sync.Map
}

// contents is what a value has anywhere in it.
type contents struct {
	hides []string
	// hasSecret is set if it has the value of a secret.
	hasSecret bool
}

func bind(value Value) *binding {
	return &binding{forCEL: sync.OnceValue(func() ref.Val { return toCEL(value) })}
}

// contentsAt looks at the value to which follow comes.
func (s Scope) contentsAt(path []string) *contents {
	value, found := s.follow(path)
	if found == 0 {
		return new(contents)
	}
	known, key := &s.bindings[path[0]].contents, strings.Join(path[:found], "\x00")
	stored, _ := known.Load(key)
	if c, ok := stored.(*contents); ok {
		return c
	}
	c := &contents{hides: Hides(value), hasSecret: s.Reveals() && s.containsSecret(value)}
	known.Store(key, c)
	return c
}
