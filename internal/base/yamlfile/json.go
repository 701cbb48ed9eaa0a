package yamlfile

import (
	"encoding/json"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// MarshalJSON writes each single value as text, just as it was spelt. Only a Decoder gives it a type.
func (n *Node) MarshalJSON() ([]byte, error) {
	switch n.Shape {
	case Scalar:
		return json.Marshal(n.Text)
	case List:
		return json.Marshal(append([]*Node{}, n.Items...))
	}
	object := map[string]*Node{}
	for _, p := range n.Pairs {
		object[p.Key.Text] = p.Value
	}
	return json.Marshal(object)
}

// UnmarshalJSON gives nodes that have no file or line.
func (n *Node) UnmarshalJSON(data []byte) error {
	var value any
	err := digest.ParseStrictJSON(data, &value)
	*n = *n.WithValue(value)
	return err
}

// WithValue returns a node for a value as JSON would represent it, at the place where n is.
func (n *Node) WithValue(value any) *Node {
	made := &Node{file: n.file, line: n.line}
	switch v := value.(type) {
	case nil:
		made.Shape = Null
	case []any:
		made.Shape = List
		for _, item := range v {
			made.Items = append(made.Items, n.WithValue(item))
		}
	case map[string]any:
		made.Shape = Mapping
		for _, key := range text.Keys(v) {
			made.Pairs = append(made.Pairs, Pair{n.WithValue(key), n.WithValue(v[key])})
		}
	default:
		made.Shape, made.Text = Scalar, fmt.Sprint(v)
	}
	return made
}
