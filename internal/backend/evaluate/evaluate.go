// Package evaluate loads apps and evaluates their expressions for the server. What that costs is up to whoever can
// commit, so it is done in a child process, which has no credentials and gets files only by asking for them.
package evaluate

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/worker"
)

const (
	program worker.Program = "countersign-app"

	// The processor time of a session. It grows with the nodes, since the app is expanded for each.
	baseTime    = time.Minute
	timePerNode = 30 * time.Millisecond

	// maxInLine is how many children one line can have at work. The rest of its calls wait.
	maxInLine = 2
	// A child is kept for later calls, since starting one costs more than most apps do.
	maxIdle  = 4
	idleTime = time.Minute
)

func init() {
	program.Serve(
		loadApp.Handle(load), forecastChange.Handle(forecast),
		listAudiences.Handle(audiences), listDownloads.Handle(downloads),
	)
}

// Evaluator has the child processes.
type Evaluator struct {
	memory   int64
	scratch  string
	baseTime time.Duration
	refusals refusals

	mu    sync.Mutex
	idle  []*idleChild
	lines map[Line]*line
}

// New returns an Evaluator whose children may each use this many bytes. Zero means the default.
// Only Load needs the folder scratch, in which it writes files for a while.
func New(memory int64, scratch string) *Evaluator {
	sweepScratch(scratch)
	return &Evaluator{
		memory: cmp.Or(memory, worker.DefaultMemory), scratch: scratch, baseTime: baseTime,
		refusals: refusals{byLine: map[Line]refused{}}, lines: map[Line]*line{},
	}
}

// Line says whose calls wait for each other. No project waits for another, and nothing that is approved waits for what is not.
type Line struct {
	Org, Project string
	Approved     bool
	// Plan keeps the apps of pull requests, which anyone may have written, from delaying a proposal.
	Plan bool
	// Nested is for a call that is made while another waits for it.
	Nested bool
}

type line struct {
	places chan struct{}
	calls  int
}

// Session is all the work for one request, under one budget. It takes one call at a time.
type Session struct {
	evaluator *Evaluator
	line      Line
	spent     time.Duration
}

// Begin returns a session, which keeps nothing between its calls.
func (e *Evaluator) Begin(l Line) *Session { return &Session{evaluator: e, line: l} }

func call[In, Out any](
	ctx context.Context, s *Session, method worker.Method[In, Out], about subject, in In, handlers ...worker.Handler,
) (out Out, err error) {
	e := s.evaluator
	leave, err := e.enter(ctx, s.line)
	if err != nil {
		return out, err
	}
	defer leave()
	if err := e.refusals.repeat(s.line, about); err != nil {
		return out, err
	}
	allowed := e.baseTime + time.Duration(about.nodes)*timePerNode
	budget := worker.Budget{Memory: e.memory, Time: max(allowed-s.spent, time.Nanosecond)}
	try := func(child *worker.Process) {
		defer e.release(child)
		out, err = method.Call(ctx, child, budget, in, handlers...)
		s.spent += child.Spent()
	}
	kept := e.takeIdle()
	if kept != nil {
		try(kept)
	}
	if kept == nil || errors.Is(err, worker.ErrGone) {
		child, startErr := program.Start([]string{"HOME=" + os.Getenv("HOME")})
		if startErr != nil {
			return out, startErr
		}
		try(child)
	}
	over, isOver := errors.AsType[*worker.Exceeded](err)
	if !isOver {
		return out, err
	}
	why := refusal(over, about.path, worker.Budget{Memory: e.memory, Time: allowed})
	// The machine may have more to spare the next time.
	if over.Resource != worker.MachineMemory {
		e.refusals.note(s.line, about, why)
	}
	return out, why
}

// enter waits for a place in the line.
func (e *Evaluator) enter(ctx context.Context, key Line) (leave func(), err error) {
	e.mu.Lock()
	l := e.lines[key]
	if l == nil {
		l = &line{places: make(chan struct{}, maxInLine)}
		e.lines[key] = l
	}
	l.calls++
	e.mu.Unlock()

	forget := func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if l.calls--; l.calls == 0 {
			delete(e.lines, key)
		}
	}
	select {
	case l.places <- struct{}{}:
		return func() { <-l.places; forget() }, nil
	case <-ctx.Done():
		forget()
		return nil, ctx.Err()
	}
}

type idleChild struct {
	*worker.Process
	expiry *time.Timer
}

// takeIdle returns the child that was used last, so that the others expire. It returns nil if there is none.
func (e *Evaluator) takeIdle() *worker.Process {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.idle) == 0 {
		return nil
	}
	last := e.idle[len(e.idle)-1]
	e.idle = e.idle[:len(e.idle)-1]
	last.expiry.Stop()
	return last.Process
}

// release keeps a child for the next call, or ends it.
func (e *Evaluator) release(child *worker.Process) {
	if !child.Reusable() || !e.keep(child) {
		child.Close()
	}
}

func (e *Evaluator) keep(child *worker.Process) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.idle) == maxIdle {
		return false
	}
	kept := &idleChild{Process: child}
	kept.expiry = time.AfterFunc(idleTime, func() { e.expire(kept) })
	e.idle = append(e.idle, kept)
	return true
}

func (e *Evaluator) expire(child *idleChild) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.Index(e.idle, child); i >= 0 {
		e.idle = slices.Delete(e.idle, i, i+1)
		child.Close()
	}
}
