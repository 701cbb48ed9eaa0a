package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/memo"
)

// choiceMark parts the expression that makes a choice from the hash of what decides it. No secret's name has it.
const choiceMark = "\x00"

// TracingChoices returns a scope for finding out which secrets are read, and in which the unknown vars are hidden.
// AppVersion may be among their names.
// An expression that chooses among secrets hides all of them, whichever it chooses. Here it hides one made-up secret
// instead, whose name differs whenever the choice might.
func (s Scope) TracingChoices(unknown []string) Scope {
	known, _ := s.names["vars"].(map[string]Value)
	vars := map[string]Value{}
	maps.Copy(vars, known)
	app, _ := s.names["app"].(map[string]Value)
	app = maps.Clone(app)
	for _, name := range unknown {
		if name == AppVersion {
			app["version"] = hide(name, name)
		} else {
			vars[name] = hide("vars."+name, "vars."+name)
		}
	}
	s.tracesChoices = true
	return s.with(map[string]Value{"vars": vars, "app": app})
}

// Chooser returns the expression behind a secret that TracingChoices made up.
func Chooser(secret string) (source string, isChoice bool) {
	source, _, isChoice = strings.Cut(secret, choiceMark)
	return source, isChoice
}

// term is a part of an expression that is only joined to the others, with + or in a list or a map.
type term struct {
	reads []read
	// branches is set if it has a condition, a loop, or an index or a fallback that is computed.
	branches bool
}

var parsedTerms = memo.New[string, []term](maxCompiled)

func termsOf(source string) ([]term, error) {
	return parsedTerms.Get(source, func() ([]term, error) {
		env, err := environment()
		if err != nil {
			return nil, err
		}
		tree, issues := env.Parse(source)
		if issues.Err() != nil {
			return nil, issues.Err()
		}
		return splitTerms(tree.NativeRep().Expr()), nil
	})
}

func splitTerms(e ast.Expr) (terms []term) {
	var joined []ast.Expr
	switch {
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Add:
		joined = e.AsCall().Args()
	case e.Kind() == ast.ListKind:
		joined = e.AsList().Elements()
	case e.Kind() == ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			joined = append(joined, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	default:
		tree := ast.NewAST(e, nil)
		return []term{{reads: readsOf(tree), branches: len(ast.MatchDescendants(ast.NavigateAST(tree), isBranch)) > 0}}
	}
	for _, part := range joined {
		terms = append(terms, splitTerms(part)...)
	}
	return terms
}

func isBranch(e ast.NavigableExpr) bool {
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex:
		return call.Args()[1].Kind() != ast.LiteralKind
	case operators.Conditional, "or", "orValue":
		return true
	}
	return e.Kind() == ast.ComprehensionKind
}

// hideChoices is hide for a scope that traces choices.
func (s Scope) hideChoices(source string, hides []string) (Value, error) {
	terms, err := termsOf(source)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Clone(hides), func(name string) bool { return strings.HasPrefix(name, secretPrefix) })
	for _, t := range terms {
		secrets, deciders := s.weigh(t)
		if len(secrets) > 1 || (len(secrets) == 1 && t.branches) {
			secrets = []string{source + choiceMark + string(deciders)}
		}
		for _, secret := range secrets {
			names = append(names, secretPrefix+secret)
		}
	}
	return hide(source, names...), nil
}

// weigh returns the secrets that a term may read, and a hash of all that could decide among them.
func (s Scope) weigh(t term) (secrets []string, deciders digest.Digest) {
	var hides []string
	sum := digest.NewWriter()
	for _, r := range t.reads {
		value, found := s.follow(r.path)
		if found < len(r.path) && !IsHidden(value) {
			fmt.Fprintf(sum, "%s is unset;", r)
			continue
		}
		if !r.tested && !r.emptiness {
			hides = append(hides, Hides(value)...)
		}
		// The text around a secret in a template decides nothing.
		spelt, _ := Spell(value)
		_ = s.work.spend(len(spelt) / tracedPerStep) // the loop's next round is refused
		if h, isHidden := value.(hidden); isHidden && h.isSecret() {
			spelt = ""
		}
		fmt.Fprintf(sum, "%s=%q %q;", r, spelt, SecretsAmong(Hides(value)))
	}
	return SecretsAmong(hides), sum.Digest()
}
