package yamlfile

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Decoder fills Go values from nodes, by their json tags. It refuses unknown
// keys, and the lack of one whose field is tagged `required:"true"`.
type Decoder struct {
	// Special may decode a target itself. It is given a pointer, and reports whether it did.
	Special func(n *Node, target any) (bool, error)
}

// Choice is a type whose values are a few words.
type Choice interface{ Choices() []string }

// Decode fills the value that target points to.
func (d Decoder) Decode(n *Node, target any) error {
	if d.Special != nil {
		if done, err := d.Special(n, target); done || err != nil {
			return err
		}
	}
	switch t := target.(type) {
	case **Node:
		*t = n
		return nil
	case *json.RawMessage:
		value, err := n.plain()
		if err == nil {
			*t, err = digest.CanonicalJSON(value)
		}
		return err
	case Choice:
		if words := t.Choices(); n.Shape == Scalar && !slices.Contains(words, n.Text) {
			return n.Errorf("%q is not one of %s", n.Text, text.List(words)) // the nearest word may be the opposite
		}
	case encoding.TextUnmarshaler:
		if err := n.Want(Scalar); err != nil {
			return err
		}
		if err := t.UnmarshalText([]byte(n.Text)); err != nil {
			return n.Errorf("%v", err)
		}
		return nil
	}
	switch v := reflect.ValueOf(target).Elem(); v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.Decode(n, v.Interface())
	case reflect.Struct:
		return d.decodeStruct(n, v)
	case reflect.Map:
		return d.decodeMap(n, v)
	case reflect.Slice:
		return d.decodeSlice(n, v)
	default:
		return decodeScalar(n, v)
	}
}

// Want refuses a node of another shape. An empty value passes for an empty list or mapping.
func (n *Node) Want(shape Shape) error {
	if n.Shape == shape || (n.Shape == Null && shape != Scalar) {
		return nil
	}
	return n.Errorf("expected %s, found %s", shape, n.Shape)
}

// Fields returns the fields that a file may set in a struct, by their keys. The map is shared.
func Fields(t reflect.Type) map[string]reflect.StructField {
	fields, _ := fieldsByType.Get(t, func() (map[string]reflect.StructField, error) { return findFields(t), nil })
	return fields
}

var fieldsByType = memo.New[reflect.Type, map[string]reflect.StructField](256)

func findFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

func (d Decoder) decodeStruct(n *Node, v reflect.Value) error {
	if err := n.Want(Mapping); err != nil {
		return err
	}
	fields := Fields(v.Type())
	for _, p := range n.Pairs {
		field, ok := fields[p.Key.Text]
		if !ok {
			return p.Key.Errorf("unknown key %q%s", p.Key.Text, text.SuggestKey(p.Key.Text, text.Keys(fields)))
		}
		if err := d.Decode(p.Value, v.FieldByIndex(field.Index).Addr().Interface()); err != nil {
			return err
		}
	}
	for _, name := range text.Keys(fields) {
		if fields[name].Tag.Get("required") != "" && n.Get(name) == nil {
			return n.Errorf("%s is required", name)
		}
	}
	return nil
}

func (d Decoder) decodeMap(n *Node, v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range n.Pairs {
		item := reflect.New(v.Type().Elem())
		if err := d.Decode(p.Value, item.Interface()); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(p.Key.Text), item.Elem())
	}
	return n.Want(Mapping)
}

func (d Decoder) decodeSlice(n *Node, v reflect.Value) error {
	items := n.Items
	if n.Shape == Scalar && v.Type().Elem().Kind() == reflect.String {
		items = []*Node{n} // one name needs no brackets
	} else if err := n.Want(List); err != nil {
		return err
	}
	for _, from := range items {
		item := reflect.New(v.Type().Elem())
		if err := d.Decode(from, item.Interface()); err != nil {
			return err
		}
		v.Set(reflect.Append(v, item.Elem()))
	}
	return nil
}

var truthValues = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func decodeScalar(n *Node, v reflect.Value) error {
	if err := n.Want(Scalar); err != nil {
		return err
	}
	switch v.Kind() {
	case reflect.Bool:
		truth, ok := truthValues[strings.ToLower(n.Text)]
		if !ok {
			return n.Errorf("expected true or false, found %q", n.Text)
		}
		v.SetBool(truth)
	case reflect.Int:
		number, err := strconv.ParseUint(n.Text, 10, 31)
		if err != nil {
			return n.Errorf("expected a whole number, found %q", n.Text)
		}
		v.SetInt(int64(number))
	default:
		v.SetString(n.Text)
	}
	return nil
}

// plain returns the node as JSON would represent it. A number stays text unless it
// would be written back the same way, so 1.10 and 007 keep their spelling.
func (n *Node) plain() (any, error) {
	switch n.Shape {
	case List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			value, err := item.plain()
			if err != nil {
				return nil, err
			}
			list[i] = value
		}
		return list, nil
	case Mapping:
		object := map[string]any{}
		for _, p := range n.Pairs {
			value, err := p.Value.plain()
			if err != nil {
				return nil, err
			}
			object[p.Key.Text] = value
		}
		return object, nil
	case Null:
		return nil, n.Errorf(`a value is missing; write "" for empty text`)
	}
	if !n.Bare {
		return n.Text, nil
	}
	if truth, ok := truthValues[strings.ToLower(n.Text)]; ok {
		return truth, nil
	}
	if i, err := strconv.ParseInt(n.Text, 10, 64); err == nil && strconv.FormatInt(i, 10) == n.Text {
		return i, nil
	}
	if f, err := strconv.ParseFloat(n.Text, 64); err == nil && strconv.FormatFloat(f, 'f', -1, 64) == n.Text {
		return f, nil
	}
	return n.Text, nil
}
