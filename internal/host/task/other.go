//go:build !linux

package task

import (
	"context"
	"errors"
	"os"
	"time"
)

// Other systems run only deployctl, which validates tasks and never runs them.
var errNotLinux = errors.New("tasks run only on Linux")

func runGroup(context.Context, <-chan struct{}, group, *account) error { return errNotLinux }

func signalContained(int, string, signalName) bool { return false }

func waitingIn(*os.File) int64 { return 0 }

// KillMarked is refused off Linux.
func KillMarked(context.Context, string) error { return errNotLinux }

// KillMarkedWithPrefix is refused off Linux.
func KillMarkedWithPrefix(context.Context, string) error { return errNotLinux }

func (*account) do(func() error) error { return errNotLinux }

func syncFileSystem(string) error { return errNotLinux }

func arrival(string) (time.Time, error) { return time.Time{}, errNotLinux }
