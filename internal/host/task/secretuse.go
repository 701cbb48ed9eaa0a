package task

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// SecretUse names the secrets that a plan's steps read on one node, as expr.Scope.TracingChoices names them.
type SecretUse struct {
	// Possible also has those of steps whose condition is in doubt.
	Certain, Possible []string
}

// SecretUse expands all that a deploy, a stop or a runbook would run on the node, without the values of the unknown vars.
// If one list of tasks does not expand, it returns that error with the use of the others.
func (a *App) SecretUse(n Node, unknown []string) (use SecretUse, failure error) {
	for _, stopping := range []bool{false, true} {
		app, main := *a, [][]plan.Task{a.Plan.Tasks, a.Plan.Before, a.Plan.Health}
		runbooks := text.Keys(a.Plan.Runbooks)
		if app.Stopping = stopping; stopping {
			main, runbooks = [][]plan.Task{a.Plan.Stop}, nil
		}
		scope, err := app.hiddenScope(n, nil)
		if err != nil {
			return use, err
		}
		at := place{dir: a.Path, scopes: []expr.Scope{scope.TracingChoices(unknown)}}
		for _, tasks := range append(main, a.Plan.Drain, a.Plan.Undrain) {
			steps, err := (&expansion{App: &app, node: n}).list(tasks, at)
			if err != nil {
				failure = err
			}
			use.add(steps)
		}
		for _, name := range runbooks {
			steps, err := (&expansion{App: &app, node: n}).list(a.Plan.Runbooks[name].Tasks, at)
			if err != nil {
				failure = err
			}
			// Whoever runs it chooses its inputs, so a step that those could bring about counts as certain.
			for _, s := range steps {
				s.doubtful = false
			}
			use.add(steps)
		}
		a.templates = app.templates
	}
	return use, failure
}

func (u *SecretUse) add(steps []*Step) {
	for _, s := range slices.DeleteFunc(steps, func(s *Step) bool { return !s.Runs() }) {
		secrets := expr.SecretsAmong(s.Hides)
		if u.Possible = append(u.Possible, secrets...); !s.doubtful {
			u.Certain = append(u.Certain, secrets...)
		}
	}
}
