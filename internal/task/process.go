package task

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/stack"
)

const (
	markVariable = "COUNTERSIGN_TASK"
	// lingerTime is how long output is awaited from a process that a command left in the background.
	lingerTime = 250 * time.Millisecond
)

// inherit picks variables from the agent's environment. The rest of it may hold the agent's own secrets.
func inherit(names ...string) []string {
	var env []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// run runs p in its own process group. When ctx ends the group is interrupted,
// and when h.Kill closes it is killed.
func (h *Host) run(ctx context.Context, p stack.Process) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd := exec.Command(p.Argv[0], p.Argv[1:]...) //nolint:noctx // the group is signalled by waitGroup
	cmd.Dir, cmd.Env = cmp.Or(p.Dir, "/"), slices.Concat(p.Env, []string{markVariable + "=" + h.Mark})
	cmd.Stdout, cmd.Stderr = writer, writer
	if p.Stdout != nil {
		cmd.Stdout = p.Stdout
	}

	// The pipe is drained for as long as anything holds it, or a daemon that
	// the command started would die of SIGPIPE.
	output := &detachable{w: h.Output}
	if p.Quiet {
		output.detach()
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer reader.Close()
		_, _ = io.Copy(output, reader)
	}()
	err = runGroup(ctx, h.Kill, cmd)
	_ = writer.Close()
	select {
	case <-drained:
	case <-time.After(lingerTime):
		output.detach()
	}
	return err
}

// detachable passes writes on until it is detached, and drops them after.
type detachable struct {
	mu sync.Mutex
	w  io.Writer
}

func (d *detachable) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, _ = d.w.Write(p) // a full disk must not fail the process
	return len(p), nil
}

func (d *detachable) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.w = io.Discard
}
