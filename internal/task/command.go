package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/stack"
	"github.com/countersign-deploy/countersign/internal/text"
)

// Command runs a program in the app's folder.
type Command struct {
	Run Run                      `json:"run"`
	Env map[string]expr.Template `json:"env,omitempty"`
	// Creates names a path. If it exists, the command is not needed.
	Creates expr.Template `json:"creates,omitempty"`
}

// Run is a script for sh, or an argv.
type Run struct {
	Script expr.Template   `json:"script,omitempty"`
	Argv   []expr.Template `json:"argv,omitempty"`
}

// Validate implements Spec.
func (c *Command) Validate(App) error {
	if c.Run.Script == "" && (len(c.Run.Argv) == 0 || c.Run.Argv[0] == "") {
		return errors.New("run is required: a string for sh, or a list of a program and its arguments")
	}
	for name := range c.Env {
		if id.VarName.Check(name) != nil {
			return fmt.Errorf("%q is not a valid name for an environment variable", name)
		}
	}
	return nil
}

// Bind implements Spec.
func (c *Command) Bind(h *Host) (Step, error) {
	step := commandStep{host: h}
	if c.Run.Script != "" {
		script, env, err := renderScript(c.Run.Script, h.Scope)
		if err != nil {
			return nil, err
		}
		step.argv, step.env = []string{"/bin/sh", "-e", "-c", script}, env
	}
	for _, t := range c.Run.Argv {
		arg, err := t.Render(h.Scope)
		if err != nil {
			return nil, err
		}
		step.argv = append(step.argv, arg)
	}
	for _, name := range text.Keys(c.Env) {
		value, err := c.Env[name].Render(h.Scope)
		if err != nil {
			return nil, err
		}
		step.env = append(step.env, name+"="+value)
	}
	var err error
	if c.Creates != "" {
		step.creates, err = h.path(c.Creates)
	}
	return step, err
}

type commandStep struct {
	host      *Host
	argv, env []string
	creates   string
}

func (s commandStep) Check(context.Context) (bool, error) {
	if s.creates == "" {
		return true, nil
	}
	_, err := os.Lstat(s.creates)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}

func (s commandStep) Apply(ctx context.Context) error {
	return s.host.run(ctx, stack.Process{
		Argv: s.argv, Dir: s.host.Scope.AppDir, Env: append(inherit("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ"), s.env...),
	})
}
