// Package expr evaluates the CEL in `when` and inside ${{ }}.
package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"

	"github.com/countersign-deploy/countersign/internal/canon"
)

// maxCost bounds the work of one expression, in CEL's units.
const maxCost = 1_000_000

// Vars maps names to JSON values.
type Vars map[string]json.RawMessage

// Scope is all that an expression can see.
type Scope struct {
	Vars     Vars
	NodeName string
	Labels   map[string]string
	Facts    map[string]string
	AppDir   string
	Commit   string
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(
		cel.Variable("vars", object), cel.Variable("node", object),
		cel.Variable("facts", object), cel.Variable("app", object),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(),
	)
})

func compile(source string) (*cel.Env, *cel.Ast, error) {
	env, err := environment()
	if err != nil {
		return nil, nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		message, _, _ := strings.Cut(issues.Errors()[0].Message, " (in container")
		return nil, nil, fmt.Errorf("in %q: %s", source, message)
	}
	return env, ast, nil
}

func (s Scope) eval(source string) (ref.Val, error) {
	env, ast, err := compile(source)
	if err != nil {
		return nil, err
	}
	program, err := env.Program(ast, cel.CostLimit(maxCost))
	if err != nil {
		return nil, err
	}
	vars := make(map[string]any, len(s.Vars))
	for name, raw := range s.Vars {
		var value any
		if err := canon.Unmarshal(raw, &value); err != nil {
			return nil, fmt.Errorf("var %s: %w", name, err)
		}
		vars[name] = withNumbers(value)
	}
	value, _, err := program.Eval(map[string]any{
		"vars":  vars,
		"facts": s.Facts,
		"node":  map[string]any{"name": s.NodeName, "labels": s.Labels},
		"app":   map[string]string{"dir": s.AppDir, "commit": s.Commit},
	})
	if err != nil {
		return nil, fmt.Errorf("in %q: %w", source, err)
	}
	return value, nil
}

// withNumbers makes whole numbers CEL ints, so that `vars.port + 1` works.
func withNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		f, _ := v.Float64()
		return f
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	}
	return value
}

// Condition is an expression that is true or false. The empty one is true.
type Condition string

// Holds evaluates the condition.
func (c Condition) Holds(s Scope) (bool, error) {
	if c == "" {
		return true, nil
	}
	value, err := s.eval(string(c))
	if err != nil {
		return false, err
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("%q gives a %s, not true or false", c, value.Type().TypeName())
	}
	return bool(holds), nil
}

// spell writes a string as it is, and anything else as JSON.
func spell(value ref.Val) (string, error) {
	if s, ok := value.(types.String); ok {
		return string(s), nil
	}
	native, err := toNative(value)
	if err != nil {
		return "", err
	}
	out, err := canon.Marshal(native)
	return string(out), err
}

func toNative(value ref.Val) (any, error) {
	switch v := value.(type) {
	case types.String, types.Int, types.Uint, types.Double, types.Bool:
		return v.Value(), nil
	case traits.Mapper:
		object := map[string]any{}
		for it := v.Iterator(); it.HasNext() == types.True; {
			key := it.Next()
			item, err := toNative(v.Get(key))
			if err != nil {
				return nil, err
			}
			object[fmt.Sprint(key.Value())] = item
		}
		return object, nil
	case traits.Lister:
		list := []any{}
		for it := v.Iterator(); it.HasNext() == types.True; {
			item, err := toNative(it.Next())
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	}
	return nil, fmt.Errorf("a %s cannot be written as text", value.Type().TypeName())
}

// Plain returns the vars as a program's environment takes them: a string unquoted, anything else as JSON.
func (v Vars) Plain() map[string]string {
	plain := map[string]string{}
	for name, raw := range v {
		s := string(raw)
		_ = json.Unmarshal(raw, &s)
		plain[name] = s
	}
	return plain
}

// Coerce reads a value given as text. It takes the type of the app's default
// for that var, so that --var port=9090 is a number where the default is one.
func Coerce(given string, like json.RawMessage) (json.RawMessage, error) {
	if len(like) == 0 || like[0] == '"' {
		return canon.Marshal(given)
	}
	var value any
	want := jsonType(like)
	if canon.Unmarshal([]byte(given), &value) != nil || jsonType([]byte(given)) != want {
		return nil, errors.New("the app's default is " + want + ", and " + strconv.Quote(given) + " is not")
	}
	return canon.Marshal(value)
}

func jsonType(raw []byte) string {
	switch bytes.TrimSpace(raw)[0] {
	case 't', 'f':
		return "true or false"
	case '[':
		return "a JSON list"
	case '{':
		return "a JSON object"
	case '"', 'n':
		return "text"
	}
	return "a number"
}
