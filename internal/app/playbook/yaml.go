package playbook

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

const maxFileSize = 4 << 20

func (r *reader) read(name string) (string, error) {
	f, _ := r.Draft.Stat(name)
	content, err := r.Draft.Read(f, maxFileSize)
	return text.FromFile(content), err
}

// parse reads YAML as Ansible does, with tags such as !vault and with repeated keys, both of which yamlfile.Parse refuses.
// A file that is missing, or is a vault, has nothing in it.
func (r *reader) parse(name string) (*yamlfile.Node, error) {
	if !r.isFile(name) {
		return yamlfile.At(name, 1), nil
	}
	content, err := r.read(name)
	if err != nil {
		return nil, err
	}
	var doc yaml.Node
	if !strings.HasPrefix(content, "$ANSIBLE_VAULT;") {
		if err := yaml.Unmarshal([]byte(content), &doc); err != nil {
			return nil, fault.New(fault.InvalidApp, "%s is not valid YAML: %v", r.label(name), err)
		}
	}
	if len(doc.Content) == 0 {
		return yamlfile.At(name, 1), nil
	}
	return converter{r.label(name), map[*yaml.Node]*yamlfile.Node{}}.convert(doc.Content[0]), nil
}

// converter gives an alias the very node of its anchor, so aliases cost nothing.
type converter struct {
	file string
	done map[*yaml.Node]*yamlfile.Node
}

func (c converter) convert(from *yaml.Node) *yamlfile.Node {
	n := yamlfile.At(c.file, from.Line)
	switch from.Kind {
	case yaml.AliasNode:
		// One within its own anchor is not done, and stays empty.
		if anchor := c.done[from.Alias]; anchor != nil {
			return anchor
		}
	case yaml.SequenceNode:
		n.Shape = yamlfile.List
		for _, item := range from.Content {
			n.Items = append(n.Items, c.convert(item))
		}
	case yaml.MappingNode:
		n.Shape, n.Pairs = yamlfile.Mapping, c.pairs(from.Content)
	default:
		if from.ShortTag() != "!!null" {
			n.Shape, n.Text = yamlfile.Scalar, from.Value
		}
	}
	if from.Anchor != "" {
		c.done[from] = n
	}
	return n
}

// pairs has each key once: the last that is written, or else the first that is merged.
func (c converter) pairs(content []*yaml.Node) (pairs []yamlfile.Pair) {
	at := map[string]int{}
	for i := 0; i+1 < len(content); i += 2 {
		key, value := c.convert(content[i]), c.convert(content[i+1])
		given := []yamlfile.Pair{{Key: key, Value: value}}
		if key.Text == "<<" {
			given = nil
			for _, merged := range itemsOf(value) {
				given = append(given, merged.Pairs...)
			}
		}
		for _, p := range given {
			if j, known := at[p.Key.Text]; !known {
				at[p.Key.Text], pairs = len(pairs), append(pairs, p)
			} else if key.Text != "<<" {
				pairs[j] = p
			}
		}
	}
	return pairs
}

// itemsOf takes a single value for a list of one, as Ansible does.
func itemsOf(n *yamlfile.Node) []*yamlfile.Node {
	switch {
	case n == nil || n.Shape == yamlfile.Null:
		return nil
	case n.Shape == yamlfile.List:
		return n.Items
	}
	return []*yamlfile.Node{n}
}

// textOf returns the text of the first of the keys that has any.
func textOf(n *yamlfile.Node, keys ...string) string {
	for _, key := range keys {
		if value := n.Get(key); value != nil && value.Text != "" {
			return strings.TrimSpace(value.Text)
		}
	}
	return ""
}

func isTemplate(s string) bool { return strings.Contains(s, "{{") || strings.Contains(s, "{%") }
