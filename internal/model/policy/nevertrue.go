package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// choices has the values of each name that has only a few.
var choices = map[string][]string{
	"kind":  {"apply", "stop", "check", "job", "runbook"},
	"phase": {"apply", "stop", "check", "job", "plan", "runbook"},
}

// sample stands for many changes: a name that it leaves out may have any value.
type sample map[string]any

// everyChange has a sample for each kind and phase that go together. A stop or a runbook brings no files.
var everyChange = []sample{
	{"kind": "apply", "phase": "apply"},
	{"kind": "check", "phase": "check"},
	{"kind": "job", "phase": "job"},
	{"kind": "job", "phase": "plan"},
	{"kind": "job", "phase": "apply"},
	{"kind": "runbook", "phase": "runbook", "paths": []string{}, "compose_warnings": []string{}, "fresh_data": []string{}},
	{"kind": "stop", "phase": "stop", "paths": []string{}, "compose_warnings": []string{}, "fresh_data": []string{}},
}

// CheckNewRules refuses a rule that can never be true, unless the earlier policy has it too:
// a stored rule must not stand in the way of other changes.
func (p Policy) CheckNewRules(earlier Policy) error {
	err := checkAll(p.Rules, "rule", func(r Rule) error {
		if slices.ContainsFunc(earlier.Rules, func(old Rule) bool { return old.Name == r.Name && old.When == r.When }) {
			return nil
		}
		return refuseNeverTrue(r.When)
	})
	if err != nil {
		return fault.New(fault.InvalidArgument, "in the policy: %v", err)
	}
	return nil
}

// refuseNeverTrue refuses a condition that is false of every change, or has a test of kind or phase that is.
func refuseNeverTrue(when string) error {
	env, err := conditions()
	if err != nil {
		return err
	}
	checked, issues := env.Compile(when)
	if issues.Err() != nil {
		return issues.Err()
	}
	root := ast.NavigateAST(checked.NativeRep())
	if err := refuseUnknownChoices(root); err != nil {
		return err
	}
	if err := refuseImpossiblePaths(root); err != nil {
		return err
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptPartialEval, cel.OptExhaustiveEval))
	if err != nil {
		return err
	}
	c := condition{env: env, program: program}
	for _, part := range c.alwaysFalse(testsOfChoices(root), everyChange) {
		if part.ID() != root.ID() {
			at := checked.NativeRep().SourceInfo().GetStartLocation(part.ID())
			return fmt.Errorf("when: the test at column %d can never be true; %s", at.Column()+1, wordChoices())
		}
	}
	for _, samples := range append(samplesByCount(root), samplesByItem(root), everyChange) {
		if len(c.alwaysFalse([]ast.NavigableExpr{root}, samples)) > 0 {
			return errors.New("when can never be true, so the rule would ask nothing of any proposal")
		}
	}
	return nil
}

func wordChoices() string {
	return "kind is one of " + strings.Join(choices["kind"], ", ") + ", and phase is the same, or plan or apply for a job"
}

type condition struct {
	env     *cel.Env
	program cel.Program
}

// alwaysFalse returns the parts of the condition that are false in every sample. One that fails to evaluate counts as true.
func (c condition) alwaysFalse(parts []ast.NavigableExpr, samples []sample) []ast.NavigableExpr {
	for _, s := range samples {
		if len(parts) == 0 {
			break
		}
		known, err := c.env.PartialVars(map[string]any(s))
		if err != nil {
			return nil
		}
		_, details, _ := c.program.Eval(known)
		if details == nil || details.State() == nil {
			return nil
		}
		parts = slices.DeleteFunc(parts, func(part ast.NavigableExpr) bool {
			value, _ := details.State().Value(part.ID())
			return value != types.False
		})
	}
	return parts
}

// refuseUnknownChoices finds a misspelt value, even where the condition as a whole can be true.
func refuseUnknownChoices(root ast.NavigableExpr) error {
	for _, name := range text.Keys(choices) {
		for _, use := range usesOf(root, name) {
			for _, literal := range comparedWith(use, operators.Equals, operators.NotEquals, operators.In) {
				value, isText := literal.AsLiteral().(types.String)
				if isText && !slices.Contains(choices[name], string(value)) {
					return fmt.Errorf("when: %s is never %.80q, but one of %s%s",
						name, value, strings.Join(choices[name], ", "), text.Suggest(string(value), choices[name]))
				}
			}
		}
	}
	return nil
}

// testsOfChoices returns the parts that read kind or phase. Those in a loop have no one value, and are left out.
func testsOfChoices(root ast.NavigableExpr) (parts []ast.NavigableExpr) {
	for _, use := range slices.Concat(usesOf(root, "kind"), usesOf(root, "phase")) {
		var around []ast.NavigableExpr
		for outer, ok := use.Parent(); ok; outer, ok = outer.Parent() {
			if outer.Kind() == ast.ComprehensionKind {
				around = nil
			}
			around = append(around, outer)
		}
		parts = append(parts, around...)
	}
	return parts
}

// usesOf returns where the condition reads a name, and not a loop's variable that is called the same.
func usesOf(root ast.NavigableExpr, name string) []ast.NavigableExpr {
	return ast.MatchDescendants(root, func(e ast.NavigableExpr) bool {
		if e.Kind() != ast.IdentKind || e.AsIdent() != name {
			return false
		}
		for outer, ok := e.Parent(); ok; outer, ok = outer.Parent() {
			if outer.Kind() == ast.ComprehensionKind && outer.AsComprehension().IterVar() == name {
				return false
			}
		}
		return true
	})
}

// comparedWith returns what one of the operators compares e with: the other side, or its items or keys.
func comparedWith(e ast.NavigableExpr, comparisons ...string) []ast.Expr {
	parent, ok := e.Parent()
	if !ok || !slices.Contains(comparisons, parent.AsCall().FunctionName()) {
		return nil
	}
	other := parent.AsCall().Args()[0]
	if other.ID() == e.ID() {
		other = parent.AsCall().Args()[1]
	}
	switch other.Kind() {
	case ast.ListKind:
		return other.AsList().Elements()
	case ast.MapKind:
		var keys []ast.Expr
		for _, entry := range other.AsMap().Entries() {
			keys = append(keys, entry.AsMapEntry().Key())
		}
		return keys
	default:
		return []ast.Expr{other}
	}
}
