package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Value is text, a number, true or false, a []Value or a map[string]Value. Or it is hidden.
type Value = any

// hidden stands for a value that the scope does not have: a secret, or a fact of a node
// that has yet to report. What is computed from it is hidden too, and is never evaluated.
type hidden struct {
	// String is what is shown in its place.
	types.String
	// names are what it is computed from: each thing that is hidden, and a hash of the rest.
	names []string
}

const secretPrefix = "secrets."

func hide(shown string, names ...string) hidden {
	return hidden{types.String("${{ " + shown + " }}"), names}
}

func (h hidden) isSecret() bool { return len(SecretsAmong(h.names)) > 0 }

// Hides returns the names of what is hidden anywhere in a value.
func Hides(value Value) (names []string) {
	switch v := value.(type) {
	case hidden:
		return v.names
	case []Value:
		for _, item := range v {
			names = append(names, Hides(item)...)
		}
	case map[string]Value:
		for _, key := range text.Keys(v) {
			names = append(names, Hides(v[key])...)
		}
	}
	return names
}

// IsHidden reports whether nothing is known of a value, not even its type.
func IsHidden(value Value) bool {
	_, is := value.(hidden)
	return is
}

// SecretsAmong picks the secrets from the names of what is hidden, in order.
func SecretsAmong(hides []string) (secrets []string) {
	for _, name := range hides {
		if secret, ok := strings.CutPrefix(name, secretPrefix); ok {
			secrets = append(secrets, secret)
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// Type is the type of a value.
type Type string

// The types.
const (
	String Type = "string"
	Number Type = "number"
	Bool   Type = "bool"
	List   Type = "list"
	Map    Type = "map"
)

// Choices implements yamlfile.Choice.
func (Type) Choices() []string { return []string{"string", "number", "bool", "list", "map"} }

// Noun words the type for a message.
func (t Type) Noun() string {
	return map[Type]string{String: "text", Number: "a number", Bool: "true or false", List: "a list", Map: "a map"}[t]
}

// TypeOf returns a value's type.
func TypeOf(value Value) Type {
	switch value.(type) {
	case int64, uint64, float64:
		return Number
	case bool:
		return Bool
	case []Value:
		return List
	case map[string]Value:
		return Map
	}
	return String
}

// Spell writes text as it is, and anything else as JSON.
func Spell(value Value) (string, error) {
	switch v := value.(type) {
	case string:
		return v, nil
	case hidden:
		return string(v.String), nil
	}
	out, err := digest.CanonicalJSON(value)
	return string(out), err
}

// MarshalText implements encoding.TextMarshaler.
func (h hidden) MarshalText() ([]byte, error) { return []byte(h.String), nil }

// parse makes whole numbers CEL ints, so that `vars.port + 1` works. Each string goes through onText.
func parse(raw json.RawMessage, onText func(string) (Value, error)) (Value, error) {
	var convert func(Value) (Value, error)
	convert = func(value Value) (_ Value, err error) {
		switch v := value.(type) {
		case string:
			return onText(v)
		case json.Number:
			if n, err := v.Int64(); err == nil {
				return n, nil
			}
			return v.Float64()
		case []Value:
			for i := 0; i < len(v) && err == nil; i++ {
				v[i], err = convert(v[i])
			}
		case map[string]Value:
			for _, key := range text.Keys(v) {
				if v[key], err = convert(v[key]); err != nil {
					break
				}
			}
		}
		return value, err
	}
	var value Value
	if err := digest.ParseStrictJSON(raw, &value); err != nil {
		return nil, err
	}
	return convert(value)
}

func toValue(result ref.Val) (Value, error) {
	switch v := result.(type) {
	case types.String, types.Int, types.Uint, types.Double, types.Bool:
		return v.Value(), nil
	case traits.Mapper:
		object := map[string]Value{}
		for it := v.Iterator(); it.HasNext() == types.True; {
			key := it.Next()
			item, err := toItem(v.Get(key))
			if err != nil {
				return nil, err
			}
			name := fmt.Sprint(key.Value())
			if _, taken := object[name]; taken {
				return nil, errors.New("two keys of a map are the same as text")
			}
			object[name] = item
		}
		return object, nil
	case traits.Lister:
		list := []Value{}
		for it := v.Iterator(); it.HasNext() == types.True; {
			item, err := toItem(it.Next())
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	}
	return nil, fmt.Errorf("a %s cannot be written as text", result.Type().TypeName())
}

// toItem is toValue for what is written as JSON or YAML, which have null.
func toItem(result ref.Val) (item Value, err error) {
	if result != types.NullValue {
		item, err = toValue(result)
	}
	return item, err
}

// FromJSON returns the value that JSON contains. Its strings are plain text.
func FromJSON(raw json.RawMessage) (Value, error) {
	return parse(raw, func(s string) (Value, error) { return s, nil })
}
