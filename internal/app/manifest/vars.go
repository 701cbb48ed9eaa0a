package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// layerVars gives each var that came as text the type of the app's default. One that is overridden may be of any.
func (l *loader) layerVars(defaults expr.Vars) (failure error) {
	coerce := func(whose string, given map[string]string, above ...map[string]string) expr.Vars {
		vars := expr.Vars{}
		for _, name := range text.Keys(given) {
			var err error
			if vars[name], err = expr.Coerce(given[name], defaults[name]); err == nil {
				continue
			}
			vars[name], _ = expr.Coerce(given[name], nil)
			if failure == nil && !slices.Contains(text.Keys(above...), name) {
				failure = fault.New(fault.InvalidArgument, "%svar %s: %v", whose, name, err)
			}
		}
		return vars
	}
	v := &l.app.Vars
	v.App, v.Pool = maps.Clone(defaults), coerce("the pool's ", l.PoolVars, l.ProjectVars, l.IntentVars)
	v.Project, v.Intent = coerce("the project's ", l.ProjectVars, l.IntentVars), coerce("", l.IntentVars)
	l.app.NodeVars = map[string]expr.Vars{}
	for _, n := range l.Nodes {
		if len(n.Vars) > 0 {
			l.app.NodeVars[n.Name] = coerce("node "+n.Name+"'s ", n.Vars, l.IntentVars)
		}
	}
	return failure
}

// warnOfVars finds a var that will not do what its author thinks. read is what the app's expressions read.
func (l *loader) warnOfVars(read []string) {
	defaults := l.app.Vars.App
	declared := text.Keys(defaults)
	for _, name := range declared {
		if strings.Contains(string(defaults[name]), "${{") {
			l.warn(warning.UnexpandedVar, name, "The var %s contains ${{, which stays as it is: a value is never expanded.", name)
		}
	}
	for _, name := range text.Keys(l.ProjectVars, l.IntentVars) {
		if defaults[name] != nil || slices.Contains(read, "vars."+name) {
			continue
		}
		// Compose and computed templates read vars too, so only a near miss is worth a warning.
		if suggestion := text.Guess(name, declared); suggestion != "" {
			l.warn(warning.UndeclaredVar, name, "The app does not declare the var %s%s", name, suggestion)
		}
	}
}

// varNames has every var that at least one node gets.
func (l *loader) varNames() []string {
	return text.Keys(append(slices.Collect(maps.Values(l.app.NodeVars)), l.app.Vars.Merged(nil))...)
}

// nodes returns the targets without their facts, which must not affect the plan. With none known, one stands for any.
func (l *loader) nodes() []task.Node {
	if len(l.Nodes) == 0 {
		return []task.Node{{Vars: l.app.Vars.Merged(nil)}}
	}
	nodes := make([]task.Node, len(l.Nodes))
	for i, n := range l.Nodes {
		nodes[i] = task.Node{Name: n.Name, Labels: n.Labels, Vars: l.app.Vars.Merged(l.app.NodeVars[n.Name])}
	}
	return nodes
}

// soFar returns as much of the app as has been read.
func (l *loader) soFar() *task.App {
	return &task.App{Plan: l.app.Plan, Files: l.Draft.Tree, Path: l.dir, Version: l.app.Version, Reading: l.Reading}
}
