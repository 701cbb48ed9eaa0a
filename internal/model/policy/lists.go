package policy

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// samplesByItem makes each list that only exists and all read either empty or one unknown item. That stands for every list.
func samplesByItem(root ast.NavigableExpr) []sample {
	anyItem := types.NewRefValList(types.DefaultTypeAdapter, []ref.Val{types.NewUnknown(root.ID(), nil)})
	samples := everyChange
	for _, name := range []string{"paths", "compose_warnings", "fresh_data"} {
		uses := usesOf(root, name)
		if len(uses) == 0 || slices.ContainsFunc(uses, func(use ast.NavigableExpr) bool { return !isQuantified(use) }) {
			continue
		}
		var both []sample
		for _, known := range samples {
			empty, filled := sample{name: []string{}}, sample{name: anyItem}
			maps.Copy(empty, known)
			maps.Copy(filled, known)
			both = append(both, empty, filled)
		}
		samples = both
	}
	return samples
}

// loopOver returns the loop that goes through a list, if that is how it is used.
func loopOver(list ast.NavigableExpr) (ast.NavigableExpr, bool) {
	loop, ok := list.Parent()
	return loop, ok && loop.Kind() == ast.ComprehensionKind && loop.AsComprehension().IterRange().ID() == list.ID()
}

func isQuantified(list ast.NavigableExpr) bool {
	loop, ok := loopOver(list)
	if !ok {
		return false
	}
	step := loop.AsComprehension().LoopStep().AsCall().FunctionName()
	return step == operators.LogicalOr || step == operators.LogicalAnd
}

// refuseImpossiblePaths finds a test for what no path in a repository can be, even where the condition as a whole can be true.
func refuseImpossiblePaths(root ast.NavigableExpr) error {
	for _, use := range usesOf(root, "paths") {
		wrong := impossibleLiterals(comparedWith(use, operators.In), fs.ValidPath)
		for _, item := range itemsOf(use) {
			wrong = slices.Concat(wrong,
				impossibleLiterals(comparedWith(item, operators.Equals, operators.NotEquals, operators.In), fs.ValidPath),
				impossibleLiterals(argumentsOf(item, overloads.StartsWith), func(start string) bool { return fs.ValidPath(start + "x") }),
				impossibleLiterals(argumentsOf(item, overloads.EndsWith), func(end string) bool { return fs.ValidPath("x" + end) }),
				impossibleLiterals(argumentsOf(item, overloads.Matches), mayMatchPath))
		}
		if len(wrong) > 0 {
			return fmt.Errorf(`when: %.80q fits no path; paths name files from the repository's root, such as "app/db/up.sql"`, wrong[0])
		}
	}
	return nil
}

// mayMatchPath is false only of a pattern that plainly asks for a leading slash.
func mayMatchPath(pattern string) bool {
	rest, anchored := strings.CutPrefix(pattern, "^/")
	return !anchored || strings.IndexAny(rest, "?*{") == 0 || strings.Contains(rest, "|")
}

// itemsOf returns where a loop over the list reads its variable. It gives up if an inner loop has one of that name.
func itemsOf(list ast.NavigableExpr) []ast.NavigableExpr {
	loop, ok := loopOver(list)
	if !ok {
		return nil
	}
	name := loop.AsComprehension().IterVar()
	binders := ast.MatchDescendants(loop, func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.ComprehensionKind && e.AsComprehension().IterVar() == name
	})
	if len(binders) > 1 {
		return nil
	}
	return ast.MatchDescendants(loop, func(e ast.NavigableExpr) bool { return e.Kind() == ast.IdentKind && e.AsIdent() == name })
}

// argumentsOf returns the arguments of a method, if it is called on e.
func argumentsOf(e ast.NavigableExpr, method string) []ast.Expr {
	parent, ok := e.Parent()
	if !ok || parent.AsCall().FunctionName() != method || !parent.AsCall().IsMemberFunction() || parent.AsCall().Target().ID() != e.ID() {
		return nil
	}
	return parent.AsCall().Args()
}

func impossibleLiterals(exprs []ast.Expr, possible func(string) bool) (found []string) {
	for _, e := range exprs {
		if value, isText := e.AsLiteral().(types.String); isText && value != "" && !possible(string(value)) {
			found = append(found, string(value))
		}
	}
	return found
}
