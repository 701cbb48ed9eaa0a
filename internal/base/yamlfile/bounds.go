package yamlfile

import "github.com/goccy/go-yaml/token"

// Limits on one file.
const (
	MaxSize  = 1 << 20
	maxDepth = 100
	// These count aliases as what they stand for.
	maxNodes = 200_000
	maxText  = 16 << 20
	// maxPaths bounds the parser, which keeps for each value the keys of all that it is in.
	maxPaths = 64 << 20
	// maxMarkers bounds --- and ..., in which the parser is quadratic. All documents but one must be empty anyway.
	maxMarkers = 100
)

// level is a list, a mapping or a key that a token is inside.
type level struct {
	column int
	kind   token.Type
	// path is the length of the keys up to here.
	path int
}

func (l level) isBracket() bool {
	return l.kind == token.SequenceStartType || l.kind == token.MappingStartType
}

// nesting follows the tokens of a file, closely enough to bound what parsing them would take.
type nesting struct {
	levels          []level
	brackets, paths int
	markers         int
}

func (n *nesting) top() level {
	if len(n.levels) == 0 {
		return level{}
	}
	return n.levels[len(n.levels)-1]
}

func (n *nesting) leaveWhile(ended func(level) bool) {
	for len(n.levels) > 0 && !n.top().isBracket() && ended(n.top()) {
		n.levels = n.levels[:len(n.levels)-1]
	}
}

func (n *nesting) take(t *token.Token, key *token.Token) {
	const punctuation = 8
	enter := level{column: t.Position.Column, kind: t.Type, path: punctuation}
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		n.brackets++
	case token.SequenceEndType, token.MappingEndType, token.CollectEntryType:
		if n.leaveWhile(func(level) bool { return n.brackets > 0 }); n.brackets > 0 && t.Type != token.CollectEntryType {
			n.levels, n.brackets = n.levels[:len(n.levels)-1], n.brackets-1
		}
		return
	case token.DocumentHeaderType, token.DocumentEndType:
		n.markers++
		return
	case token.MappingValueType:
		enter.column, enter.path = key.Position.Column, punctuation+len(key.Value)
		n.leaveWhile(func(l level) bool { return l.column >= enter.column })
	case token.SequenceEntryType, token.MappingKeyType:
		// A list may stand at the column of its key.
		n.leaveWhile(func(l level) bool { return l.column > enter.column || (l.column == enter.column && l.kind == t.Type) })
	default:
		n.paths += n.top().path
		return
	}
	enter.path += n.top().path
	n.levels, n.paths = append(n.levels, enter), n.paths+enter.path
}

// checkNesting refuses, before it is parsed, a file that would take the parser more than its share of memory.
func checkNesting(file string, tokens token.Tokens) error {
	var n nesting
	for i, t := range tokens {
		switch n.take(t, tokens[max(0, i-1)]); {
		case len(n.levels) > maxDepth:
			return At(file, t.Position.Line).Errorf("this is nested more than %d deep", maxDepth)
		case n.markers > maxMarkers:
			return At(file, t.Position.Line).Errorf("the file may contain only one YAML document")
		case n.paths > maxPaths:
			return At(file, t.Position.Line).Errorf("the keys above this are too long for so many values: counted for each, they pass %d MiB", maxPaths>>20)
		}
	}
	return nil
}
