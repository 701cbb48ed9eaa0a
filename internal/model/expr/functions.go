package expr

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/parser"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// sortPairs is what sortBy expands to. It cannot be spelt in an expression.
const sortPairs = "@sortBy"

// ownFunctions are the names of those that declareFunctions declares.
var ownFunctions = []string{"sort", sortPairs, "indent", "toBase64", "toJSON", "toYAML"}

// declareFunctions declares those that templates have beside CEL's own. CEL checks the types of their arguments before each call.
func declareFunctions() []cel.EnvOption {
	list, dyn, str := cel.ListType(cel.DynType), cel.DynType, cel.StringType
	return []cel.EnvOption{
		cel.Function("sort", cel.MemberOverload("list_sort", []*cel.Type{list}, list, cel.UnaryBinding(sortList))),
		cel.Function(sortPairs, cel.Overload("list_sort_pairs", []*cel.Type{list}, list, cel.UnaryBinding(sortByFirst))),
		cel.Macros(cel.ReceiverMacro("sortBy", 2, expandSortBy)),
		cel.Function("indent", cel.MemberOverload("string_indent", []*cel.Type{str, cel.IntType}, str, cel.BinaryBinding(indent))),
		cel.Function("toBase64", cel.Overload("string_to_base64", []*cel.Type{str}, str, cel.UnaryBinding(toBase64))),
		cel.Function("toJSON", cel.Overload("dyn_to_json", []*cel.Type{dyn}, str, cel.UnaryBinding(writer(toJSON)))),
		cel.Function("toYAML", cel.Overload("dyn_to_yaml", []*cel.Type{dyn}, str, cel.UnaryBinding(writer(toYAML)))),
	}
}

// expandSortBy turns list.sortBy(x, key) into a sort of list.map(x, [key, x]).
func expandSortBy(factory cel.MacroExprFactory, list ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	if args[0].Kind() != ast.IdentKind {
		return nil, factory.NewError(args[0].ID(), "write sortBy(NAME, KEY), such as sortBy(p, p.name)")
	}
	pairs, err := parser.MakeMap(factory, list, []ast.Expr{args[0], factory.NewList(args[1], factory.Copy(args[0]))})
	if err != nil {
		return nil, err
	}
	return factory.NewCall(sortPairs, pairs), nil
}

func sortList(list ref.Val) ref.Val {
	return sorted(list, func(item ref.Val) (key, value ref.Val) { return item, item })
}

func sortByFirst(pairs ref.Val) ref.Val {
	return sorted(pairs, func(pair ref.Val) (key, value ref.Val) {
		both, _ := pair.(traits.Lister)
		return both.Get(types.IntZero), both.Get(types.IntOne)
	})
}

// sorted keeps the order of items whose keys are equal.
func sorted(list ref.Val, split func(item ref.Val) (key, value ref.Val)) ref.Val {
	refuseIfOver(sizeOf(list, maxAllocated), maxAllocated)
	type entry struct{ key, value ref.Val }
	var entries []entry
	items, _ := list.(traits.Lister)
	for it := items.Iterator(); it.HasNext() == types.True; {
		key, value := split(it.Next())
		if entries = append(entries, entry{key, value}); !hasOrder(key) || types.IsError(compare(entries[0].key, key)) {
			return types.NewErr("what is sorted must be all text, all numbers, or all true or false: sort maps with sortBy(x, x.name)")
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		order, _ := compare(a.key, b.key).(types.Int)
		return int(order)
	})
	values := make([]ref.Val, len(entries))
	for i, e := range entries {
		values[i] = e.value
	}
	return types.NewRefValList(types.DefaultTypeAdapter, values)
}

func compare(a, b ref.Val) ref.Val {
	comparer, ok := a.(traits.Comparer)
	if !ok {
		return types.MaybeNoSuchOverloadErr(a)
	}
	return comparer.Compare(b)
}

// indent leaves out the first line, which starts where the expression stands, and empty lines.
func indent(value, width ref.Val) ref.Val {
	given, _ := value.(types.String)
	asked, _ := width.(types.Int)
	lines, spaces := string(given), int(min(asked, maxAllocated+1))
	if spaces < 0 {
		return types.NewErr("indent takes a number of spaces, which cannot be negative")
	}
	refuseIfOver(len(lines)+spaces*max(1, strings.Count(lines, "\n")), maxAllocated)
	var out strings.Builder
	for line := range strings.Lines(lines) {
		if out.Len() > 0 && strings.Trim(line, "\r\n") != "" {
			out.WriteString(strings.Repeat(" ", spaces))
		}
		out.WriteString(line)
	}
	return types.String(out.String())
}

func toBase64(value ref.Val) ref.Val {
	plain, _ := value.(types.String)
	refuseIfOver(base64.StdEncoding.EncodedLen(len(plain)), maxAllocated)
	return types.String(base64.StdEncoding.EncodeToString([]byte(plain)))
}

// writer makes a function of CEL from one that writes a value in some format.
func writer(write func(Value) (string, error)) func(ref.Val) ref.Val {
	return func(arg ref.Val) ref.Val {
		refuseIfOver(sizeOf(arg, maxAllocated), maxAllocated)
		value, err := toItem(arg)
		if err != nil {
			return types.WrapErr(err)
		}
		size, err := writtenSize(value, 0)
		if err != nil {
			return types.WrapErr(err)
		}
		refuseIfOver(size, maxAllocated)
		written, err := write(value)
		if err != nil {
			return types.WrapErr(err)
		}
		return types.String(written)
	}
}

// writtenSize is about the length of a value with its escapes and its indentation. It refuses what neither format has.
func writtenSize(value Value, depth int) (size int, err error) {
	var within []Value
	switch v := value.(type) {
	case string:
		if !utf8.ValidString(v) {
			return 0, errors.New("JSON and YAML hold only UTF-8 text: use toBase64")
		}
		for _, r := range v {
			if size += utf8.RuneLen(r); needsEscape(r) || strings.ContainsRune(`<>&"\`, r) {
				size += len(`\u000`)
			}
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return 0, fmt.Errorf("%v is no number in JSON or YAML", v)
		}
	case []Value:
		within = v
	case map[string]Value:
		for _, key := range text.Keys(v) {
			within = append(within, key, v[key])
		}
	}
	for _, item := range within {
		more, err := writtenSize(item, depth+1)
		if err != nil {
			return 0, err
		}
		size += len(yamlIndent)*depth + more
	}
	return size, nil
}

func toJSON(value Value) (string, error) {
	out, err := digest.CanonicalJSON(value)
	return string(out), err
}
