package reconcile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (r *resolution) reviewVars() []*deployv1.VarChange {
	layers := r.result.Vars
	before, after := expr.Vars{}, layers.Merged(nil)
	if r.running != nil {
		before = r.running.Vars.Merged(nil)
	}
	var changes []*deployv1.VarChange
	for _, name := range text.Keys(before, after) {
		c := varChange(name, before, after)
		_, given := r.intent.GetVars()[name]
		switch {
		case slices.Contains(r.promotedVars, name):
			c.Origin = deployv1.Origin_ORIGIN_PROMOTED
		case given:
			c.Origin = deployv1.Origin_ORIGIN_INTENT
		case layers.Intent[name] != nil:
			c.Origin = deployv1.Origin_ORIGIN_CARRIED
		case layers.Project[name] != nil:
			c.Origin = deployv1.Origin_ORIGIN_PROJECT
		case layers.Pool[name] != nil:
			c.Origin = deployv1.Origin_ORIGIN_POOL
		case layers.App[name] != nil:
			c.Origin = deployv1.Origin_ORIGIN_APP
		}
		changes = append(changes, c)
	}
	return changes
}

func varChange(name string, before, after expr.Vars) *deployv1.VarChange {
	return &deployv1.VarChange{
		Name: name, Before: string(before[name]), After: string(after[name]),
		Edit: review.Edit(before[name] != nil, after[name] != nil, bytes.Equal(before[name], after[name])),
	}
}

// reviewNodeVars lists the values that change on a node because of its own vars.
func (r *resolution) reviewNodeVars() (changes []*deployv1.VarChange) {
	earlier := map[string]revision.Target{}
	for i := 0; r.running != nil && i < len(r.running.Chosen.List); i++ {
		earlier[r.running.Chosen.List[i].Name] = r.running.Chosen.List[i]
	}
	var groups review.NodeGroups[*deployv1.VarChange]
	for _, t := range r.result.Chosen.List {
		was, ran := earlier[t.Name]
		if t.Action == revision.ActionStop || len(was.Vars)+len(t.Vars) == 0 {
			continue
		}
		before, after := expr.Vars{}, r.result.Vars.Merged(t.Vars)
		if ran {
			before = r.running.Vars.Merged(was.Vars)
		}
		for _, name := range text.Keys(was.Vars, t.Vars) {
			if c := varChange(name, before, after); c.GetEdit() != deployv1.Edit_EDIT_UNCHANGED {
				groups.Add(t.Name, fmt.Sprintf("%q %q %q", name, c.GetBefore(), c.GetAfter()), c)
			}
		}
	}
	for _, g := range groups.Sorted() {
		g.Value.Nodes, g.Value.Origin = g.Nodes, deployv1.Origin_ORIGIN_NODE
		changes = append(changes, g.Value)
	}
	return changes
}
