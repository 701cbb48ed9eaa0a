package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const maxSecret = 64 << 10

// ReadSecret is Process.ReadSecret, for the real process.
func ReadSecret(path, prompt string) (string, error) { return OS().ReadSecret(path, prompt) }

// ReadSecret reads a token or key from a file or, for "-", from standard input,
// where a terminal is prompted. Secrets never come as arguments, which other users can see.
func (p Process) ReadSecret(path, prompt string) (string, error) {
	var raw []byte
	var err error
	if path == "-" && p.CanAsk() {
		raw, err = p.AskUnseen(prompt)
	} else {
		raw, err = p.Read(path, maxSecret+1)
	}
	switch what := strings.ToLower(prompt); {
	case fault.Is(err, fault.Interrupted):
		return "", err
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG):
		// The name is not repeated, since it may be the secret itself.
		return "", fault.New(fault.InvalidArgument, "cannot read the %s: there is no such file", what).
			WithHint("Give the name of a file that contains it, or - for standard input.")
	case err != nil:
		return "", fault.New(fault.InvalidArgument, "cannot read the %s: %v", what, err)
	case len(raw) > maxSecret:
		return "", fault.New(fault.InvalidArgument, "the %s is larger than %d KiB", what, maxSecret>>10)
	}
	secret := strings.TrimSpace(text.FromFile(raw))
	if secret == "" || !text.IsText(secret) {
		return "", fault.New(fault.InvalidArgument, "the %s is empty, or is not text", strings.ToLower(prompt))
	}
	return secret, nil
}

// Read returns up to limit bytes of a file or, for "-", of standard input.
func (p Process) Read(path string, limit int64) ([]byte, error) {
	if path == "-" {
		return untilInterrupted(func() ([]byte, error) { return io.ReadAll(io.LimitReader(p.Stdin, limit)) })
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// AskUnseen reads a line from the terminal without echo, which comes back on after Ctrl-C too.
func (p Process) AskUnseen(prompt string) ([]byte, error) {
	stdin, _ := Terminal(p.Stdin)
	before, err := term.GetState(stdin)
	if err != nil {
		return nil, err
	}
	defer fmt.Fprintln(p.Stderr)
	defer term.Restore(stdin, before)
	return untilInterrupted(func() ([]byte, error) {
		fmt.Fprintf(p.Stderr, "%s: ", text.Line(prompt))
		return term.ReadPassword(stdin)
	})
}

// untilInterrupted leaves a read behind on Ctrl-C, since nothing can cancel one of standard input.
func untilInterrupted(read func() ([]byte, error)) ([]byte, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, fault.New(fault.Interrupted, "interrupted")
	}
}
