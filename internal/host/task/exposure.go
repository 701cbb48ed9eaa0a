package task

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// builtins are run by sh itself, so no process has their arguments.
var builtins = strings.Fields(": [ cd echo export local printf read readonly set test trap")

var plainFact = regexp.MustCompile(`\$\{\{ facts\.[\w.]+ \}\}`)

// PutsSecretInArguments reports whether the step starts a program with a secret among its arguments, which ps shows.
func (s *Step) PutsSecretInArguments() bool { return s.hasSecretArgument }

// PutsSecretInUnit reports whether the step writes a secret into a unit or a drop-in, whose settings systemd shows.
func (s *Step) PutsSecretInUnit() bool {
	if !s.hasSecret {
		return false
	}
	switch spec := s.spec.(type) {
	case *Service:
		return textHasSecret(spec.Unit, spec.Template)
	case *File:
		isDropIn := path.Ext(spec.Path) == ".conf" && path.Ext(path.Dir(spec.Path)) == ".d"
		isUnit := strings.Contains(spec.Path, "/systemd/") && (isDropIn || unitSuffix.MatchString(spec.Path))
		return isUnit && textHasSecret(spec.Content, spec.Template)
	}
	return false
}

func textHasSecret(written *string, template *AppTemplate) bool {
	return (written != nil && standsForSecret(*written)) || (template != nil && standsForSecret(template.Text))
}

// standsForSecret is for a text of a task that hides a secret somewhere. What is hidden is spelt as its expression,
// which may reach the secret through an input or an item. So all that is hidden counts, but for a plain fact.
func standsForSecret(spelt string) bool {
	return strings.Contains(plainFact.ReplaceAllString(spelt, ""), "${{")
}

// hasSecretArgument is given what the run's own expressions hide.
func (r Run) hasSecretArgument(hides []string) bool {
	return expr.SecretsAmong(hides) != nil && slices.ContainsFunc(r.arguments(), standsForSecret)
}

// arguments returns the argv, or the values that a script passes to a program other than the shell.
func (r Run) arguments() []string {
	script, err := syntax.NewParser().Parse(strings.NewReader(r.Script), "run")
	if r.Script == "" || err != nil {
		return r.Argv
	}
	var passed []string
	for i, value := range r.Values {
		if isArgument(enclosing(placeholder(i), script)) {
			passed = append(passed, value)
		}
	}
	return passed
}

// isArgument is given the nodes around a value. The innermost command decides.
func isArgument(around []syntax.Node) bool {
	for _, node := range slices.Backward(around) {
		switch n := node.(type) {
		case *syntax.Assign, *syntax.Redirect, *syntax.Stmt:
			return false
		case *syntax.CallExpr:
			return !slices.Contains(builtins, n.Args[0].Lit())
		}
	}
	return false
}
