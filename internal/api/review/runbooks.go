package review

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Runbooks compares a revision's runbooks with those of an earlier one, node by node.
type Runbooks struct {
	app     *task.App
	earlier *Earlier
	texts   *Tasks
	byName  map[string]*deployv1.RunbookChange
}

// NewRunbooks adds to texts what the runbooks that are new or changed will run. earlier may be nil.
func NewRunbooks(app *task.App, earlier *Earlier, texts *Tasks) *Runbooks {
	r := &Runbooks{app: app, earlier: earlier, texts: texts, byName: map[string]*deployv1.RunbookChange{}}
	before := earlier.Plan().Runbooks
	for _, name := range text.Keys(before, app.Plan.Runbooks) {
		was, wasThere := before[name]
		is, isThere := app.Plan.Runbooks[name]
		wasEncoded, _ := digest.CanonicalJSON(was) // both are parts of revisions that have been encoded
		isEncoded, _ := digest.CanonicalJSON(is)
		if !isThere {
			is = was
		}
		r.byName[name] = describeRunbook(name, is, Edit(wasThere, isThere, bytes.Equal(wasEncoded, isEncoded)))
	}
	return r
}

func describeRunbook(name string, book plan.Runbook, edit deployv1.Edit) *deployv1.RunbookChange {
	c := &deployv1.RunbookChange{
		Name: name, Edit: edit, Description: book.Description, AllNodes: book.Nodes == plan.AllNodes,
		NeedsApproval: book.NeedsApproval, StopsInFreeze: book.StopsInFreeze,
	}
	if book.Schedule != nil {
		c.Cron, c.Zone = book.Schedule.Cron, book.Schedule.Zone
	}
	for _, name := range text.Keys(book.Inputs) {
		in, otherwise := book.Inputs[name], "required"
		if in.Default != nil {
			otherwise = fmt.Sprintf("by default %q", *in.Default)
		}
		c.Inputs = append(c.Inputs, fmt.Sprintf("%s: %s; %s", name, in.Takes(), otherwise))
	}
	return c
}

// Add takes the steps that a runbook has on one node. A var, a secret or a script can change those while deploy.yaml stays the same.
func (r *Runbooks) Add(name string, t revision.Target, f facts.Facts, steps []*task.Step) error {
	change := r.byName[name]
	if change.Tasks == nil {
		for _, s := range steps {
			change.Tasks = append(change.Tasks, &deployv1.PlannedTask{Key: s.Key, Kind: string(s.Kind), Summary: cmp.Or(s.Status.Words(), s.Summary)})
		}
	}
	var before []*task.Step
	if r.earlier.Applied(t.ID) {
		// If they cannot be expanded, what replaces them is shown whole.
		before, _ = r.earlier.app.Expand(r.earlier.Plan().Runbooks[name].Tasks, r.earlier.node(t, f))
	}
	isSame := slices.EqualFunc(before, steps, func(was, is *task.Step) bool { return reflect.DeepEqual(was.Record, is.Record) })
	if isSame && change.GetEdit() == deployv1.Edit_EDIT_UNCHANGED {
		return nil
	}
	if before != nil {
		change.Edit = deployv1.Edit_EDIT_CHANGED
	}
	byKey := map[string]*task.Step{}
	for _, s := range slices.DeleteFunc(before, func(s *task.Step) bool { return !s.Runs() }) {
		byKey[s.Key] = s
	}
	for _, s := range steps {
		c := StepChange{Node: t.Name, Runbook: name, App: r.app, Step: s, Installed: r.earlier.ReleaseOn(t.ID)}
		if was := byKey[s.Key]; was != nil {
			c.Had, c.Earlier = was.Hash, func(string) (EarlierStep, bool) { return EarlierStep{was, r.earlier.app}, true }
		}
		if err := r.texts.Add(c); err != nil {
			return err
		}
	}
	return nil
}

// Changes lists every runbook, changed or not.
func (r *Runbooks) Changes() (changes []*deployv1.RunbookChange) {
	for _, name := range text.Keys(r.byName) {
		changes = append(changes, r.byName[name])
	}
	return changes
}
