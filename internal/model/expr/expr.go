// Package expr evaluates the CEL in `when` and inside ${{ }}.
package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	// maxCost bounds the work of one expression, in CEL's units.
	maxCost = 1_000_000
	// maxCompiled bounds the cache, which spares Prepare compiling each expression once for every node.
	maxCompiled = 4096
	// maxEnvironments bounds the cache that has one for each set of names that loops bind.
	maxEnvironments = 64
)

var environments = memo.New[string, *cel.Env](maxEnvironments)

// environment declares the names of a scope, and over them those that loops bind.
func environment(locals ...string) (*cel.Env, error) {
	return environments.Get(strings.Join(locals, " "), func() (*cel.Env, error) { return newEnvironment(locals) })
}

func newEnvironment(locals []string) (*cel.Env, error) {
	declared := map[string]*cel.Type{"item": cel.DynType}
	for _, name := range []string{"vars", "secrets", "node", "facts", "app", "inputs", "action", "peers"} {
		declared[name] = cel.MapType(cel.StringType, cel.DynType)
	}
	for _, name := range locals {
		declared[name] = cel.DynType
	}
	options := append(declareFunctions(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings())
	for name, kind := range declared {
		options = append(options, cel.Variable(name, kind))
	}
	return cel.NewEnv(options...)
}

// expression is compiled CEL.
type expression struct {
	source  string
	program Program
	result  *cel.Type
	reads   []read
	// features are those that it uses.
	features []Feature
}

// read is one use of a name, with the fields that follow it: vars.db.port.
type read struct {
	path []string
	// tested is set in has(), and emptiness in a comparison with "". Neither reveals a value.
	tested, emptiness bool
	// optional is set if a field is asked for with ?.
	optional bool
	// whole is set if the expression is nothing but this.
	whole bool
	// local is set if a block's loop binds the name, which is then no part of the scope that it may hide.
	local bool
}

func (r read) String() string { return strings.Join(r.path, ".") }

// name is the object and its first field: vars.db.
func (r read) name() string { return strings.Join(r.path[:min(2, len(r.path))], ".") }

var compiled = memo.New[string, *expression](maxCompiled)

// compile takes the names that the loops around the expression bind.
func compile(source string, locals ...string) (*expression, error) {
	return compiled.Get(strings.Join(locals, " ")+":"+source, func() (*expression, error) { return compileAnew(source, locals) })
}

func compileAnew(source string, locals []string) (*expression, error) {
	env, err := environment(locals...)
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, fmt.Errorf("in %q: %s", source, explainMistake(source, issues.Errors()[0].Message, locals))
	}
	e := &expression{source: source, result: tree.OutputType(), reads: readsOf(tree.NativeRep()), features: featuresOf(tree.NativeRep())}
	for i, r := range e.reads {
		e.reads[i].local = slices.Contains(locals, r.path[0])
	}
	e.program, err = NewProgram(env, tree, maxCost)
	return e, err
}

func readsOf(tree *ast.AST) (reads []read) {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		if isLoopVariable(e) {
			continue
		}
		// A leading dot reaches past a loop's variable of the same name.
		r := read{path: []string{strings.TrimPrefix(e.AsIdent(), ".")}}
		parent, hasParent := e.Parent()
		for inner := e; hasParent && r.extend(parent, inner); parent, hasParent = parent.Parent() {
			inner = parent
		}
		r.whole, r.emptiness = !hasParent && !r.tested && !r.optional, hasParent && comparesWithEmpty(parent)
		reads = append(reads, r)
	}
	return reads
}

// extend adds a field to the path, if outer takes one from inner: a.b, a.?b or a["b"].
func (r *read) extend(outer, inner ast.Expr) bool {
	if outer.Kind() == ast.SelectKind {
		r.path, r.tested = append(r.path, outer.AsSelect().FieldName()), outer.AsSelect().IsTestOnly()
		return true
	}
	call := outer.AsCall()
	optional := call.FunctionName() == operators.OptSelect || call.FunctionName() == operators.OptIndex
	if !optional && call.FunctionName() != operators.Index {
		return false
	}
	field, isText := call.Args()[1].AsLiteral().(types.String)
	if isText && call.Args()[0].ID() == inner.ID() {
		r.path, r.optional = append(r.path, string(field)), r.optional || optional
	}
	return isText
}

func isLoopVariable(ident ast.NavigableExpr) bool {
	name, inner := ident.AsIdent(), ident
	for outer, ok := ident.Parent(); ok; outer, ok = outer.Parent() {
		if outer.Kind() == ast.ComprehensionKind {
			if loop := outer.AsComprehension(); loop.IterRange().ID() != inner.ID() && (loop.IterVar() == name || loop.AccuVar() == name) {
				return true
			}
		}
		inner = outer
	}
	return false
}

