package compose

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

var (
	// An escaped dollar, or a variable with no default.
	plainVariable = regexp.MustCompile(`\$\$|\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)`)
	anyVariable   = regexp.MustCompile(`\$\$|\$\{?([A-Za-z_]\w*)`)
	// The keys whose values are paths: in a service, and in the sections that have sources of their own.
	pathKey = regexp.MustCompile(`^(volumes( source)?|env_file( path)?|label_file|build( context| additional_contexts .*)?|(configs|secrets) \S+ file|volumes \S+ driver_opts device)$`)
	marked  = regexp.MustCompile("\x00(\\w+)\x00")
)

// problem is a value that Compose would take from whoever runs it, or silently as empty.
type problem struct {
	service string
	refusal *fault.Error
	// unset is the variable, if that is the trouble, and written the value that reads it.
	unset, written string
	decidesShape   bool
}

func (r *reading) refuseUnset(at *yamlfile.Node, name string) *fault.Error {
	unset := at.Errorf("the variable %s is not set, and has no default", name)
	switch name {
	case stack.VersionVariable:
		return unset.WithHint(giveVersion)
	case homeVariable:
		return unset.WithHint(giveHome)
	}
	if r.comesFromShell(name) {
		return unset.WithHint("Compose by hand takes it from your shell, which a deploy never reads. Put it in .env, or give it with --var %s=VALUE.", name)
	}
	unset.Hint = fmt.Sprintf("Give it with --var %[1]s=VALUE, put it in .env, or write ${%[1]s:-DEFAULT}. The node's environment is never used.", name)
	if isImporting := r.Survey != nil && r.Survey.AllowUnset; !isImporting {
		unset.Hint += " To take in a .env that git ignores, or to set it to nothing: " + importCommand + "."
	}
	return unset
}

const giveVersion = "Give the version with --version, or write ${APP_VERSION:-DEFAULT}."

const agentsOwn = "$%s would be the agent's own, and nobody approves that"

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

// checkValues looks at every value below n. keys is the way to n from its service or its section.
func (r *reading) checkValues(service string, n *yamlfile.Node, s scope, keys ...string) {
	note := func(refusal *fault.Error) {
		r.problems = append(r.problems, problem{service: service, refusal: refusal})
	}
	r.mentions.noteValue(service, n, keys)
	r.noteSecretArgument(service, n, s, keys)
	for _, m := range anyVariable.FindAllStringSubmatch(n.Text, -1) {
		if name := m[1]; slices.Contains(stack.Inherited, name) {
			note(n.Errorf(agentsOwn, name).WithHint("Use a variable of another name, or write $$%s for the container's.", name))
		} else if stack.ConfiguresCompose(name) && name != "COMPOSE_PROJECT_NAME" {
			note(n.Errorf("$%s is a setting of Compose itself, and is not passed to it", name).WithHint("Use a variable of another name."))
		}
	}
	shaping := shapeVariables(service, n, keys)
	// Even in a service that is off, since Compose cannot read a stand-in as a number or a port.
	if refused := r.decideShape(n, s, shaping...); refused != nil {
		r.problems = append(r.problems, problem{refusal: refused})
	}
	if service != "" {
		r.noteHiddenReads(subject{"services", service}, s, variablesAt(n, keys))
	} else if len(keys) > 1 {
		r.noteHiddenReads(subject{keys[0], keys[1]}, s, variablesAt(n, keys))
	}
	value, err := template.Substitute(n.Text, s.lookup)
	if err != nil {
		note(r.templateError(n, s, err))
	}
	if strings.HasPrefix(value, "~") && pathKey.MatchString(strings.Join(keys, " ")) {
		if refused := r.checkTilde(service, n); refused != nil {
			note(refused)
		}
	}
	for _, name := range unsetIn(n.Text, s) {
		unset := r.refuseUnset(n, name)
		unset.Hint += " For a literal $, write $$."
		r.problems = append(r.problems, problem{service, unset, name, n.Text, slices.Contains(shaping, name)})
	}
	for _, item := range n.Items {
		r.checkValues(service, item, s, keys...)
	}
	for _, p := range n.Pairs {
		r.checkValues(service, p.Value, s, append(slices.Clip(keys), p.Key.Text)...)
	}
}

func (r *reading) templateError(n *yamlfile.Node, s scope, err error) *fault.Error {
	missing, isMissing := errors.AsType[*template.MissingRequiredError](err)
	if !isMissing {
		return n.Errorf("%v", err)
	}
	if len(s.originsOf(variablesIn(n.Text))) > 0 {
		missing.Reason = "" // Compose has put values in it
	}
	if missing.Variable == stack.VersionVariable {
		return n.Errorf("%v", missing).WithHint("Give the version with --version.")
	}
	if r.Survey != nil {
		r.Survey.Required = append(r.Survey.Required, missing.Variable)
	}
	return n.Errorf("%v", missing).
		WithHint("Give it with --var %s=VALUE, or put it in .env. To take in a .env that git ignores: %s", missing.Variable, importCommand)
}

// firstProblem passes over the services that the profiles leave out. project is nil if the files did not load.
func (r *reading) firstProblem(project *types.Project) error {
	problems := slices.DeleteFunc(r.problems, func(p problem) bool {
		if project != nil {
			if _, disabled := project.DisabledServices[p.service]; disabled {
				return true
			}
		}
		passes := p.unset != "" && r.passesUnset(p.unset, p.written)
		if passes && p.decidesShape && !slices.Contains(r.Survey.UnsetInShape, p.unset) {
			r.Survey.UnsetInShape = append(r.Survey.UnsetInShape, p.unset)
			if r.unsetInShape == nil {
				r.unsetInShape = p.refusal
			}
		}
		return passes
	})
	if len(problems) == 0 {
		return nil
	}
	first, others := problems[0], map[string]bool{}
	for _, p := range problems {
		if first.unset != "" && p.unset != "" && p.unset != first.unset {
			others[p.unset] = true
		}
	}
	if len(others) > 0 {
		first.refusal.Message += "; nor is " + text.List(text.Keys(others))
	}
	return first.refusal
}

// checkPassedOn looks at the names that a service lists with no value, which Compose fills from its own environment.
func (r *reading) checkPassedOn(s types.ServiceConfig) error {
	for _, name := range text.Keys(s.Environment) {
		switch {
		case s.Environment[name] != nil:
		case slices.Contains(stack.Inherited, name):
			return r.serviceError(s.Name, "environment", agentsOwn, name).WithHint("Give it a value.")
		case len(s.EnvFiles) == 0:
			r.warn(warning.New(warning.UnsetVariable, s.Name, "Service %s passes on %s, which is not set, so its containers do not get it.", s.Name, name).Of(name))
		}
	}
	return nil
}
