package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// Process is a program to run with exactly this environment.
type Process struct {
	Argv, Env []string
	Dir       string
	Stdin     io.Reader
	// Stdout, if set, takes standard output. Quiet drops all else that it prints.
	Stdout io.Writer
	Quiet  bool
	// StopsItsChildren keeps an interrupt from them, so that only the program gets it.
	StopsItsChildren bool
}

// Login is a user and password for a registry.
type Login struct{ Host, User, Password string }

// Node is what a stack needs of the node that it is on.
type Node struct {
	Run func(context.Context, Process) error
	// Note adds a line to the run's log and to its outcome.
	Note   func(string)
	Logins func(context.Context) ([]Login, error)
	// Archive is set if the run has images with it.
	Archive Archive
	// InRelease returns the digest of a file of the release or an imported one, or "". Export copies the whole release to a folder.
	InRelease func(name string) digest.Digest
	Export    func(dir string) error
	// Imported returns the content of the imported file that a name leads to. ExportImports adds them all to an Export.
	Imported      func(name string) (content []byte, is bool)
	ExportImports func(dir string) error

	Project string
	// Root mirrors the repository, and AppPath is the app's folder in it.
	Root, AppPath, WorkDir string
	// Shared is the node's name if other nodes use its engine.
	Shared string

	// Written has the files that the app's tasks write, by their whole paths, each with the digest of its approved content.
	Written map[string]digest.Digest
	// FreshData are the services that the approvers let start on empty storage.
	FreshData []string
	// UndoDir is the folder of the run's undo record, and is empty if the run keeps none.
	UndoDir string
	// StepsBack is set in a run that goes back to the revision before a failed one.
	StepsBack bool
	// HasRun is set in such a run and in a repair, which must not fail over what the revision has always lacked.
	HasRun bool
	// NoStepBack is set if the revision before this one could not run again, so that an undo alone must bring its containers back.
	NoStepBack bool

	// quick is set by connect.
	quick engineAPI
}

// NameOf returns the Compose project name that a stack has on the node.
func (n Node) NameOf(s plan.Stack) string { return n.own(s.Name) }

func (n Node) own(name string) string {
	if n.Shared == "" {
		return name
	}
	return name + "_" + strings.ReplaceAll(n.Shared, ".", "_")
}

// environment leaves out HOME, TZ and the like, which Compose would otherwise prefer to the app's own values.
func environment() []string {
	var env []string
	if dir := dockerConfig(); dir != "" {
		env = append(env, "DOCKER_CONFIG="+dir)
	}
	for _, name := range Inherited {
		if value, ok := os.LookupEnv(name); ok && name != "DOCKER_CONFIG" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// withHome says what ~ stands for. Docker must not look there for its settings and plugins, which it would run.
func withHome(env []string, home string) ([]string, error) {
	if dockerConfig() == "" {
		agent, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("find the agent's own Docker settings; set DOCKER_CONFIG for it: %w", err)
		}
		env = append(env, "DOCKER_CONFIG="+filepath.Join(agent.HomeDir, ".docker"))
	}
	return append(env, "HOME="+home), nil
}

// dockerConfig returns the folder of the node's own logins, contexts and plugins, or "" if its user has no home.
func dockerConfig() string {
	home, err := os.UserHomeDir()
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" || err != nil {
		return dir
	}
	return filepath.Join(home, ".docker")
}

// do runs a program whose output belongs in the run's log.
func (n Node) do(ctx context.Context, argv ...string) error {
	return n.Run(ctx, Process{Argv: argv, Env: environment()})
}

// ask returns what docker prints.
func (n Node) ask(ctx context.Context, args ...string) (string, error) {
	var out bytes.Buffer
	if err := n.Run(ctx, Process{Argv: append([]string{"docker"}, args...), Env: environment(), Stdout: &out}); err != nil {
		return out.String(), fmt.Errorf("docker %s: %w", args[0], err)
	}
	return out.String(), nil
}

// probe is ask for a question whose failure is an answer.
func (n Node) probe(ctx context.Context, argv ...string) (string, bool) {
	var out bytes.Buffer
	err := n.Run(ctx, Process{Argv: argv, Env: environment(), Stdout: &out, Quiet: true})
	return strings.TrimSpace(out.String()), err == nil
}

// FindCompose returns the plugin if docker has it, and otherwise the program of its own. It returns none that is older than version 2.
func FindCompose(probe func(argv ...string) (output string, ok bool)) (program []string, version string) {
	for _, program := range [][]string{{"docker", "compose"}, {"docker-compose"}} {
		if version, ok := probe(append(program, "version", "--short")...); ok && !isBefore(version, "2") {
			return program, version
		}
	}
	return nil, ""
}

// compose returns the node's Compose, with no files yet.
func (n Node) compose(ctx context.Context) (project, error) {
	program, version := FindCompose(func(argv ...string) (string, bool) { return n.probe(ctx, argv...) })
	if program == nil && ctx.Err() != nil {
		return project{}, context.Cause(ctx)
	}
	if program == nil {
		return project{}, errors.New("this node has no Docker Compose of version 2 or later")
	}
	return project{node: n, version: version, argv: append(program, "--ansi", "never")}, nil
}

// describe lists objects of the engine and inspects them. A docker inspect that fails still prints a list, with some or
// all of them left out. That is harmless only if one was removed meanwhile, so it asks again while the matches change.
func describe[T any](ctx context.Context, n Node, list []string, inspect ...string) (all []T, err error) {
	for asked := ""; ; {
		ids, listErr := n.ask(ctx, list...)
		if listErr != nil || ids == "" {
			return nil, listErr
		}
		if ids == asked {
			return nil, err
		}
		asked = ids
		var described string
		if described, err = n.ask(ctx, slices.Concat(inspect, strings.Fields(ids))...); err == nil {
			err = json.Unmarshal([]byte(described), &all)
			return all, err
		}
	}
}

// tell has docker do something, and drops the ID that it answers with.
func (n Node) tell(ctx context.Context, args ...string) error {
	_, err := n.ask(ctx, args...)
	return err
}

// filter returns the items to keep, in a new slice.
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
