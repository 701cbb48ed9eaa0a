package rig

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/child"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// Daemon is a program that a test can stop, kill, pause and start again.
type Daemon struct {
	t       testing.TB
	argv    []string
	env     []string
	logFile string
	// now is its clock, if it runs in process.
	now func() time.Time
	// ready returns once the program is of use.
	ready   func()
	process process
}

// process is one life of a daemon: a *child.Process, or a *goroutine.
type process interface {
	Exited() <-chan struct{}
	Err() error
	Stop(signal syscall.Signal, patience time.Duration)
}

// NewDaemon describes a program, which is killed when the test ends. If the test failed, its log is shown.
func NewDaemon(t testing.TB, name string, env []string, argv ...string) *Daemon {
	t.Helper()
	d := &Daemon{t: t, argv: argv, env: append(Env(), env...), logFile: filepath.Join(t.TempDir(), name+".log"), ready: func() {}, now: time.Now}
	t.Cleanup(func() {
		if d.process != nil {
			d.process.Stop(syscall.SIGKILL, testkit.Patience)
		}
		if log := d.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("%s raced or panicked:\n%s", name, log)
		} else if t.Failed() {
			t.Logf("the log of %s ends:\n%s", name, log[max(0, len(log)-4000):])
		}
	})
	return d
}

// Launch starts the program, and does not wait for it.
func (d *Daemon) Launch() {
	d.t.Helper()
	if run := inProcess[d.argv[0]]; run != nil {
		d.process = startGoroutine(d, run)
		return
	}
	cmd := exec.Command(executable(d.t, d.argv[0]), d.argv[1:]...) //nolint:noctx // ended by Kill
	cmd.Env = d.env
	var err error
	d.process, err = child.Start(cmd, d.logFile, syscall.SIGKILL)
	testkit.Must(d.t, err)
}

// Start starts the program, and waits until it is ready.
func (d *Daemon) Start() {
	d.t.Helper()
	d.Launch()
	d.ready()
}

// Await polls for a state, and fails at once if the program has ended. For one that is meant to end, use Wait.
func (d *Daemon) Await(what string, reached func() bool) {
	d.t.Helper()
	testkit.Eventually(d.t, what, func() bool {
		testkit.Must(d.t, d.process.Err())
		return reached()
	})
}

// AwaitLog waits until the program has logged the text.
func (d *Daemon) AwaitLog(text string) {
	d.t.Helper()
	d.Await("the log says "+text, func() bool { return strings.Contains(d.Log(), text) })
}

// Log returns all that the program has written, in all its lives.
func (d *Daemon) Log() string { return testkit.Read(d.logFile) }

// Stop sends SIGTERM, and returns how the program ended.
func (d *Daemon) Stop() string {
	d.process.Stop(syscall.SIGTERM, testkit.Patience)
	return d.Wait()
}

// Wait returns how the program ended.
func (d *Daemon) Wait() string {
	d.t.Helper()
	select {
	case <-d.process.Exited():
		return d.process.Err().Error()
	case <-time.After(testkit.Patience):
		d.t.Fatalf("gave up waiting until %s has ended", d.argv[0])
		return ""
	}
}

// Kill is kill -9.
func (d *Daemon) Kill() {
	if d.process != nil {
		d.child().Stop(syscall.SIGKILL, testkit.Patience)
	}
}

func (d *Daemon) child() *child.Process {
	d.t.Helper()
	p, ok := d.process.(*child.Process)
	if !ok {
		d.t.Fatalf("%s runs in process here: a test that kills or pauses it belongs in e2e", d.argv[0])
	}
	return p
}

// PID returns the id of the program's latest process.
func (d *Daemon) PID() int { return d.child().PID() }

// Pause freezes the program.
func (d *Daemon) Pause() { d.child().Signal(syscall.SIGSTOP) }

// Resume thaws it.
func (d *Daemon) Resume() { d.child().Signal(syscall.SIGCONT) }
