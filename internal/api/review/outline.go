package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Setting is one value of a revision, in JSON, with the path to it.
type Setting struct {
	Path, Value string
	// IsLine is set if the value is one line of a longer text.
	IsLine bool
}

func (s Setting) String() string {
	if s.IsLine {
		return s.Path + "| " + s.Value
	}
	return s.Path + ": " + s.Value
}

// SettingChange is a setting that only one of two revisions has in that place.
type SettingChange struct {
	Setting
	Removed bool
}

func (c SettingChange) String() string {
	if c.Removed {
		return "- " + c.Setting.String()
	}
	return "+ " + c.Setting.String()
}

// Settings compares all of two revisions but their files. It knows no field by name, so none that is added later can
// go unshown. The plan is here because the server, and not deploy.yaml, has the last word on it.
func Settings(before, after revision.Content) (changes []SettingChange) {
	was, removed := written(outline(before))
	is, added := written(outline(after))
	diff, _ := udiff.ToUnifiedDiff("", "", was, udiff.Lines(was, is), 0)
	for _, hunk := range diff.Hunks {
		for _, line := range hunk.Lines {
			switch line.Kind {
			case udiff.Delete:
				changes = append(changes, SettingChange{Setting: removed[line.Content], Removed: true})
			case udiff.Insert:
				changes = append(changes, SettingChange{Setting: added[line.Content]})
			default:
			}
		}
	}
	return changes
}

// written puts each setting on a line of its own.
func written(settings []Setting) (all string, byLine map[string]Setting) {
	var out strings.Builder
	byLine = map[string]Setting{}
	for _, s := range settings {
		line := s.String() + "\n"
		out.WriteString(line)
		byLine[line] = s
	}
	return out.String(), byLine
}

// outline lists each value of a revision.
func outline(c revision.Content) []Setting {
	var fields map[string]any
	if digest.ParseStrictJSON(c.Body, &fields) != nil {
		return nil // there is no earlier revision
	}
	// The first two are shown by their content, and the rest in the heading.
	for _, shown := range []string{"release", "targets", "base", "format", "installation", "org", "project"} {
		delete(fields, shown)
	}
	var out []Setting
	write(&out, "", fields)

	var groups NodeGroups[[]byte]
	for _, t := range c.Targets.List {
		shared, _ := digest.CanonicalJSON(revision.Target{Action: t.Action, Labels: t.Labels, Vars: t.Vars, Installed: t.Installed})
		groups.Add(label(t.Name), string(shared), shared)
	}
	var nodes []Setting
	for _, g := range groups.Sorted() {
		var target map[string]any
		_ = digest.ParseStrictJSON(g.Value, &target)
		delete(target, "name")
		delete(target, "id") // a node checks the name too, and that is what people know
		shared, _ := digest.CanonicalJSON(target)
		for names := range slices.Chunk(g.Nodes, nodesPerLine) {
			nodes = append(nodes, Setting{Path: "nodes[" + strings.Join(names, ", ") + "]", Value: string(shared)})
		}
	}
	slices.SortFunc(nodes, func(a, b Setting) int { return strings.Compare(a.String(), b.String()) })
	return append(out, nodes...)
}

const nodesPerLine = 20

var plainLabel = regexp.MustCompile(`^[\w:/()-]+( [\w:/-]+)?$`)

// label quotes what could pass for more of the path.
func label(name string) string {
	if plainLabel.MatchString(name) {
		return name
	}
	return fmt.Sprintf("%q", name)
}

func write(out *[]Setting, path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range text.Keys(v) {
			write(out, strings.TrimPrefix(path+"."+label(key), "."), v[key])
		}
		if len(v) > 0 {
			return
		}
	case []any:
		if slices.ContainsFunc(v, func(item any) bool { _, isObject := item.(map[string]any); return isObject }) {
			writeItems(out, path, v)
			return
		}
	case string:
		if strings.Count(v, "\n") > 1 {
			for line := range strings.Lines(v) {
				*out = append(*out, Setting{Path: path, Value: fmt.Sprintf("%q", line), IsLine: true})
			}
			return
		}
	}
	encoded, _ := digest.CanonicalJSON(value)
	*out = append(*out, Setting{Path: path, Value: string(encoded)})
}

// writeItems names an item by its id if that is its own, so that one new task does not shift all the others.
func writeItems(out *[]Setting, path string, items []any) {
	taken := map[string]bool{}
	for i, item := range items {
		name := fmt.Sprint("#", i+1)
		fields, _ := item.(map[string]any)
		for _, key := range []string{"id", "name", "service", "path"} {
			if own, _ := fields[key].(string); own != "" && !taken[own] && len(fields) > 1 {
				name, taken[own] = label(own), true
				delete(fields, key)
				break
			}
		}
		write(out, path+"["+name+"]", item)
	}
}
