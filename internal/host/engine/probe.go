package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/host/health"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/tripwire"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

const (
	// secretRetry is how long a secret's command that has failed is not run again.
	secretRetry = time.Minute
	// sweepEvery is how often processes that left a command's group are looked for, which means reading all of /proc.
	sweepEvery   = time.Minute
	sweepTimeout = 5 * time.Second
)

// HealthChecks returns the checks of an app that is applied: its containers, its units, and each of its health checks.
// They may be probed side by side. It takes the place of Do, and reads only Host, Fetch and Identities.
func (r *Run) HealthChecks(ctx context.Context) ([]health.Check, error) {
	r.DryRun = true // or a secret's command would have approved files stand in for edited ones, in the app's folder
	r.Host.Mask, r.Host.Output = new(secret.Mask), io.Discard
	r.Host.App.Derived = r.Host.Mask.AddFound
	if _, err := r.fetch(ctx); err != nil {
		return nil, err
	}
	r.maskImports()
	record, err := ownership.Load(r.Host.Site.WorkDir)
	if err != nil {
		return nil, err
	}
	app := r.Host.App
	steps, err := app.Expand(app.Plan.Tasks, r.Host.Node)
	if err != nil {
		return nil, err
	}
	checks := task.RunningChecks(steps, r.hostFor(ReleaseStep), task.Whole)
	shared := &probing{run: r, secrets: map[string]openedSecret{}}
	shared.edits = sync.OnceValue(func() *editWatch { return newEditWatch(r.Host.Site.Root, r.filesAndImports(), record.Files) })
	for _, t := range app.Plan.Health {
		hidden, err := app.Expand([]plan.Task{t}, r.Host.Node)
		if err != nil {
			return nil, err
		}
		if len(hidden) != 1 {
			return nil, fmt.Errorf("the health check %s comes to %d steps", t.ID, len(hidden))
		}
		checks = append(checks, &healthCheck{probing: shared, task: t, hidden: hidden[0]})
	}
	return checks, nil
}

// probing is what the health checks of one revision share.
type probing struct {
	run   *Run
	edits func() *editWatch

	mu      sync.Mutex
	secrets map[string]openedSecret
}

type openedSecret struct {
	value   string
	err     error
	retryAt time.Time
}

// secret opens a secret once, however many checks and probes need it.
func (p *probing) secret(ctx context.Context, name string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if opened, tried := p.secrets[name]; tried && (opened.err == nil || time.Now().Before(opened.retryAt)) {
		return opened.value, opened.err
	}
	source := p.run.Host.App.Plan.Secrets[name]
	if err := p.refuseSource(source); err != nil {
		return "", err
	}
	value, err := p.open(ctx, source)
	if err == nil && strings.TrimSpace(string(value)) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		if wasRun := !errors.Is(err, errEdited) && !errors.As(err, new(tripwire.TrippedError)); wasRun && source.Command != nil {
			p.secrets[name] = openedSecret{err: err, retryAt: time.Now().Add(secretRetry)}
		}
		return "", err
	}
	p.run.Host.Mask.Add(string(value))
	p.secrets[name] = openedSecret{value: string(value)}
	return string(value), nil
}

func (p *probing) refuseSource(source plan.Secret) error {
	switch setup := p.run.Host.Setup; {
	case setup.RequireSandbox && source.Age == "":
		return errors.New("it comes from outside the sandbox that the node requires")
	case source.Command != nil && setup.DryRun:
		return errors.New("a dry-run agent runs no command")
	}
	return nil
}

func (p *probing) open(ctx context.Context, source plan.Secret) (value []byte, err error) {
	if source.Command == nil {
		return p.run.open(ctx, source)
	}
	err = p.edits().guard(ctx, p.run.hostFor(ReleaseStep), func(ctx context.Context, _ task.Host) (err error) {
		value, err = p.run.open(ctx, source)
		return err
	})
	return value, err
}

// healthCheck is one entry of the app's health list.
type healthCheck struct {
	*probing
	task plan.Task
	// hidden has no secrets. bound has them, and is nil until they could be opened.
	hidden, bound *task.Step
	// swept is zero until the check's command has run.
	swept time.Time
}

// Probe implements health.Check.
func (c *healthCheck) Probe(ctx context.Context) health.Finding {
	h := c.run.hostFor(c.hidden.Key)
	h.LeavesNoProcess = true
	if why := c.hidden.ProbeObstacle(h); why != "" {
		return c.hidden.CannotProbe(why)
	}
	if err := c.bind(ctx); err != nil {
		return c.hidden.CannotProbe(h.Mask.Hide(err.Error()))
	}
	if !c.bound.ProbesByProgram() {
		return c.bound.Probe(ctx, h)
	}
	var found health.Finding
	err := c.edits().guard(ctx, h, func(ctx context.Context, h task.Host) error {
		found = c.bound.Probe(ctx, h)
		// The first sweep also ends what an agent that crashed has left.
		if time.Since(c.swept) >= sweepEvery {
			c.sweep()
		}
		return nil
	})
	if err != nil {
		return c.hidden.CannotProbe(h.Mask.Hide(err.Error()))
	}
	return found
}

// Close implements health.Check.
func (c *healthCheck) Close() {
	if !c.swept.IsZero() {
		c.sweep()
	}
}

func (c *healthCheck) sweep() {
	killEscaped(Mark(c.run.Host.Mark, c.hidden.Key))
	c.swept = time.Now()
}

// bind opens only the secrets that this check needs, so that no other can blind it.
func (c *healthCheck) bind(ctx context.Context) error {
	if c.bound != nil {
		return nil
	}
	h, values := c.run.Host, map[string]string{}
	for _, name := range expr.SecretsAmong(c.hidden.Hides) {
		value, err := c.secret(ctx, name)
		if err != nil {
			return fmt.Errorf("cannot read the secret %s: %w", name, err)
		}
		values[name] = value
	}
	steps, err := h.App.Bind(ctx, []plan.Task{c.task}, h.Node, h.Site.Root, values)
	if err != nil {
		return err
	}
	if steps[0].Hides != nil {
		return errors.New("it needs " + strings.Join(steps[0].Hides, " and "))
	}
	c.bound = steps[0]
	return nil
}
