package engine

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
)

const (
	// MaxOutput is how much of what its tasks print a run keeps.
	MaxOutput = 8 << 20
	tailSize  = 300
)

// Log is a run's output, step by step.
type Log struct {
	mu   sync.Mutex
	to   io.Writer
	size int64
	// heading comes before the first output of the step in hand.
	step, heading string
	// tail is the end of what the step in hand has printed.
	tail    []byte
	dropped int64
}

// NewLog returns a log that goes on after size bytes. A run without a log is better than no run, so it never fails.
func NewLog(to io.Writer, size int64) *Log { return &Log{to: to, size: size} }

// Progress returns the log's size, and the step in hand.
func (l *Log) Progress() (size int64, step string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size, l.step
}

func (l *Log) append(p []byte) {
	n, _ := l.to.Write(p)
	l.size += int64(n)
}

// Write takes what a task prints.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.tail) == 0 && len(p) > 0 {
		l.append(fmt.Appendf(nil, "[%s] %s\n", l.step, l.heading))
	}
	kept := min(int64(len(p)), max(0, MaxOutput-l.size))
	l.append(p[:kept])
	l.dropped += int64(len(p)) - kept
	l.tail = append(l.tail, p[max(0, len(p)-tailSize):]...)
	l.tail = l.tail[max(0, len(l.tail)-tailSize):]
	return len(p), nil
}

func (l *Log) begin(step string) { l.beginWith(step, "running") }

func (l *Log) beginWith(step, heading string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.step, l.heading, l.tail, l.dropped = step, heading, nil, 0
}

// end notes how the step went, and returns the last line that it printed.
func (l *Log) end(how string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped > 0 {
		l.append(fmt.Appendf(nil, "\n[%s] %d more bytes were dropped: a run keeps %d MiB of output\n", l.step, l.dropped, MaxOutput>>20))
	} else if len(l.tail) > 0 && !bytes.HasSuffix(l.tail, []byte("\n")) {
		l.append([]byte("\n"))
	}
	l.append(fmt.Appendf(nil, "[%s] %s\n", l.step, how))
	tail := strings.TrimSpace(string(l.tail))
	return strings.TrimSpace(tail[strings.LastIndexAny(tail, "\r\n")+1:])
}
