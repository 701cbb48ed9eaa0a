package expr

import (
	"regexp"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// usages show how to call each function that templates have beside CEL's own.
var usages = map[string]string{
	"sort": "LIST.sort()", "sortBy": "LIST.sortBy(x, x.name)", "indent": "TEXT.indent(4)",
	"toBase64": "toBase64(TEXT)", "toJSON": "toJSON(VALUE)", "toYAML": "toYAML(VALUE)",
}

var celMistake = regexp.MustCompile(`^(undeclared reference to|found no matching overload for) '([^']+)'`)

// explainMistake adds to CEL's message what was probably meant.
func explainMistake(source, message string, locals []string) string {
	message, _, _ = strings.Cut(message, " (in container")
	found := celMistake.FindStringSubmatch(message)
	switch {
	case strings.Contains(message, "token recognition error at: '|"):
		return "there are no filters: call a function, such as toYAML(VALUE) or TEXT.indent(4)"
	case found == nil:
		return message
	case usages[found[2]] != "":
		return message + "; write " + usages[found[2]]
	case found[1] != "undeclared reference to" || strings.Contains(message, "did you mean"):
		return message
	case strings.Contains(source, found[2]+"("):
		return message + text.Guess(found[2], text.Keys(usages))
	}
	return message + text.Suggest(found[2], append([]string{"app", "facts", "inputs", "item", "node", "peers", "secrets", "vars"}, locals...))
}
