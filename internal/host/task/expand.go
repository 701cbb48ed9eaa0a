package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// maxSteps keeps a node's report within one message.
const maxSteps = 2000

// App is a plan with all that it draws on.
type App struct {
	Plan   plan.Plan
	Files  release.Tree
	Images []plan.Image
	// Path is the app's folder in the release.
	Path, Commit string
	// Version is empty if the revision has none.
	Version string
	// Stopping is what app.stopping is.
	Stopping bool
	// Inputs are those of the runbook that runs. Ahead of a run there are none, and they stay expressions.
	Inputs map[string]expr.Value
	// Derived, if set, is told each text that Bind makes of a secret.
	Derived func(text string)
	// Reading, if set, is told the file and line of each task before it is expanded.
	Reading func(place string)
	// Rendering, if set, is told the path of each template and the folder where that starts. What is hidden stays an expression.
	Rendering func(dir string, name expr.Template)

	// operation is set by Operate.
	operation revision.Operation
	templates map[digest.Digest]expr.Template
}

// Node is what a plan is expanded for. One with no name stands for any node.
type Node struct {
	Name   string
	Labels map[string]string
	// Vars has all layers merged.
	Vars  expr.Vars
	Facts facts.Facts
}

// hiddenRoot stands for the folder in which a node keeps the release.
const hiddenRoot = "/…"

// hiddenScope is what expressions see at Prepare: no secret, and not where the node keeps its files.
func (a *App) hiddenScope(n Node, budget *expr.Budget) (expr.Scope, error) {
	return a.scope(n, hiddenRoot, nil, budget)
}

func (a *App) scope(n Node, root string, secrets map[string]string, budget *expr.Budget) (expr.Scope, error) {
	return expr.NewScope(expr.Given{
		Vars: n.Vars, NodeName: n.Name, Labels: n.Labels, Facts: n.Facts, Peers: a.Plan.Peers,
		Root: root, AppPath: a.Path, Commit: a.Commit, Version: a.Version, Stopping: a.Stopping, Inputs: a.Inputs,
		Secrets: text.Keys(a.Plan.Secrets), Revealed: secrets, Derived: a.Derived, Budget: budget,
	})
}

// Expand returns the steps that tasks come to on a node, with secrets hidden. It touches no host.
func (a *App) Expand(tasks []plan.Task, n Node) ([]*Step, error) {
	return a.ExpandUntil(context.Background(), tasks, n)
}

// ExpandUntil is Expand for a run, which may time out or be cancelled meanwhile.
func (a *App) ExpandUntil(ctx context.Context, tasks []plan.Task, n Node) ([]*Step, error) {
	budget := newBudget(ctx)
	scope, err := a.hiddenScope(n, budget)
	if err != nil {
		return nil, err
	}
	e := &expansion{App: a, node: n, budgets: []*expr.Budget{budget}}
	return e.list(tasks, place{dir: a.Path, scopes: []expr.Scope{scope}})
}

// Bind is ExpandUntil for steps that are to run. Their records are the same, and their parameters contain the secrets.
func (a *App) Bind(ctx context.Context, tasks []plan.Task, n Node, root string, secrets map[string]string) ([]*Step, error) {
	budgets := []*expr.Budget{newBudget(ctx), newBudget(ctx)}
	hidden, err := a.hiddenScope(n, budgets[0])
	if err != nil {
		return nil, err
	}
	revealed, err := a.scope(n, root, secrets, budgets[1])
	if err != nil {
		return nil, err
	}
	e := &expansion{App: a, node: n, budgets: budgets}
	return e.list(tasks, place{dir: a.Path, scopes: []expr.Scope{hidden, revealed}})
}

// grace lets an ordinary expansion finish though its context has ended. A cancelled run needs its steps to undrain.
const grace = 2 * time.Second

func newBudget(ctx context.Context) *expr.Budget {
	began := time.Now()
	return &expr.Budget{Interrupted: func() error {
		if ctx.Err() == nil || time.Since(began) < grace {
			return nil
		}
		return context.Cause(ctx)
	}}
}

type expansion struct {
	*App
	node        Node
	budgets     []*expr.Budget
	count, size int
}

// place is where in the plan a task stands, and what it inherits there.
type place struct {
	// scopes[0] hides secrets, and alone decides keys, conditions and records. The last gives the parameters.
	scopes       []expr.Scope
	prefix, dir  string
	become       string
	ignoreErrors bool
	skip         plan.Status
	// doubtful is set under a condition that depends on what is not known of the node.
	doubtful bool
}

// following ties the blocks of the scope that has the secrets to those of the first, which approvers saw.
func following(scopes []expr.Scope) []expr.Scope {
	if len(scopes) == 1 {
		return scopes
	}
	return []expr.Scope{scopes[0], scopes[1].Following(scopes[0])}
}

// mayNotRun excuses a task from having valid values.
func (p place) mayNotRun() bool { return p.skip != "" || p.doubtful }

// item is one round of a task, and the steps that it came to.
type item struct {
	key    string
	scopes []expr.Scope
	steps  []*Step
}

func (e *expansion) list(tasks []plan.Task, at place) ([]*Step, error) {
	var steps []*Step
	earlier := map[string]expanded{}
	for _, t := range tasks {
		rounds, err := e.task(t, at)
		if err := e.outOfBudget(t, at); err != nil {
			return nil, err
		}
		if err != nil {
			return nil, err
		}
		for _, round := range rounds {
			steps = append(steps, round.steps...)
		}
		earlier[t.ID] = expanded{t.ForEach, rounds}
		connect(t, rounds, earlier)
	}
	return steps, nil
}

