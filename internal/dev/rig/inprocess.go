package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// As a command's first word, each of these runs the program in process if the package has it so, and else its binary.
const (
	Deployctl = "deployctl"
	Deployd   = "deployd"
	NodeAgent = "node-agent"
)

// Program is a main function that shares nothing with its other calls. It returns the exit code.
type Program func(context.Context, program.Process) int

// Programs has them by name.
type Programs map[string]Program

// inProcess is set once, before any test runs.
var inProcess Programs

// firstPanic is a line of any log. A panic goes to slog.Default, which may belong to a test that has ended.
var firstPanic atomic.Pointer[string]

// InProcess is Main for a package whose tests run some programs in their own process.
// If deployd is among them, no binary is built.
func InProcess(m *testing.M, programs Programs) {
	inProcess = programs
	Main(m)
	if line := firstPanic.Load(); line != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", *line)
		os.Exit(1)
	}
}

// newProcess lacks only its streams. As in a real environment, a later entry overrides an earlier one.
func newProcess(t testing.TB, now func() time.Time, env, args []string) program.Process {
	t.Helper()
	getenv := func(name string) string {
		for _, entry := range slices.Backward(env) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
	zone, err := time.LoadLocation(getenv("TZ"))
	testkit.Must(t, err)
	return program.Process{
		// A test that names no config finds none, and never the user's own.
		Args: args, Getenv: getenv, ConfigDir: "/proc/self/no-config",
		Now: func() time.Time { return now().In(zone) },
	}
}

// goroutine is a daemon that runs in process.
type goroutine struct {
	daemon *Daemon
	cancel context.CancelFunc
	exited chan struct{}
	code   int
}

func startGoroutine(d *Daemon, run Program) *goroutine {
	d.t.Helper()
	log, err := os.OpenFile(d.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testkit.Must(d.t, err)
	proc := newProcess(d.t, d.now, d.env, d.argv[1:])
	proc.Stdin, proc.Stdout, proc.Stderr = strings.NewReader(""), log, panicWatch{log}
	ctx, cancel := context.WithCancel(context.Background())
	g := &goroutine{daemon: d, cancel: cancel, exited: make(chan struct{})}
	go func() {
		defer close(g.exited)
		defer log.Close()
		defer cancel()
		g.code = run(ctx, proc)
	}()
	return g
}

func (g *goroutine) Exited() <-chan struct{} { return g.exited }

// Err is worded as a child process's.
func (g *goroutine) Err() error {
	select {
	case <-g.exited:
	default:
		return nil
	}
	lines := strings.Split(strings.TrimSpace(g.daemon.Log()), "\n")
	last := strings.Join(lines[max(0, len(lines)-2):], " ")
	return fmt.Errorf("%s ended with exit status %d; its log ends: %s", g.daemon.argv[0], g.code, last)
}

// Stop takes any signal for SIGTERM.
func (g *goroutine) Stop(_ syscall.Signal, patience time.Duration) {
	g.cancel()
	select {
	case <-g.exited:
	case <-time.After(patience):
		g.daemon.t.Errorf("gave up waiting until %s has ended", g.daemon.argv[0])
	}
}

// panicWatch notes firstPanic, even once its file is closed.
type panicWatch struct{ log *os.File }

func (w panicWatch) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("recovered from a panic")) {
		firstPanic.CompareAndSwap(nil, new(string(line)))
	}
	return w.log.Write(line)
}
