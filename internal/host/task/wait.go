package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	defaultWaitTimeout  = 5 * time.Minute
	waitPoll            = 200 * time.Millisecond
	commandProbeTimeout = 10 * time.Second
	probeTimeout        = 5 * time.Second
)

// Wait pauses the run until something is ready.
type Wait struct {
	TCP     string        `json:"tcp,omitempty" doc:"HOST:PORT, or a port of this node, that must take a connection."`
	HTTP    string        `json:"http,omitempty" doc:"An address that must answer with a status below 400."`
	Path    string        `json:"path,omitempty" doc:"A path that must exist."`
	Service string        `json:"service,omitempty" doc:"A systemd unit that must be active."`
	Command *Question     `json:"command,omitempty" doc:"A command that changes nothing, and must succeed. With service and run, it runs in that Compose service."`
	Timeout plan.Duration `json:"timeout,omitempty" doc:"How long to wait. The default is 5m, and 1m under health."`
	Access
}

// Question is the command of a wait. It is written as a Run, or as a QuestionInService.
type Question struct {
	Run
	Service string `json:",omitempty"`
}

// QuestionInService is how a Question names its service.
type QuestionInService struct {
	Service string `json:"service" required:"true" doc:"A Compose service of the app, in whose container it runs."`
	Run     Run    `json:"run" required:"true" doc:"A string for sh -e, or a list of a program and its arguments."`
}

func (w *Wait) address() string {
	if !strings.Contains(w.TCP, ":") {
		return "localhost:" + w.TCP
	}
	return w.TCP
}

// Validate implements Spec.
func (w *Wait) Validate(v *Validator) {
	_, port, _ := net.SplitHostPort(w.address())
	number, _ := strconv.Atoi(port)
	v.refuse("", w.Service != "" && w.Command != nil, "service is a systemd unit here: for a command in a Compose service, write command: {service: NAME, run: ...}")
	v.refuse("", count(w.TCP != "", w.HTTP != "", w.Path != "", w.Service != "", w.Command != nil) != 1, "give exactly one of http, tcp, command, path and service")
	v.refuse("tcp", w.TCP != "" && (number < 1 || number > 65535), "%q is not a port, or HOST:PORT", w.TCP)
	v.refuse("", w.Command == nil && (w.Sandbox || w.IDTokenFiles != nil), "sandbox and id_token_files go only with command")
	w.validate(v)
	switch {
	case w.HTTP != "":
		v.address("http", w.HTTP)
	case w.Path != "":
		v.path("path", w.Path)
	case w.Service != "":
		v.unit("service", w.Service)
	case w.Command != nil:
		v.run("command", w.Command.Run)
		if v.task.Params.Get("command").Get("service") != nil {
			v.inService("command", w.Command.Service, w.Access)
		}
	}
}

// Summary implements Spec.
func (w *Wait) Summary() string {
	if w.Command != nil {
		return "for " + (&Command{Run: w.Command.Run, Service: w.Command.Service}).Summary()
	}
	return "for " + cmp.Or(w.HTTP, w.Path, w.Service, w.address())
}

func (w *Wait) needs(facts.Facts) Trait {
	if w.Service != "" {
		return needsSystemd
	}
	if w.Command != nil && w.Command.Service != "" {
		return needsDocker
	}
	return 0
}

// probe says why the thing is not ready.
func (w *Wait) probe(ctx context.Context, h *Host) error {
	if w.Command != nil {
		return w.ask(ctx, h)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch {
	case w.Path != "" && h.account != nil:
		_, err := os.Stat(h.path(w.Path)) // only this thread has the account's rights
		return err
	case w.Path != "":
		return statInTime(ctx, h.path(w.Path))
	case w.Service != "":
		u, err := h.unit(ctx, w.Service)
		if err == nil && !u.active() {
			err = badAnswer(w.Service + " is " + u["ActiveState"])
		}
		return err
	case w.TCP != "":
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", w.address())
		if err == nil {
			_ = conn.Close()
		}
		return h.withoutAddress(w.TCP, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, w.HTTP, nil)
	if err != nil {
		return err
	}
	// A bare transport uses no proxy and follows no redirect: the answer is this server's own.
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(withLogin(req))
	if err != nil {
		return h.withoutAddress(w.HTTP, err)
	}
	if _ = res.Body.Close(); res.StatusCode >= http.StatusBadRequest {
		return badAnswer("the answer is " + res.Status)
	}
	return nil
}

// badAnswer is the failure of a probe that did get an answer.
type badAnswer string

func (a badAnswer) Error() string { return string(a) }

// stats lets the probes of a path on a dead mount share one call, which occupies a thread for as long as it hangs.
var stats singleflight.Group

func statInTime(ctx context.Context, path string) error {
	select {
	case result := <-stats.DoChan(path, func() (any, error) { return os.Stat(path) }):
		return result.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// ask keeps the command's output, which would come with every try, for the error.
func (w *Wait) ask(ctx context.Context, h *Host) error {
	if h.CodeEdited {
		return errors.New("its command is not run while the app's files are edited")
	}
	if h.runsNoCode() {
		return errors.New("a dry-run agent runs no command")
	}
	quiet, said := *h, new(tail)
	quiet.Output = said
	command := Command{Service: w.Command.Service, Timeout: plan.Duration(commandProbeTimeout), Access: w.Access}
	err := command.try(ctx, &quiet, w.Command.Run, "")
	if last := strings.TrimSpace(h.Mask.Hide(string(*said))); err != nil && last != "" {
		return commandFailure{cause: err, lastLine: last[strings.LastIndexByte(last, '\n')+1:]}
	}
	return err
}

// commandFailure does not unwrap to its exit error, since the run's own output has nothing to add.
type commandFailure struct {
	cause    error
	lastLine string
}

func (f commandFailure) Error() string { return f.cause.Error() + ": " + f.lastLine }

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-(64<<10)):]
	return len(p), nil
}

func withLogin(req *http.Request) *http.Request {
	if password, has := req.URL.User.Password(); has {
		req.SetBasicAuth(req.URL.User.Username(), password)
	}
	return req
}

// Check implements Spec.
func (w *Wait) Check(ctx context.Context, h *Host) (string, error) {
	if w.probe(ctx, h) != nil {
		return "wait", context.Cause(ctx)
	}
	return "", nil
}

// Apply implements Spec.
func (w *Wait) Apply(ctx context.Context, h *Host) error {
	limit := w.Timeout.Or(defaultWaitTimeout)
	for deadline := time.Now().Add(limit); ; {
		err := w.probe(ctx, h)
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return untouched{fmt.Errorf("not ready after %s: %w", text.Duration(limit), err)}
		}
		if err := h.pause(ctx, waitPoll); err != nil {
			return err
		}
	}
}

// pause waits, unless the step is interrupted or the agent stops first.
func (h *Host) pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-h.Stopping:
		return ErrStopping
	case <-time.After(d):
		return nil
	}
}
