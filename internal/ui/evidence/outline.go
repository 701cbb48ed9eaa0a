package evidence

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// outline writes each value of a revision and of its targets on a line of its own, after the path to it.
// It goes by the hashed JSON, so a field that a later version adds to the structs changes no line.
func outline(c revision.Content) (lines []string) {
	var fields map[string]any
	if digest.ParseStrictJSON(c.Body, &fields) != nil {
		return nil // there is no earlier revision
	}
	// The first two are shown by their content, and the rest says nothing of the change.
	for _, name := range []string{"release", "targets", "base", "format", "installation", "org", "project"} {
		delete(fields, name)
	}
	write := func(at string, value any) {
		written, isText := value.(string)
		switch {
		case !isText:
			lines = append(lines, text.Line(fmt.Sprintf("%s: %v", at, value)))
		case !strings.Contains(written, "\n"):
			lines = append(lines, text.Line(at+`: "`+written+`"`))
		default:
			for line := range strings.SplitSeq(written, "\n") {
				lines = append(lines, text.Line(at+" | "+line))
			}
		}
	}
	walk("", fields, write)
	for _, t := range c.Targets.List {
		var target map[string]any
		_ = digest.ParseStrictJSON(t.Encode(), &target) // it was JSON a moment ago
		delete(target, "name")
		delete(target, "id")
		walk("nodes["+t.Name+"]", target, write)
	}
	return lines
}

// walk visits each scalar of decoded JSON. An entry of a list goes by its id if it has one, so that a new task
// does not rename those after it.
func walk(at string, value any, visit func(at string, scalar any)) {
	switch v := value.(type) {
	case nil:
	case map[string]any:
		for _, key := range text.Keys(v) {
			walk(strings.TrimPrefix(at+"."+key, "."), v[key], visit)
		}
	case []any:
		for i, entry := range v {
			label := fmt.Sprint(i)
			if fields, _ := entry.(map[string]any); fields["id"] != nil {
				label = fmt.Sprint(fields["id"])
			}
			walk(at+"["+label+"]", entry, visit)
		}
	default:
		visit(at, v)
	}
}
