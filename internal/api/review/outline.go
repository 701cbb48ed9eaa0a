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

// Settings compares all of two revisions but their files, and returns lines that start with + or -. It knows no
// field by name, so none that is added later can go unshown. The plan is here because the server, and not deploy.yaml, has the last word on it.
func Settings(before, after revision.Content) (lines []string) {
	was, is := outline(before), outline(after)
	diff, _ := udiff.ToUnifiedDiff("", "", was, udiff.Lines(was, is), 0)
	for _, hunk := range diff.Hunks {
		for _, line := range hunk.Lines {
			if mark := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+"}[line.Kind]; mark != "" {
				lines = append(lines, mark+" "+strings.TrimSuffix(line.Content, "\n"))
			}
		}
	}
	return lines
}

// outline writes each value on a line of its own, after the path to it.
func outline(c revision.Content) string {
	var fields map[string]any
	if digest.ParseStrictJSON(c.Body, &fields) != nil {
		return "" // there is no earlier revision
	}
	// The first two are shown by their content, and the rest in the heading.
	for _, shown := range []string{"release", "targets", "base", "format", "installation", "org", "project"} {
		delete(fields, shown)
	}
	var out strings.Builder
	write(&out, "", fields)

	var groups NodeGroups[[]byte]
	for _, t := range c.Targets.List {
		shared, _ := digest.CanonicalJSON(revision.Target{Action: t.Action, Labels: t.Labels, Vars: t.Vars, Installed: t.Installed})
		groups.Add(label(t.Name), string(shared), shared)
	}
	var lines []string
	for _, g := range groups.Sorted() {
		var target map[string]any
		_ = digest.ParseStrictJSON(g.Value, &target)
		delete(target, "name")
		delete(target, "id") // a node checks the name too, and that is what people know
		shared, _ := digest.CanonicalJSON(target)
		for names := range slices.Chunk(g.Nodes, nodesPerLine) {
			lines = append(lines, fmt.Sprintf("nodes[%s]: %s\n", strings.Join(names, ", "), shared))
		}
	}
	slices.Sort(lines)
	return out.String() + strings.Join(lines, "")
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

func write(out *strings.Builder, path string, value any) {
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
				fmt.Fprintf(out, "%s| %q\n", path, line)
			}
			return
		}
	}
	encoded, _ := digest.CanonicalJSON(value)
	fmt.Fprintf(out, "%s: %s\n", path, encoded)
}

// writeItems names an item by its id if that is its own, so that one new task does not shift all the others.
func writeItems(out *strings.Builder, path string, items []any) {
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
