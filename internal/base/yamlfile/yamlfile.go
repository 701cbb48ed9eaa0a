// Package yamlfile reads a YAML file into a tree that keeps each value's line
// and its exact spelling, so that 0644 and 1.10 are never misread.
package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Shape is what a node contains.
type Shape string

// The shapes, worded for messages.
const (
	Null    Shape = "nothing"
	Scalar  Shape = "a single value"
	List    Shape = "a list"
	Mapping Shape = "a mapping"
)

// Node is one value.
type Node struct {
	Shape Shape
	// Text is a scalar's value. Bare says that it had no quotes, and may be a number or a truth value.
	Text  string
	Bare  bool
	Items []*Node
	Pairs []Pair

	file string
	line int
	// These measure it with its aliases expanded.
	size, text, depth int
	block             bool
}

// Pair is one entry of a mapping.
type Pair struct{ Key, Value *Node }

// Get returns a mapping's value for the key, or nil. It may be called on nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, p := range n.Pairs {
		if p.Key.Text == key {
			return p.Value
		}
	}
	return nil
}

// Errorf returns an error that names the node's file and line, if it has them. It may be called on nil.
func (n *Node) Errorf(format string, args ...any) *fault.Error {
	if n == nil || n.file == "" {
		return fault.New(fault.InvalidApp, format, args...)
	}
	return fault.New(fault.InvalidApp, "%s:%d: %s", n.file, n.line, fmt.Sprintf(format, args...))
}

// At returns an empty node, for errors at a line of a file that is not YAML.
func At(file string, line int) *Node { return &Node{Shape: Null, file: file, line: line} }

// Line returns the place of a line of the node's text, counted from 1. Only a literal block keeps its lines as they were written.
func (n *Node) Line(line int) *Node {
	if !n.block {
		return n
	}
	return At(n.file, n.line+line)
}

// Scalars yields every single value at or below the node, keys aside.
func (n *Node) Scalars(yield func(*Node) bool) { n.walk(yield) }

func (n *Node) walk(yield func(*Node) bool) bool {
	if n.Shape == Scalar {
		return yield(n)
	}
	return !slices.ContainsFunc(n.Items, func(item *Node) bool { return !item.walk(yield) }) &&
		!slices.ContainsFunc(n.Pairs, func(p Pair) bool { return !p.Value.walk(yield) })
}

// Parse reads a file with one document. Anchors, aliases and merge keys are resolved.
func Parse(name string, data []byte) (*Node, error) { return ParseUpTo(name, data, 1) }

// ParseUpTo is Parse for a file that may have so many MiB, and values in proportion.
func ParseUpTo(name string, data []byte, mib int) (*Node, error) {
	if len(data) > mib*MaxSize {
		return nil, At(name, 1).Errorf("the file is larger than %d MiB", mib)
	}
	content := text.FromFile(data)
	if !text.IsText(content) {
		return nil, At(name, text.FirstBadLine(content)).Errorf("the file is not UTF-8 text")
	}
	tokens := lexer.Tokenize(content)
	if err := checkNesting(name, tokens); err != nil {
		return nil, err
	}
	parsed, err := parseTokens(name, tokens)
	if err != nil {
		return nil, explain(name, content, err)
	}
	return readDocument(name, parsed, mib*maxNodes)
}

// explain words an error of the parser's.
func explain(name, content string, err error) error {
	if fault.Is(err, fault.InvalidApp) {
		return err
	}
	at := At(name, 1)
	invalid, ok := errors.AsType[yaml.Error](err)
	if !ok {
		return at.Errorf("not valid YAML: %v", err)
	}
	if invalid.GetToken() != nil {
		at.line = invalid.GetToken().Position.Line
	}
	if lines := strings.Split(content, "\n"); at.line > 0 && at.line <= len(lines) && strings.Contains(lines[at.line-1], "\u00a0") {
		return at.Errorf("not valid YAML: %s; the line has a no-break space, which only looks like a space", invalid.GetMessage())
	}
	return at.Errorf("not valid YAML: %s", invalid.GetMessage())
}

func readDocument(name string, parsed syntax, maxValues int) (*Node, error) {
	top, r := At(name, 1), reader{syntax: parsed, file: name, anchors: map[string]*Node{}, maxValues: maxValues}
	for _, doc := range parsed.docs {
		if _, isDirective := doc.Body.(*ast.DirectiveNode); doc.Body == nil || isDirective {
			continue
		}
		n, err := r.read(doc.Body)
		if err != nil {
			return nil, err
		}
		if top.Shape != Null {
			return nil, n.Errorf("a second YAML document starts here, and the file may contain only one")
		}
		top = n
	}
	// Entries that found no way back must not be lost in silence.
	for start := range parsed.cuts {
		return nil, irregular(name, start)
	}
	return top, nil
}

