package compose

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/stack"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/yamlfile"
)

var (
	// An escaped dollar, or a variable with no default.
	plainVariable = regexp.MustCompile(`\$\$|\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)`)
	anyVariable   = regexp.MustCompile(`\$\$|\$\{?([A-Za-z_]\w*)`)
	marked        = regexp.MustCompile("\x00(\\w+)\x00")
)

// unsetVariable is a use of a variable that Compose would silently take as empty.
type unsetVariable struct {
	name, service string
	at            *yamlfile.Node
}

func (u unsetVariable) refusal() *fault.Error {
	return u.at.Errorf("the variable %s is not set, and has no default", u.name).
		WithHint("Give it with --var %[1]s=VALUE, put it in .env, or write ${%[1]s:-DEFAULT}. The node's environment is never used.", u.name)
}

func (r *reading) readVariables() error {
	name := path.Join(r.dir, ".env")
	content, _, err := r.fetch(name)
	if err != nil {
		return err
	}
	if r.variables, err = stack.Variables(content, r.Vars, r.onDisk(r.dir)); err != nil {
		return fault.New(fault.InvalidApp, "%s: %v", name, err)
	}
	r.warnOfDollars(name, content, r.variables)
	return nil
}

// warnOfDollars finds a $word in an env file that names no variable. It is mostly part of a password, which Compose would cut.
func (r *reading) warnOfDollars(file string, content []byte, variables ...map[string]string) {
	for i, line := range strings.Split(string(content), "\n") {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if strings.HasPrefix(key, "#") || strings.HasPrefix(strings.TrimSpace(value), "'") {
			continue
		}
		value, _, _ = strings.Cut(strings.ReplaceAll(value, `\$`, ""), " #")
		for _, name := range unsetIn(value, scope{}) {
			if !slices.Contains(text.Keys(variables...), name) {
				r.warn("%s:%d: $%s is not set, so it is left out of %s. For a literal $, put the value in single quotes.", file, i+1, name, key)
			}
		}
	}
}

// unsetIn returns the unset variables that a value really needs: ${A:-$B} needs B only if A is unset too.
func unsetIn(value string, s scope) (names []string) {
	withMarks := plainVariable.ReplaceAllStringFunc(value, func(use string) string {
		name := strings.Trim(use, "${}")
		if _, set := s.variables[name]; set || name == "" || name == "COMPOSE_PROJECT_NAME" {
			return use
		}
		return "\x00" + name + "\x00"
	})
	result, _ := template.Substitute(withMarks, s.lookup)
	for _, m := range marked.FindAllStringSubmatch(result, -1) {
		names = append(names, m[1])
	}
	return names
}

// checkValues looks at every value below n, for what would be read from the environment of whoever runs Compose.
func (r *reading) checkValues(service string, n *yamlfile.Node, s scope) error {
	for _, m := range anyVariable.FindAllStringSubmatch(n.Text, -1) {
		if name := m[1]; slices.Contains(stack.Inherited, name) || (strings.HasPrefix(name, "COMPOSE_") && name != "COMPOSE_PROJECT_NAME") {
			return n.Errorf("$%s would be the agent's own, and nobody approves that", name).
				WithHint("Use a variable of another name, or write $$%s for the container's.", name)
		}
	}
	if _, err := template.Substitute(n.Text, s.lookup); err != nil {
		return n.Errorf("%v", err)
	}
	for _, name := range unsetIn(n.Text, s) {
		r.unset = append(r.unset, unsetVariable{name, service, n})
	}
	children := slices.Clone(n.Items)
	for _, p := range n.Pairs {
		if slices.Contains([]string{"volumes", "source", "env_file", "label_file", "path", "file", "context", "build", "device"}, p.Key.Text) {
			for _, item := range listOf(p.Value) {
				if value, _ := template.Substitute(item.Text, s.lookup); strings.HasPrefix(value, "~") {
					return item.Errorf("~ would be the agent's home folder: write the whole path")
				}
			}
		}
		children = append(children, p.Value)
	}
	for _, child := range children {
		if err := r.checkValues(service, child, s); err != nil {
			return err
		}
	}
	return nil
}

// refuseUnset passes over the services that the profiles leave out. project is nil if the files did not load.
func (r *reading) refuseUnset(project *types.Project) error {
	var first *unsetVariable
	var others []string
	for _, u := range r.unset {
		if project != nil && slices.Contains(project.DisabledServiceNames(), u.service) {
			continue
		}
		if first == nil {
			first = &u
		} else if u.name != first.name && !slices.Contains(others, u.name) {
			others = append(others, u.name)
		}
	}
	if first == nil {
		return nil
	}
	f := first.refusal()
	if len(others) > 0 {
		f.Message += "; nor is " + text.List(others)
	}
	return f
}
