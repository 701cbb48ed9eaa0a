package task

import (
	"errors"
	"io"
	"os"
	"time"
)

// lingerTime is how long output is awaited from a process that a command left in the background.
const lingerTime = 250 * time.Millisecond

// relay is a pipe that passes on what a process prints. What the process itself has printed is never lost,
// however far behind the agent is, whereas exec.Cmd's WaitDelay drops what is still in the pipe.
type relay struct {
	reader, writer *os.File
	passed         chan error
}

func newRelay(to io.Writer, owner *account) (*relay, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if owner != nil {
		_ = writer.Chown(owner.uid, owner.gid) // or the process could not open /dev/stderr
	}
	r := &relay{reader: reader, writer: writer, passed: make(chan error, 1)}
	go r.pass(to)
	return r, nil
}

func (r *relay) pass(to io.Writer) {
	defer r.reader.Close()
	_, err := io.Copy(to, r.reader)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		r.passed <- err
		return
	}
	_ = r.reader.SetReadDeadline(time.Time{})
	_, err = io.CopyN(to, r.reader, waitingIn(r.reader))
	r.passed <- err
	// The pipe is drained for as long as anything has it open, or a daemon that the command started would die of SIGPIPE.
	_, _ = io.Copy(io.Discard, r.reader)
}

// finish is called once, when the process has ended. Nothing is passed on after it returns.
func (r *relay) finish() error {
	_ = r.writer.Close()
	_ = r.reader.SetReadDeadline(time.Now().Add(lingerTime)) // fails if all has been passed on already
	return <-r.passed
}

// unfailing keeps a full disk from failing the process whose output it is.
type unfailing struct{ io.Writer }

func (u unfailing) Write(p []byte) (int, error) {
	_, _ = u.Writer.Write(p)
	return len(p), nil
}
