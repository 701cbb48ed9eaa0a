package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/yamlfile"
)

// These are warnings and not refusals, since Compose accepts them all, and a stack that is adopted may rest on one.

var (
	assignment = regexp.MustCompile(`^\s*(?:export\s+)?([A-Za-z_][\w.-]*)\s*=\s*(.*)`)
	// The numbers that are not written back as they were typed, and the keys under which a value is meant as text.
	rewrittenNumber = regexp.MustCompile(`^[-+]?(\d*\.\d*0|0\d+|\d+(\.\d+)?[eE][-+]?\d+|0[xob][\da-fA-F]+)$`)
	textKey         = regexp.MustCompile(`^(environment|labels|annotations|build (args|labels)) `)
)

func (r *reading) warnOfNumber(n *yamlfile.Node, keys []string) {
	if n.Bare && rewrittenNumber.MatchString(n.Text) && textKey.MatchString(strings.Join(keys, " ")) {
		r.warn("%s", n.Errorf("Compose reads %s as a number, and passes on other text. To keep it, put it in quotes.", n.Text).Message)
	}
}

func (r *reading) warnOfEnvFile(file string, raw []byte, variables ...map[string]string) {
	content, isText := text.FromFile(raw)
	if !isText {
		content = string(raw)
		r.warn("%s:%d: this line is not UTF-8, so a value on it reaches a container garbled. Save the file as UTF-8.", file, text.FirstBadLine(raw))
	}
	setAt := map[string]int{}
	for i, line := range strings.Split(content, "\n") {
		parts := assignment.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		key, value := parts[1], parts[2]
		if setAt[key] > 0 {
			r.warn("%s:%d: %s is set again, which replaces its value of line %d.", file, i+1, key, setAt[key])
		}
		if setAt[key] = i + 1; strings.HasPrefix(value, "'") {
			continue
		}
		// A $word that names no variable is mostly part of a password, which Compose would cut.
		value, _, _ = strings.Cut(strings.ReplaceAll(value, `\$`, ""), " #")
		for _, name := range unsetIn(value, scope{}) {
			if !slices.Contains(text.Keys(variables...), name) {
				r.warn("%s:%d: $%s is not set, so it is left out of %s. For a literal $, put the value in single quotes.", file, i+1, name, key)
			}
		}
	}
}
