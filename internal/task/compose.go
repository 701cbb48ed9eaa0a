package task

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-deploy/countersign/internal/stack"
)

const (
	defaultComposeWait   = Duration(5 * time.Minute)
	defaultComposeSettle = Duration(3 * time.Second)
)

// Compose brings the app's Docker Compose stack up, or down.
type Compose struct {
	// Files are relative to the app's folder. Prepare fills in these and the profiles if none are given.
	Files    []string `json:"files,omitempty"`
	Profiles []string `json:"profiles,omitempty"`
	// OneShot names the services that run to their end, where the Compose file does not show it.
	OneShot *[]string `json:"one_shot,omitempty"`
	Wait    Duration  `json:"wait,omitempty"`
	Settle  Duration  `json:"settle,omitempty"`
	// Stopped removes the stack's containers and networks, and keeps its volumes.
	Stopped bool `json:"stopped,omitempty"`
	// Stack is what Prepare made of the files.
	Stack stack.Stack `json:"stack" yaml:"-"`
}

// Validate implements Spec.
func (c *Compose) Validate(app App) error {
	for _, name := range c.Files {
		if err := app.HasFile(name); err != nil {
			return err
		}
	}
	return nil
}

// Bind implements Spec.
func (c *Compose) Bind(h *Host) (Step, error) {
	d := stack.Deployment{
		Node: h.StackNode(), Stack: c.Stack, Images: h.Images, Files: c.Files, Profiles: c.Profiles, Vars: h.Scope.Vars.Plain(),
		Wait: time.Duration(cmp.Or(c.Wait, defaultComposeWait)), Settle: time.Duration(cmp.Or(c.Settle, defaultComposeSettle)),
	}
	if c.Stopped {
		return composeDown{d}, nil
	}
	return composeUp{d}, nil
}

type composeUp struct{ stack.Deployment }

func (s composeUp) Check(ctx context.Context) (bool, error) { return s.NeedsUp(ctx) }
func (s composeUp) Apply(ctx context.Context) error         { return s.Up(ctx) }

type composeDown struct{ deployment stack.Deployment }

func (s composeDown) Check(ctx context.Context) (bool, error) { return s.deployment.NeedsDown(ctx) }
func (s composeDown) Apply(ctx context.Context) error         { return s.deployment.Down(ctx) }

// Stack returns the Compose stack that the plan brings up, or nil.
func (p Plan) Stack() *stack.Stack {
	for _, t := range p.Tasks {
		if c, ok := t.Spec.(*Compose); ok && !c.Stopped {
			return &c.Stack
		}
	}
	return nil
}
