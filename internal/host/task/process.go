package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/host/stack"
)

const markVariable = "COUNTERSIGN_TASK"

// inherit picks variables from the agent's environment. The rest of it may contain the agent's own secrets.
func inherit(names ...string) []string {
	var env []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// environment is what a task's own programs start with.
func (h *Host) environment() []string {
	env := inherit("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ")
	if h.Env != nil {
		env = append(env, h.Env()...)
	}
	if a := h.account; a != nil {
		env = append(env, "HOME="+a.home, "USER="+a.name, "LOGNAME="+a.name)
	}
	return env
}

// systemEnvironment is for the system's own tools, whose output we read.
func systemEnvironment() []string {
	return append(inherit("PATH", "HOME", "http_proxy", "https_proxy", "no_proxy"), "LC_ALL=C", "DEBIAN_FRONTEND=noninteractive")
}

// do runs a tool of the system, whose output belongs in the run's log.
func (h *Host) do(ctx context.Context, argv ...string) error {
	if err := h.run(ctx, stack.Process{Argv: argv, Env: systemEnvironment()}); err != nil {
		return fmt.Errorf("%s: %w", argv[0], err)
	}
	return nil
}

// ask returns what a tool of the system prints, and its exit code.
func (h *Host) ask(ctx context.Context, argv ...string) (out string, code int, err error) {
	var stdout strings.Builder
	code, err = exitCode(h.run(ctx, stack.Process{Argv: argv, Env: systemEnvironment(), Stdout: &stdout, Quiet: true}))
	return strings.TrimSpace(stdout.String()), code, err
}

// exitCode tells a program that ran and said no from one that could not run, or was killed.
func exitCode(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	if exit, ok := errors.AsType[stack.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// Capture returns what a program of the node prints on standard output, up to a limit. All else that it prints is dropped.
func (h *Host) Capture(ctx context.Context, argv []string, limit int) ([]byte, error) {
	out := &bounded{room: limit}
	err := h.run(ctx, stack.Process{Argv: argv, Env: h.environment(), Stdout: out, Quiet: true})
	if out.err != nil {
		return out.data, out.err // which is why the program failed, if it did
	}
	return out.data, err
}

type bounded struct {
	data []byte
	room int
	err  error
}

func (b *bounded) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.room {
		b.err = fmt.Errorf("it prints more than %d bytes", b.room)
		return 0, b.err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// run runs p in its own process group. When ctx ends the group is interrupted,
// and when h.Kill closes it is killed.
func (h *Host) run(ctx context.Context, p stack.Process) error { return h.runIn(ctx, nil, p) }

// runIn is run, in a sandbox if it is given the options of one.
func (h *Host) runIn(ctx context.Context, sandbox []string, p stack.Process) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return h.asAgent(func() error {
		if sandbox == nil {
			cmd := exec.Command(p.Argv[0], p.Argv[1:]...) //nolint:noctx // the group is signalled by runGroup
			cmd.Dir, cmd.Env = cmp.Or(p.Dir, "/"), p.Env
			return h.supervise(ctx, group{Cmd: cmd}, p)
		}
		cmd, done, err := inSandbox(sandbox, p.Argv)
		if err != nil {
			return err
		}
		defer done()
		return h.supervise(ctx, group{Cmd: cmd, sandboxed: true}, p)
	})
}

// group is a command that leads a process group.
type group struct {
	*exec.Cmd
	// sandboxed is set if the leader is bubblewrap.
	sandboxed        bool
	stopsItsChildren bool
	endsWithLeader   bool
}

func (h *Host) supervise(ctx context.Context, cmd group, p stack.Process) (err error) {
	cmd.stopsItsChildren, cmd.endsWithLeader = p.StopsItsChildren, h.LeavesNoProcess
	cmd.Env = slices.Concat(cmd.Env, []string{markVariable + "=" + h.Mark})

	finish := func(r *relay) {
		if relayErr := r.finish(); err == nil {
			err = relayErr
		}
	}
	log := h.Output
	if p.Quiet {
		log = io.Discard
	}
	logged, err := newRelay(unfailing{log}, h.account)
	if err != nil {
		return err
	}
	defer finish(logged)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.Stdin, logged.writer, logged.writer, lingerTime

	if file, isFile := p.Stdout.(*os.File); isFile {
		cmd.Stdout = file
	} else if p.Stdout != nil {
		var captured *relay
		if captured, err = newRelay(p.Stdout, h.account); err != nil {
			return err
		}
		defer finish(captured)
		cmd.Stdout = captured.writer
	}
	if err := runGroup(ctx, h.Kill, cmd, h.account); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil // it succeeded, and left a process that has its input open
}