type reader struct {
	syntax
	file      string
	anchors   map[string]*Node
	maxValues int
}

func (r reader) read(from ast.Node) (*Node, error) {
	n := &Node{Shape: Scalar, file: r.file, line: from.GetToken().Position.Line, size: 1}
	switch v := from.(type) {
	case *ast.NullNode:
		n.Shape = Null
	case *ast.StringNode:
		n.Text = v.Value
	case *ast.LiteralNode:
		n.Text, n.block = v.Value.Value, strings.HasPrefix(v.Start.Value, "|")
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode, *ast.MergeKeyNode:
		n.Text, n.Bare = v.GetToken().Value, true
	case *ast.MappingKeyNode:
		return r.read(v.Value)
	case *ast.TagNode:
		return r.tagged(n, v)
	case *ast.AnchorNode:
		value, err := r.read(v.Value)
		r.anchors[v.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		if value := r.anchors[v.Value.GetToken().Value]; value != nil {
			return value, nil
		}
		return nil, n.Errorf("no anchor &%s comes before this alias", v.Value.GetToken().Value)
	case *ast.SequenceNode:
		return n, r.list(n, r.valuesOf(v))
	case *ast.MappingNode:
		return n, r.mapping(n, r.pairsOf(v))
	case *ast.MappingValueNode:
		return n, r.mapping(n, []*ast.MappingValueNode{v})
	default:
		return nil, n.Errorf("unexpected %s", strings.ToLower(from.Type().String()))
	}
	return n, nil
}

func (r reader) tagged(n *Node, v *ast.TagNode) (*Node, error) {
	tag := v.Start.Value
	if !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!reset", "!override"}, tag) {
		return nil, n.Errorf("%s reads as a YAML tag: put the value in quotes", tag)
	}
	if v.Value == nil {
		n.Shape = Null
		return n, nil
	}
	value, err := r.read(v.Value)
	if err == nil && tag == "!!str" {
		value.Bare = false
	}
	return value, err
}

// child reads a value inside parent, and counts it toward the limit.
func (r reader) child(parent *Node, from ast.Node) (*Node, error) {
	n, err := r.read(from)
	if err != nil {
		return nil, err
	}
	parent.size, parent.text, parent.depth = parent.size+n.size, parent.text+n.text+len(n.Text), max(parent.depth, n.depth+1)
	switch {
	case parent.size > r.maxValues:
		return nil, parent.Errorf("this expands to more than %d values", r.maxValues)
	case parent.text > maxText:
		return nil, parent.Errorf("this expands to more than %d MiB", maxText>>20)
	case parent.depth > maxDepth:
		return nil, parent.Errorf("this is nested more than %d deep", maxDepth)
	}
	return n, nil
}

func (r reader) list(n *Node, values []ast.Node) error {
	n.Shape = List
	for _, value := range values {
		item, err := r.child(n, value)
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
	return nil
}

func (r reader) mapping(n *Node, entries []*ast.MappingValueNode) error {
	n.Shape = Mapping
	var merged []*Node
	seen := map[string]bool{}
	for _, entry := range entries {
		key, err := r.child(n, entry.Key)
		if err != nil {
			return err
		}
		value, err := r.child(n, entry.Value)
		switch {
		case err != nil:
			return err
		case key.Shape != Scalar:
			return key.Errorf("a key must be text; a value that starts with { needs quotes")
		case key.Bare && key.Text == "<<" && merged != nil:
			return key.Errorf("the key << is given twice")
		case key.Bare && key.Text == "<<" && value.Shape == List:
			merged = value.Items
		case key.Bare && key.Text == "<<":
			merged = []*Node{value}
		case seen[key.Text]:
			return key.Errorf("the key %q is given twice", key.Text)
		default:
			seen[key.Text] = true
			n.Pairs = append(n.Pairs, Pair{key, value})
		}
	}
	if slices.ContainsFunc(merged, func(m *Node) bool { return m.Shape != Mapping }) {
		return n.Errorf("<< merges only mappings")
	}
	for _, m := range merged {
		for _, p := range m.Pairs {
			if !seen[p.Key.Text] {
				seen[p.Key.Text] = true
				n.Pairs = append(n.Pairs, p)
			}
		}
	}
	return nil
}
