package task

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/stack"
)

// gracePeriod is how long a program that has timed out has to end, before it is killed.
const gracePeriod = 5 * time.Second

// Access has the parameters of every kind that runs the app's own code: what that code can reach.
type Access struct {
	Sandbox      bool              `json:"sandbox,omitempty" doc:"Runs it under bubblewrap, with only its work folder writable."`
	Network      bool              `json:"network,omitempty" doc:"Lets it use the node's network from the sandbox."`
	IDTokenFiles map[string]string `json:"id_token_files,omitempty" doc:"Environment variables, each with an audience. Each is set to a file that contains an OIDC token for that audience."`
}

func (a Access) access() Access { return a }

func (a Access) validate(v *Validator) {
	v.refuse("sandbox", a.Network && !a.Sandbox, "network goes with sandbox: true; outside the sandbox there always is one")
	v.env(a.IDTokenFiles)
	for _, name := range text.Keys(a.IDTokenFiles) {
		audience := a.IDTokenFiles[name]
		v.refuse("id_token_files", audience == "" || len(audience) > maxAudience || text.Line(audience) != audience,
			"the audience of %s must be one line of 1 to %d bytes", name, maxAudience)
	}
}

// words are for a summary, so that approvers see what the code can reach.
func (a Access) words() string {
	var parts []string
	if a.Sandbox {
		parts = append(parts, map[bool]string{false: "sandbox", true: "sandbox with network"}[a.Network])
	}
	if audiences := a.audiences(); audiences != nil {
		parts = append(parts, "ID token for "+strings.Join(audiences, ", "))
	}
	if parts == nil {
		return ""
	}
	return " [" + strings.Join(parts, "; ") + "]"
}

// program is code of the app's own, as against a tool of the system.
type program struct {
	// Its Env is added to the host's, and so is env.
	stack.Process
	env map[string]string
	Access
	// service is the Compose service in which it runs, if it does not run on the host.
	service string
	// timeout is none if it is zero.
	timeout time.Duration
	// These are what a sandbox shows, besides the system's programs.
	readable, writable []string
}

// runProgram is the one way in which the app's code is run.
func (h *Host) runProgram(ctx context.Context, p program) error {
	env := h.environmentOf(p)
	if p.service != "" {
		p.Env = slices.Concat(env, p.Env)
		return h.within(ctx, p.timeout, func(ctx context.Context, h *Host) error { return h.runInService(ctx, p.service, p.Process) })
	}
	tokenEnv, discard, err := h.provideIDTokens(ctx, p.IDTokenFiles)
	if err != nil {
		return err
	}
	defer discard()
	p.Env = slices.Concat(env, p.Env, tokenEnv)

	var sandbox []string
	if p.Sandbox {
		if tokenEnv != nil {
			p.readable = append(p.readable, h.tokenDir())
		}
		if sandbox, err = h.sandboxOptions(p); err != nil {
			return err
		}
	} else {
		p.Argv[0] = h.lookPath(p.Argv[0], p.env["PATH"])
	}
	return h.within(ctx, p.timeout, func(ctx context.Context, h *Host) error { return h.runIn(ctx, sandbox, p.Process) })
}

// environmentOf gives a program in a container nothing of the agent's own, such as its PATH.
func (h *Host) environmentOf(p program) (env []string) {
	switch {
	case p.Sandbox:
		env = append(h.environment(), sandboxEnvironment...)
	case p.service == "":
		env = h.environment()
	case h.Env != nil:
		env = h.Env()
	}
	for _, name := range text.Keys(p.env) {
		env = append(env, name+"="+p.env[name])
	}
	return env
}

// within interrupts a program once its time is up, and kills it a little later. A timeout of zero is none.
func (h *Host) within(ctx context.Context, timeout time.Duration, run func(context.Context, *Host) error) error {
	if timeout == 0 {
		return run(ctx, h)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("timed out after "+text.Duration(timeout)))
	defer cancel()
	killing, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	go func() {
		wake.Wait(killing, h.Kill, timeout+gracePeriod)
		kill()
	}()
	limited := *h
	limited.Kill = killing.Done()
	return run(ctx, &limited)
}

// lookPath finds a program in a task's own PATH, where exec would look in the agent's.
func (h *Host) lookPath(name, path string) string {
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(h.path(dir), name)); err == nil && !strings.Contains(name, "/") {
			return found
		}
	}
	return name
}
