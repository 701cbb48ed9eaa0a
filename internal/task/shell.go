package task

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/secret"
)

// Run is a script for sh, or an argv.
type Run struct {
	// Script has a placeholder wherever one of Values stands.
	Script string   `json:",omitempty"`
	Values []string `json:",omitempty"`
	Argv   []string `json:",omitempty"`
	// Program is the digest of the file of the app that is run, if it is one.
	Program digest.Digest `json:",omitempty"`
}

var placeholders = regexp.MustCompile(`COUNTERSIGN_VALUE_(\d+)_`)

func placeholder(i int) string { return fmt.Sprintf("COUNTERSIGN_VALUE_%d_", i) }

func splitScript(t expr.Template, scope expr.Scope) (script string, values, hides []string, err error) {
	script, hides, err = t.RenderWith(scope, func(value string) string {
		values = append(values, value)
		return placeholder(len(values) - 1)
	})
	return script, values, hides, err
}

// fill puts into the script those of its values that are wanted there.
func (r Run) fill(wanted func(value string) bool) string {
	return placeholders.ReplaceAllStringFunc(r.Script, func(name string) string {
		if i, _ := strconv.Atoi(placeholders.FindStringSubmatch(name)[1]); i < len(r.Values) && wanted(r.Values[i]) {
			return r.Values[i]
		}
		return name
	})
}

// String is for people to read, and not for a shell.
func (r Run) String() string {
	return r.fill(func(string) bool { return true }) + strings.Join(r.Argv, " ")
}

func (r Run) validate(key string) error {
	if strings.TrimSpace(r.Script) == "" && (len(r.Argv) == 0 || r.Argv[0] == "") {
		return errors.New(key + " is empty: give a string for sh, or a list of a program and its arguments")
	}
	return nil
}

// inert values mean the same in every part of a script.
var inert = regexp.MustCompile(`^[A-Za-z0-9_./:@%+,-]+$`)

// process keeps values text. One that sh could read as code goes into the environment, and
// the script refers to it there. So does a secret, since every user can read a script in ps.
func (r Run) process(mask *secret.Mask) (argv, env []string, err error) {
	if r.Script == "" {
		return slices.Clone(r.Argv), nil, nil
	}
	inline := func(value string) bool {
		return inert.MatchString(value) && !mask.Finds(value) && !placeholders.MatchString(value)
	}
	var names []string
	for i, value := range r.Values {
		if !inline(value) {
			names, env = append(names, placeholder(i)), append(env, placeholder(i)+"="+value)
		}
	}
	script, err := refer(r.fill(inline), names)
	return []string{"/bin/sh", "-e", "-c", script}, env, err
}

// refer turns each name in the script into a reference to that variable.
func refer(script string, names []string) (string, error) {
	if len(names) == 0 {
		return script, nil
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "run")
	if err != nil {
		return "", err
	}
	for _, name := range names {
		reference, err := referenceTo(name, parsed)
		if err != nil {
			return "", err
		}
		script = strings.Replace(script, name, reference, 1)
	}
	return script, nil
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
				return "", errors.New("a ${{ }} value that is secret or has special characters cannot stand in a quoted here-document: use a file task")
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
