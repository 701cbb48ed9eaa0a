// Package panics keeps a bug that one call or one project meets from ending the whole server.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// ErrCaught stands for a panic. It says nothing of the cause, since an error may reach people who must not see that.
var ErrCaught = errors.New("a bug interrupted the work; the server's log has its stack")

// site is the innermost calls that led to a panic.
type site [8]uintptr

// logged has a *rate.Sometimes for each site, since a loop meets the same bug at every pass.
var logged sync.Map

// Catch runs work. If that panics, it logs the stack to slog.Default, once a minute for each place, and returns ErrCaught.
// It covers no goroutine that work starts, and work must release its locks by defer.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			report(cause)
			err = ErrCaught
		}
	}()
	return work()
}

// CatchValue is Catch for work that has a result.
func CatchValue[T any](work func() (T, error)) (result T, err error) {
	err = Catch(func() (err error) {
		result, err = work()
		return err
	})
	return result, err
}

func report(cause any) {
	var at site
	runtime.Callers(3, at[:])
	known, _ := logged.LoadOrStore(at, &rate.Sometimes{Interval: time.Minute})
	if sometimes, ok := known.(*rate.Sometimes); ok {
		sometimes.Do(func() {
			slog.Error("recovered from a panic", "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
		})
	}
}
