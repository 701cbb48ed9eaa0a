package task

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	defaultComposeWait   = 5 * time.Minute
	defaultComposeSettle = 3 * time.Second
	defaultHandover      = 10 * time.Second
)

// Compose brings the app's Docker Compose stack up, or down. Prepare reads Files, Profiles and OneShot into the plan's stack.
type Compose struct {
	Files    []string          `json:"files,omitempty" doc:"The Compose files, in place of those that Compose would pick."`
	Profiles []string          `json:"profiles,omitempty" doc:"The profiles to enable."`
	OneShot  *[]string         `json:"one_shot,omitempty" doc:"The services that run to their end."`
	Env      map[string]string `json:"env,omitempty" doc:"More variables for the Compose files, such as secrets."`
	Wait     plan.Duration     `json:"wait,omitempty" doc:"How long the services get to become well. The default is 5m."`
	Settle   plan.Duration     `json:"settle,omitempty" doc:"How long a service with no health check must stay up. The default is 3s."`
	Handover plan.Duration     `json:"handover,omitempty" doc:"How long the old container of a start-first service runs on, once the new one serves. The default is 10s."`
	Stopped  bool              `json:"stopped,omitempty" doc:"Removes the containers and networks instead. Volumes stay."`
}

// Validate implements Spec.
func (c *Compose) Validate(v *Validator) {
	v.env(c.Env)
	for _, name := range text.Keys(c.Env) {
		v.refuse("", slices.Contains(stack.Inherited, name) || stack.ConfiguresCompose(name), "env cannot set %s, which would configure Compose itself", name)
	}
}

// Summary implements Spec.
func (c *Compose) Summary() string {
	if c.Stopped {
		return "down"
	}
	return "up"
}

// covers returns what decides the containers, besides the parameters.
func (c *Compose) covers(app *App, n Node) []any {
	if c.Stopped || app.Plan.Stack == nil {
		return nil
	}
	covered := []any{app.Plan.Stack, app.Images}
	for _, s := range app.Plan.Stack.Services {
		for _, name := range s.Reads {
			covered = append(covered, n.Vars[name])
		}
	}
	return covered
}

// ComposeVars returns what Compose files can read besides .env and the task's env: the vars, and the version.
func (a *App) ComposeVars(vars expr.Vars) map[string]string {
	plain := vars.Plain()
	if a.Version != "" {
		plain[stack.VersionVariable] = a.Version
	}
	return plain
}

func (c *Compose) deployment(h *Host) (stack.Deployment, error) {
	if h.App.Plan.Stack == nil {
		return stack.Deployment{}, errors.New("the plan has no stack")
	}
	return stack.Deployment{
		Node: h.StackNode(), Stack: *h.App.Plan.Stack, Images: h.App.Images,
		Vars: h.App.ComposeVars(h.Node.Vars), Env: c.Env, Restart: len(h.Restart) > 0,
		Wait: c.Wait.Or(defaultComposeWait), Settle: c.Settle.Or(defaultComposeSettle), Handover: c.HandoverTime(),
	}, nil
}

func (c *Compose) stage(ctx context.Context, h *Host) error {
	d, err := c.deployment(h)
	if err != nil || c.Stopped {
		return err
	}
	return d.Stage(ctx)
}

// Check implements Spec.
func (c *Compose) Check(ctx context.Context, h *Host) (string, error) {
	switch d, err := c.deployment(h); {
	case err != nil:
		return "", err
	case c.Stopped:
		return d.NeedsDown(ctx)
	default:
		return d.NeedsUp(ctx)
	}
}

// Apply implements Spec.
func (c *Compose) Apply(ctx context.Context, h *Host) error {
	switch d, err := c.deployment(h); {
	case err != nil:
		return err
	case c.Stopped:
		return d.Down(ctx)
	default:
		return d.Up(ctx)
	}
}

// HandoverTime is Handover, or its default.
func (c *Compose) HandoverTime() time.Duration { return c.Handover.Or(defaultHandover) }