// outOfBudget is checked apart from a task's own errors, which are excused if it may not run.
func (e *expansion) outOfBudget(t plan.Task, at place) error {
	for _, budget := range e.budgets {
		if err := budget.Err(); errors.Is(err, expr.ErrTooMuch) {
			return fault.New(fault.InvalidApp, "%s: %v", cmp.Or(t.At.Place().String(), "the task "+at.prefix+t.ID), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) task(t plan.Task, at place) ([]item, error) {
	if e.Reading != nil {
		e.Reading(cmp.Or(t.At.Place().String(), "the task "+t.ID))
	}
	if t.LeftOut {
		at.skip = plan.LeftOut
	}
	at.ignoreErrors = at.ignoreErrors || t.IgnoreErrors
	rounds, err := itemsOf(t, following(at.scopes))
	// The list may be undefined just where the task is skipped.
	if isTrue, whenErr := t.When.IsTrue(at.scopes[0]); err != nil && (at.mayNotRun() || t.When.InDoubt(at.scopes[0]) || (whenErr == nil && !isTrue)) {
		return []item{{steps: []*Step{{Record: plan.Record{Key: at.prefix + t.ID, Kind: t.Kind, Status: cmp.Or(at.skip, plan.Skipped)}}}}}, nil
	}
	if err != nil {
		return nil, t.At.Errorf("for_each: %v", err)
	}
	for i := range rounds {
		if e.count++; e.count > maxSteps {
			return nil, t.At.Errorf("with for_each and actions expanded, there are more than %d tasks", maxSteps)
		}
		here := at
		here.scopes = rounds[i].scopes
		if rounds[i].steps, err = e.round(t, at.prefix+t.ID+rounds[i].key, here); err != nil {
			return nil, err
		}
	}
	return rounds, nil
}

func (e *expansion) round(t plan.Task, key string, at place) ([]*Step, error) {
	if at.skip == "" {
		isTrue, err := t.When.IsTrue(at.scopes[0])
		if err != nil {
			return nil, t.At.Errorf("when: %v", err)
		}
		if !isTrue {
			at.skip = plan.Skipped
		}
		at.doubtful = at.doubtful || t.When.InDoubt(at.scopes[0])
	}
	become, hides, err := t.Become.Render(at.scopes[0])
	if at.become = cmp.Or(become, at.become); !at.mayNotRun() && err != nil {
		return nil, t.At.Errorf("become: %v", err)
	}
	if !at.mayNotRun() && t.Become != "" && (become == "" || expr.SecretsAmong(hides) != nil) {
		return nil, t.At.Errorf("become must name a user, and cannot be empty or a secret")
	}
	if t.Action == nil {
		step, err := e.step(t, key, at)
		return []*Step{step}, err
	}
	outer := following(at.scopes)
	at.prefix, at.dir, at.scopes = key+"/", t.Action.Dir, nil
	for _, scope := range outer {
		inputs, err := t.Action.InputsIn(scope)
		if err != nil && !at.mayNotRun() {
			return nil, t.At.Errorf("%v", err)
		}
		at.scopes = append(at.scopes, scope.ForAction(inputs, at.dir))
	}
	return e.list(t.Action.Tasks, at)
}

// step binds one task. One that is skipped needs no valid parameters.
func (e *expansion) step(t plan.Task, key string, at place) (*Step, error) {
	s := &Step{Record: plan.Record{Key: key, Kind: t.Kind, Status: at.skip}, IgnoreErrors: at.ignoreErrors, handler: len(t.RestartOn) > 0}
	s.at, s.doubtful = t.At, at.doubtful
	if Becomes.AppliesTo(t.Kind) {
		s.become = at.become
	}
	for i, scope := range following(at.scopes) {
		b := binder{app: e.App, node: e.node, dir: at.dir, scope: scope}
		spec, err := b.bind(t)
		switch {
		case err == nil:
		case at.mayNotRun():
			return s, nil
		case i > 0 && t.At.Place().File == "":
			// Prepare has not met this, and a node has no lines of deploy.yaml to name.
			return nil, fmt.Errorf("the task %s: %w", key, err)
		default:
			return nil, err
		}
		if s.spec, s.Hides = spec, b.hides; i == 0 {
			s.Summary, s.hasSecret = text.Storable(spec.Summary(), maxSummary)+s.access().words(), expr.SecretsAmong(b.hides) != nil
			s.hasSecretArgument = b.hasSecretArgument
			if s.Hash, err = e.hash(s); e.size > expr.MaxExpanded {
				return nil, t.At.Errorf("%v", expr.ErrTooMuch)
			}
			if err != nil || at.skip != "" {
				return s, err
			}
		}
	}
	return s, nil
}

// hash covers the parameters, the files that they name and the sources of their secrets, and no secret's value.
func (e *expansion) hash(s *Step) (digest.Digest, error) {
	covered := []any{s.Kind, s.spec, s.become, slices.Sorted(slices.Values(s.Hides))}
	for _, name := range expr.SecretsAmong(s.Hides) {
		covered = append(covered, e.Plan.Secrets[name].Fingerprint())
	}
	if c, ok := s.spec.(*Compose); ok {
		covered = append(covered, c.covers(e.App, e.node))
	}
	if a, ok := s.spec.(*Ansible); ok {
		covered = append(covered, a.found)
	}
	encoded, err := json.Marshal(covered)
	e.size += len(encoded)
	return digest.Of(encoded), err
}
