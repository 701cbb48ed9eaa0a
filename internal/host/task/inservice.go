package task

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	// signalTime bounds the delivery of a signal to a program in a container, and then the wait for its death.
	signalTime = 10 * time.Second
	killPoll   = 500 * time.Millisecond
)

// signalScript is for an agent that cannot reach a container's processes itself. It signals those whose environment has $2.
const signalScript = `for p in /proc/[0-9]*; do
	if tr '\0' '\n' <"$p/environ" | grep -qxF -- "$2"; then kill -s "$1" "${p#/proc/}"; fi
done`

// InService returns the Compose service in which the step runs its command, or "".
func (s *Step) InService() string {
	switch spec := s.spec.(type) {
	case *Command:
		return spec.Service
	case *Wait:
		if spec.Command != nil {
			return spec.Command.Service
		}
	}
	return ""
}

// RefuseUnknownServices refuses a step whose service is not in the stack, which is nil if the app has none.
func RefuseUnknownServices(steps []*Step, s *plan.Stack) error {
	for _, step := range steps {
		name := step.InService()
		switch {
		case name == "" || !step.Runs() || step.doubtful || !isServiceName(name): // an expression is left to the node
		case s == nil:
			return step.at.Errorf("task %s is to run in the service %s, and the app has no Compose stack", step.Key, name).
				WithHint("An app with tasks has a stack only if one of them is compose: {}. A job uses the stack that is deployed.")
		case s.IsOneShot(name):
			return step.at.Errorf("task %s cannot run in %s, which is a one-shot service and does not keep running", step.Key, name)
		case !slices.Contains(s.Lasting(), name):
			return step.at.Errorf("task %s is to run in the service %s, which the stack does not run%s", step.Key, name, text.Suggest(name, s.Lasting()))
		}
	}
	return nil
}

// inService is a program that runs in a container.
type inService struct {
	stack.Exec
	// user is the container's, and mark is in the environment of all that the program starts.
	user, mark string
}

// containerOf returns a running container of a service. The caller closes it.
func (h *Host) containerOf(ctx context.Context, service string) (stack.Container, error) {
	// docker must outlive the program, so it does not share its mark.
	outside := *h
	outside.Mark += "/docker"
	return outside.StackNode().OpenContainer(ctx, service)
}

// runInService is run for a program in a container: it is interrupted when ctx ends, and killed when h.Kill closes.
func (h *Host) runInService(ctx context.Context, service string, p stack.Process) error {
	container, err := h.containerOf(ctx, service)
	if err != nil {
		return err
	}
	defer container.Close()
	in := inService{user: h.step.become, mark: h.Mark}
	p.Env = append(p.Env, markVariable+"="+in.mark)
	if in.Exec, err = container.NewExec(ctx, p, in.user); err != nil {
		return err
	}
	attached, detach := context.WithCancel(context.WithoutCancel(ctx))
	var result error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		result = in.Run(attached, unfailing{h.Output})
	}()
	defer func() {
		detach()
		<-ended
	}()
	select {
	case <-ended:
		return result
	case <-ctx.Done():
	}
	if !in.end(attached, ended, h.Kill) {
		return fmt.Errorf("%w; it could not be killed, and may still run in service %s", context.Cause(ctx), service)
	}
	return context.Cause(ctx)
}

// end reports whether the program has ended.
func (in inService) end(ctx context.Context, ended, kill <-chan struct{}) bool {
	in.signal(ctx, interruptSignal)
	select {
	case <-ended:
	case <-kill:
	}
	// Also after its end, for what it has put in the background. And again, since it may only just be starting.
	for deadline := time.Now().Add(signalTime); time.Now().Before(deadline); {
		in.signal(ctx, killSignal)
		select {
		case <-ended:
			return true
		case <-time.After(killPoll):
		}
	}
	return false
}

// signalName is as kill -s takes it.
type signalName string

const (
	interruptSignal signalName = "INT"
	killSignal      signalName = "KILL"
)

func (in inService) signal(ctx context.Context, sig signalName) {
	ctx, cancel := context.WithTimeout(ctx, signalTime)
	defer cancel()
	if sig == killSignal {
		defer func() { _ = KillMarked(ctx, in.mark) }() // whether the program has ended shows if that was enough
	}
	if signalContained(in.Pid(ctx), in.ID, sig) {
		return
	}
	argv := []string{"/bin/sh", "-c", signalScript, "sh", string(sig), markVariable + "=" + in.mark}
	if script, err := in.NewExec(ctx, stack.Process{Argv: argv}, in.user); err == nil {
		_ = script.Run(ctx, io.Discard)
	}
}
