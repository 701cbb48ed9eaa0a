package task

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-deploy/countersign/internal/expr"
)

// inert values mean the same in every part of a script.
var inert = regexp.MustCompile(`^[A-Za-z0-9_./:@%+,-]+$`)

// renderScript renders a script so that values stay text. A value that sh could
// read as code goes into the environment, and the script refers to it there.
func renderScript(t expr.Template, scope expr.Scope) (script string, env []string, err error) {
	var names []string
	script, err = t.RenderWith(scope, func(value string) string {
		if inert.MatchString(value) {
			return value
		}
		name := fmt.Sprintf("COUNTERSIGN_VALUE_%d_", len(names)+1)
		names, env = append(names, name), append(env, name+"="+value)
		return name
	})
	if err != nil || len(names) == 0 {
		return script, nil, err
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "run")
	if err != nil {
		return "", nil, err
	}
	for _, name := range names {
		reference, err := referenceTo(name, parsed)
		if err != nil {
			return "", nil, err
		}
		script = strings.Replace(script, name, reference, 1)
	}
	return script, env, nil
}

// referenceTo spells the variable so that it expands to one word where its name stands.
func referenceTo(name string, script *syntax.File) (string, error) {
	bare := "${" + name + "}"
	around := enclosing(name, script)
	for i := len(around) - 1; i >= 0; i-- {
		switch n := around[i].(type) {
		case *syntax.SglQuoted:
			return `'"` + bare + `"'`, nil
		case *syntax.DblQuoted:
			return bare, nil
		case *syntax.CmdSubst:
			return `"` + bare + `"`, nil
		case *syntax.ArithmExp, *syntax.ArithmCmd:
			return "", errors.New("a ${{ }} value in shell arithmetic must be a number")
		case *syntax.Redirect:
			if n.Hdoc == nil || around[i+1] != syntax.Node(n.Hdoc) {
				break
			}
			if delimiter := n.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
				return "", errors.New("a ${{ }} value with special characters cannot stand in a quoted here-document: use a file task")
			}
			return bare, nil
		}
	}
	return `"` + bare + `"`, nil
}

// enclosing returns the nodes around the text that holds name, outermost first.
func enclosing(name string, script *syntax.File) (found []syntax.Node) {
	var stack []syntax.Node
	syntax.Walk(script, func(n syntax.Node) bool {
		if n == nil {
			stack = stack[:len(stack)-1]
			return true
		}
		stack = append(stack, n)
		lit, isLit := n.(*syntax.Lit)
		quoted, isQuoted := n.(*syntax.SglQuoted)
		if (isLit && strings.Contains(lit.Value, name)) || (isQuoted && strings.Contains(quoted.Value, name)) {
			found = append(found, stack...)
		}
		return true
	})
	return found
}
