package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
)

// Feature is a part of the language that an agent of the first release does not have: blocks, or a function by its name.
type Feature string

const blocksFeature Feature = "blocks"

// Words names the feature in a message.
func (f Feature) Words() string {
	if f == blocksFeature {
		return "blocks in templates"
	}
	return "the function " + string(f)
}

func featuresOf(tree *ast.AST) (features []Feature) {
	for _, call := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.CallKind)) {
		if name := call.AsCall().FunctionName(); slices.Contains(ownFunctions, name) {
			features = append(features, Feature(strings.TrimPrefix(name, "@")))
		}
	}
	return features
}

// Features returns those that the template uses, with repeats. It passes over mistakes.
func (t Template) Features() (features []Feature) {
	if t.HasBlocks() {
		features = append(features, blocksFeature)
	}
	for e := range t.expressions {
		features = append(features, e.features...)
	}
	return features
}

// Features is as for a Template.
func (c Condition) Features() []Feature {
	e, err := compile(string(c))
	if err != nil {
		return nil
	}
	return e.features
}