func comparesWithEmpty(e ast.Expr) bool {
	call := e.AsCall()
	if call.FunctionName() != operators.Equals && call.FunctionName() != operators.NotEquals {
		return false
	}
	return call.Args()[0].AsLiteral() == types.String("") || call.Args()[1].AsLiteral() == types.String("")
}

func (s Scope) eval(source string) (Value, error) {
	if err := s.budget.allowNext(); err != nil {
		return nil, err
	}
	value, err := s.valueOf(source)
	if err != nil {
		return nil, err
	}
	return value, s.budget.spend(value)
}

func (s Scope) valueOf(source string) (Value, error) {
	e, err := compile(source, s.locals...)
	if err != nil {
		return nil, err
	}
	if s.names == nil {
		return hide(source, source), nil
	}
	if s.lacksVersion(e) {
		return nil, errNoVersion
	}
	var hides []string
	for _, r := range e.reads {
		value, found := s.follow(r.path)
		if r.whole && found == len(r.path) {
			return value, nil
		}
		if h, isHidden := value.(hidden); (isHidden && !h.isSecret()) || (found == len(r.path) && !r.tested && !r.emptiness) {
			hides = append(hides, s.contentsAt(r.path).hides...)
		}
	}
	if err := s.work.spend(len(hides)); err != nil {
		return nil, err
	}
	if len(hides) > 0 && s.tracesChoices {
		return s.hideChoices(source, hides)
	}
	if len(hides) > 0 {
		return hide(source, append(hides, s.trace(e))...), nil
	}
	result, cost, err := e.program.evalAtCost(s.activation(e))
	if err := s.work.spend(cost); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, s.explain(e, err)
	}
	value, err := toValue(result)
	if err != nil {
		return nil, fmt.Errorf("in %q: %w", source, err)
	}
	s.noteDerived(e, value)
	return value, nil
}

// trace hashes all that an expression reads and that is not hidden, so that a hidden result still differs when that does.
func (s Scope) trace(e *expression) string {
	sum := digest.NewWriter()
	for _, r := range e.reads {
		if value, found := s.follow(r.path); found == len(r.path) {
			spelt, _ := Spell(value)
			fmt.Fprintf(sum, "%s=%q", r, spelt)
			_ = s.work.spend(len(spelt) / tracedPerStep) // the loop's next round is refused
		}
	}
	return string(sum.Digest())
}

// follow goes along a path for as long as it exists, and returns the last value and how many steps it took.
func (s Scope) follow(path []string) (value Value, steps int) {
	value = s.names
	for i, name := range path {
		object, _ := value.(map[string]Value)
		next, ok := object[name]
		if !ok {
			return value, i
		}
		value = next
	}
	return value, len(path)
}

// explain adds what CEL leaves out: which name is missing, or which types do not fit.
func (s Scope) explain(e *expression, err error) error {
	if errors.Is(err, errTooLarge) {
		return fmt.Errorf("in %.200q: %w", e.source, err)
	}
	if stopped, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && stopped.Cause == interpreter.CostLimitExceeded {
		return fmt.Errorf("in %.200q: it is past the cost limit, which is %d steps of CEL", e.source, maxCost)
	}
	var kinds []string
	for _, r := range e.reads {
		value, found := s.follow(r.path)
		if found == len(r.path) {
			kinds = append(kinds, fmt.Sprintf("%s is %s", r, TypeOf(value).Noun()))
		} else if object, _ := value.(map[string]Value); strings.HasSuffix(err.Error(), ": "+r.path[found]) {
			return fmt.Errorf("%s is not defined%s", read{path: r.path[:found+1]}, text.Suggest(r.path[found], text.Keys(object)))
		}
	}
	if strings.Contains(err.Error(), "no such overload") && len(kinds) > 0 {
		return fmt.Errorf("in %q: the types do not fit: %s", e.source, strings.Join(kinds, ", and "))
	}
	// CEL would quote any piece of the secret.
	if s.readsSecret(e) {
		return fmt.Errorf("in %q: a secret's value does not fit this expression, and the reason is withheld as it could show the value", e.source)
	}
	return fmt.Errorf("in %q: %w", e.source, err)
}

// Condition is an expression that is true or false. The empty one is true.
type Condition string

// InDoubt reports whether the condition depends on what the scope hides.
func (c Condition) InDoubt(s Scope) bool {
	if c == "" {
		return false
	}
	value, _ := s.eval(string(c))
	return IsHidden(value)
}

// IsTrue evaluates the condition. One that depends on a node of which nothing is known yet is true.
func (c Condition) IsTrue(s Scope) (bool, error) {
	if c == "" {
		return true, nil
	}
	value, err := s.eval(string(c))
	if err != nil {
		return false, err
	}
	switch v := value.(type) {
	case bool:
		return v, nil
	case hidden:
		if v.isSecret() {
			return false, fmt.Errorf("%q depends on a secret, and whether a task runs is no secret", c)
		}
		return true, nil
	case nil:
		return false, nil
	}
	return false, fmt.Errorf("%q gives %s, not true or false", c, TypeOf(value).Noun())
}
