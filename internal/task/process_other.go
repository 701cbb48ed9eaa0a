//go:build !linux

package task

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
)

// Other systems run only deployctl, which validates tasks and never runs them.
var errNotLinux = errors.New("tasks run only on Linux")

func runGroup(context.Context, <-chan struct{}, *exec.Cmd) error { return errNotLinux }

// KillMarked is refused off Linux.
func KillMarked(context.Context, string) error { return errNotLinux }

func copyOwner(*os.File, fs.FileInfo) error { return errNotLinux }
