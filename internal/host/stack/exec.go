package stack

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
)

// ErrNotRunning means that a service has no container in which a program could run.
var ErrNotRunning = errors.New("is not running on this node")

// ExitError is the failure of a program in a container.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprint("exit status ", int(e)) }

// ExitCode is as for a program of the host.
func (e ExitError) ExitCode() int { return int(e) }

// Container is a running container of one of the project's services. Programs are run in it through the engine's API, since
// docker exec would need their secrets among its arguments, or their whole environment for its own.
type Container struct {
	ID   string
	node Node
	api  engineAPI
}

// OpenContainer finds the service's first container that runs. It goes by the labels, so it serves a job too, whose plan has no stack.
// The caller closes it.
func (n Node) OpenContainer(ctx context.Context, service string) (Container, error) {
	all, err := n.inspect(ctx, "label="+ownerLabel+"="+n.Project)
	if err != nil {
		return Container{}, err
	}
	own := filter(ofService(all, service), func(c container) bool {
		return c.Config.Labels[oneOffLabel] != "True" && !c.isSpare() && strings.HasSuffix(c.Config.Labels[projectLabel], n.own(""))
	})
	at := slices.IndexFunc(own, func(c container) bool { return c.State.Status == "running" })
	switch {
	case len(own) == 0:
		return Container{}, fmt.Errorf("service %s %w: it has no container", service, ErrNotRunning)
	case at < 0:
		return Container{}, fmt.Errorf("service %s %w: its container is %s", service, ErrNotRunning, own[0].State.Status)
	}
	return Container{ID: own[at].ID, node: n, api: n.openAPI(context.WithoutCancel(ctx))}, nil
}

// Close ends the connection to the engine.
func (c Container) Close() { c.api.close() }

// Exec is a program for a container. Its Env is added to the container's own.
type Exec struct {
	Container
	id    string
	stdin io.Reader
}

// NewExec readies a program. With no user it runs as the container's own, and with no Dir in the container's folder.
func (c Container) NewExec(ctx context.Context, p Process, user string) (Exec, error) {
	answer, err := c.api.call(ctx, http.MethodPost, "/containers/"+c.ID+"/exec", map[string]any{
		"Cmd": p.Argv, "Env": p.Env, "WorkingDir": p.Dir, "User": user,
		"AttachStdin": p.Stdin != nil, "AttachStdout": true, "AttachStderr": true,
	})
	if err != nil {
		return Exec{}, err
	}
	defer answer.Close()
	var made struct{ ID string }
	err = json.NewDecoder(answer).Decode(&made)
	return Exec{Container: c, id: made.ID, stdin: p.Stdin}, err
}

type execState struct {
	Running  bool
	Pid      int
	ExitCode *int
}

func (e Exec) state(ctx context.Context) (state execState, err error) {
	err = e.api.get(ctx, "/exec/"+e.id+"/json", &state)
	return state, err
}

// Pid returns the id that the program has on the engine's host, or 0 if it has not started.
func (e Exec) Pid(ctx context.Context) int {
	state, _ := e.state(ctx)
	return state.Pid
}

// Run starts the program, and waits for its end. If ctx ends first, the program goes on: the engine has no call that stops it.
func (e Exec) Run(ctx context.Context, output io.Writer) error {
	if err := e.attach(ctx, output); err != nil {
		return fmt.Errorf("run it in the container: %w", err)
	}
	for {
		state, err := e.state(ctx)
		switch {
		case err != nil:
			return fmt.Errorf("cannot tell how it ended: %w", err)
		case state.Running || state.ExitCode == nil:
		case *state.ExitCode == 0:
			return nil
		default:
			return ExitError(*state.ExitCode)
		}
		if !wake.Wait(ctx, nil, 50*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}

// attach has a connection of its own, since the program learns that its input has ended when one half of that is closed.
func (e Exec) attach(ctx context.Context, output io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://docker/exec/"+e.id+"/start", strings.NewReader("{}"))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Connection": {"Upgrade"}, "Upgrade": {"tcp"}}
	stdin, toEngine, err := os.Pipe()
	if err != nil {
		return err
	}
	defer toEngine.Close()
	fromEngine, stdout := io.Pipe()
	open, hangUp := context.WithCancel(ctx)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		defer stdin.Close()
		p := Process{Argv: []string{"docker", "system", "dial-stdio"}, Env: environment(), Stdin: stdin, Stdout: stdout, Quiet: true}
		if err := e.node.Run(open, p); err != nil {
			stdout.CloseWithError(errors.New("docker lost its connection to the engine: " + err.Error()))
		}
		_ = stdout.Close()
	}()
	defer func() {
		hangUp()
		_ = fromEngine.Close()
		<-closed
	}()

	if err := request.Write(toEngine); err != nil {
		return err
	}
	stream := bufio.NewReader(fromEngine)
	response, err := http.ReadResponse(stream, request) //nolint:bodyclose // the connection is closed instead
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusSwitchingProtocols {
		var refusal struct{ Message string }
		_ = json.NewDecoder(response.Body).Decode(&refusal)
		return fmt.Errorf("the engine answers %s: %s", response.Status, refusal.Message)
	}
	go func() {
		defer toEngine.Close()
		if e.stdin != nil {
			_, _ = io.Copy(toEngine, e.stdin) // the program need not read it all
		}
	}()
	return copyFrames(output, stream)
}

// copyFrames joins the two streams of a program, which the engine sends in pieces. The last half of a piece's header is its size.
func copyFrames(to io.Writer, from io.Reader) error {
	for header := make([]byte, 8); ; {
		if _, err := io.ReadFull(from, header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := io.CopyN(to, from, int64(binary.BigEndian.Uint32(header[4:]))); err != nil {
			return err
		}
	}
}
