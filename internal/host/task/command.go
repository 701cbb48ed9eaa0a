package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const defaultRetryDelay = 5 * time.Second

// Command runs a program.
type Command struct {
	Run     Run               `json:"run" required:"true" doc:"A string for sh -e, or a list of a program and its arguments."`
	Service string            `json:"service,omitempty" doc:"A Compose service of the app, in whose container it runs."`
	Env     map[string]string `json:"env,omitempty" doc:"Environment variables."`
	Dir     string            `json:"dir,omitempty" doc:"Where it starts. The default is the app's folder, or the service's own."`
	Stdin   string            `json:"stdin,omitempty" doc:"Its standard input."`
	Creates *string           `json:"creates,omitempty" doc:"A path. If it exists, the command is not run."`
	Unless  *Run              `json:"unless,omitempty" doc:"A command that changes nothing. If it succeeds, the command is not run."`
	Timeout plan.Duration     `json:"timeout,omitempty" doc:"How long each try may take."`
	Retries int               `json:"retries,omitempty" doc:"How many more tries follow a failure."`
	Delay   plan.Duration     `json:"delay,omitempty" doc:"The time between tries. The default is 5s."`
	Access
}

// Validate implements Spec.
func (c *Command) Validate(v *Validator) {
	v.run("run", c.Run)
	v.env(c.Env)
	c.validate(v)
	if v.task.Params.Get("service") != nil {
		v.inService("service", c.Service, c.Access)
		v.refuse("", c.Creates != nil, "creates cannot look into a service: use unless")
		v.refuse("dir", c.Dir != "" && !path.IsAbs(c.Dir), "in a service, dir must be an absolute path")
	}
	if c.Creates != nil {
		v.path("creates", *c.Creates)
	}
	if c.Dir != "" {
		v.path("dir", c.Dir)
	}
	if c.Unless != nil {
		v.run("unless", *c.Unless)
	}
}

// Summary implements Spec.
func (c *Command) Summary() string {
	first, _, more := strings.Cut(strings.TrimSpace(c.Run.shown()+strings.Join(c.Run.Argv, " ")), "\n")
	if c.Service != "" {
		first = "in " + c.Service + ": " + first
	}
	if more {
		return first + " …"
	}
	return first
}

func (c *Command) needs(facts.Facts) Trait {
	if c.Service != "" {
		return needsDocker
	}
	return 0
}

// Check implements Spec. Under restart_on, a command with no guard of its own runs only when it is owed a restart.
func (c *Command) Check(ctx context.Context, h *Host) (string, error) {
	if c.hasNothingToDrain(ctx, h) {
		return "", nil
	}
	if len(h.Restart) > 0 {
		return "run, after " + text.List(h.Restart), nil
	}
	if c.Creates != nil {
		if info, err := lstat(h.path(*c.Creates)); info != nil || err != nil {
			return "", err
		}
	}
	switch {
	case c.Unless == nil && c.Creates == nil && h.handler:
		return "", nil
	case c.Unless == nil:
		return "run", nil
	case h.runsNoCode():
		return "run, unless its guard says no", nil
	}
	quiet := *h
	quiet.Output = io.Discard
	code, err := exitCode(c.try(ctx, &quiet, *c.Unless, ""))
	// What is asked about may be just what the command installs.
	if code != 0 || errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) || errors.Is(err, stack.ErrNotRunning) {
		return "run", nil
	}
	if err != nil {
		return "", fmt.Errorf("unless: %w", err)
	}
	return "", nil
}

// hasNothingToDrain lets a first deploy, and the restart of a service that has crashed, get past a drain inside that service.
func (c *Command) hasNothingToDrain(ctx context.Context, h *Host) bool {
	if c.Service == "" || h.step.Phase() != plan.Drain {
		return false
	}
	container, err := h.containerOf(ctx, c.Service)
	if err == nil {
		container.Close()
	}
	if !errors.Is(err, stack.ErrNotRunning) {
		return false
	}
	fmt.Fprintln(h.Output, "there is nothing to drain, since", err)
	return true
}

// Apply implements Spec.
func (c *Command) Apply(ctx context.Context, h *Host) error {
	for try := 1; ; try++ {
		err := c.try(ctx, h, c.Run, c.Stdin)
		if err == nil || ctx.Err() != nil || c.Retries == 0 {
			return err
		}
		if try > c.Retries {
			return fmt.Errorf("after %d tries: %w", try, err)
		}
		delay := c.Delay.Or(defaultRetryDelay)
		fmt.Fprintf(h.Output, "try %d of %d failed (%v); the next is in %s\n", try, c.Retries+1, err, text.Duration(delay))
		if !wake.Wait(ctx, nil, delay) {
			return context.Cause(ctx)
		}
	}
}

func (c *Command) try(ctx context.Context, h *Host, run Run, stdin string) error {
	argv, env, err := run.process(h.Mask)
	if err != nil {
		return err
	}
	p := program{
		Process: stack.Process{Argv: argv, Dir: h.path(c.Dir), Env: env},
		env:     c.Env, Access: c.Access, timeout: time.Duration(c.Timeout), writable: []string{h.Site.Root},
	}
	if c.Service != "" {
		p.service, p.Dir = c.Service, c.Dir
	} else if _, err := os.Stat(p.Dir); err != nil {
		return fmt.Errorf("cannot start in its folder: %w", err)
	}
	if stdin != "" {
		p.Stdin = strings.NewReader(stdin)
	}
	return h.runProgram(ctx, p)
}

func (c *Command) claims(h *Host) []Claim {
	if c.Creates == nil {
		return nil
	}
	return []Claim{{Named: h.path(*c.Creates)}}
}
