package manifest

import (
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
)

// layerVars gives each var that came as text the type of the app's default.
func (l *loader) layerVars(defaults expr.Vars) (failure error) {
	coerce := func(whose string, given map[string]string) expr.Vars {
		vars := expr.Vars{}
		for _, name := range text.Keys(given) {
			var err error
			if vars[name], err = expr.Coerce(given[name], defaults[name]); err != nil && failure == nil {
				failure = fault.New(fault.InvalidArgument, "%svar %s: %v", whose, name, err)
			}
		}
		return vars
	}
	v := &l.app.Vars
	v.App, v.Pool, v.Project, v.Intent = maps.Clone(defaults), coerce("the pool's ", l.PoolVars), coerce("the project's ", l.ProjectVars), coerce("", l.IntentVars)
	l.app.NodeVars = map[string]expr.Vars{}
	for _, n := range l.Nodes {
		if len(n.Vars) > 0 {
			l.app.NodeVars[n.Name] = coerce("node "+n.Name+"'s ", n.Vars)
		}
	}
	return failure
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
	return &task.App{Plan: l.app.Plan, Files: l.Draft.Tree, Path: l.dir}
}
