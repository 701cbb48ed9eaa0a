package manifest

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// takeVersion settles between the version and a var named APP_VERSION, since Compose could read only one of them.
func (l *loader) takeVersion() error {
	if l.Version == "" {
		return nil
	}
	for _, value := range l.valuesOfVersionVar() {
		switch {
		case value == l.Version:
		case l.VersionIsKept:
			return nil
		default:
			return fault.New(fault.InvalidArgument,
				"the version is %s, and the var %s is %.140q", l.Version, stack.VersionVariable, value).
				WithHint("Compose reads both as ${%s}. Remove the var, or give it the same value.", stack.VersionVariable)
		}
	}
	l.app.Version = l.Version
	return nil
}

// valuesOfVersionVar has one for each node that gets a var named APP_VERSION.
func (l *loader) valuesOfVersionVar() (values []string) {
	if !slices.Contains(l.varNames(), stack.VersionVariable) {
		return nil
	}
	for _, n := range l.nodes() {
		if value, has := n.Vars.Plain()[stack.VersionVariable]; has {
			values = append(values, value)
		}
	}
	return values
}

// refuseOtherVersion lets a compose task's env dress the version up, as in "v${{ app.version }}", and not replace it.
func (l *loader) refuseOtherVersion(t plan.Task, env map[string]string) error {
	value, sets := env[stack.VersionVariable]
	if !sets || l.app.Version == "" || l.VersionIsKept || strings.Contains(value, l.app.Version) {
		return nil
	}
	return t.At.Errorf("the version is %s, and env sets %s to something else", l.app.Version, stack.VersionVariable).
		WithHint("Take it out of env: Compose gets the version under that name.")
}

// stackReadsVersion is false where a var or the task's env stands under the version's name, and is read in its place.
func (l *loader) stackReadsVersion(up plan.Task, variables []string) bool {
	return l.app.Version != "" && slices.Contains(variables, stack.VersionVariable) &&
		up.Params.Get("env").Get(stack.VersionVariable) == nil && len(l.valuesOfVersionVar()) < len(l.nodes())
}

// noteVersionReads adds what expressions read. No checker has seen a template whose path is computed,
// so each file that the path could lead to counts.
func (l *loader) noteVersionReads(checked expr.Checker) error {
	if l.app.Version == "" {
		return nil
	}
	l.app.ReadsVersion = l.app.ReadsVersion || checked.UsesVersion
	for i := 0; i < len(l.computedTemplates) && !l.app.ReadsVersion; i++ {
		err := l.soFar().Templates(l.computedTemplates[i].dir, l.computedTemplates[i].name, func(_ string, content expr.Template) {
			l.app.ReadsVersion = l.app.ReadsVersion || slices.ContainsFunc(content.Reads(), expr.MayBeVersion)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
