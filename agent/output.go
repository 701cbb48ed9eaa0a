package agent

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// maxOutput is how much of what its tasks print a run keeps.
	maxOutput    = 8 << 20
	maxUpload    = 256 << 10
	uploadPeriod = 100 * time.Millisecond
	tailSize     = 300
)

// output is a run's log. It goes to a file first, so that a task never waits
// for the network and nothing is lost while the server is away.
type output struct {
	mu   sync.Mutex
	file *os.File
	size int64
	step string
	// tail is the end of what the step in hand has printed.
	tail    []byte
	dropped int64
}

// openOutput does not fail: a run without a log is better than no run.
func openOutput(runDir string) *output {
	o := new(output)
	o.file, _ = os.OpenFile(filepath.Join(runDir, "output"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if info, err := o.file.Stat(); err == nil {
		o.size = info.Size()
	}
	return o
}

func (o *output) close() { _ = o.file.Close() }

func (o *output) append(p []byte) {
	n, _ := o.file.Write(p)
	o.size += int64(n)
}

// Write takes what a task prints.
func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.tail) == 0 && len(p) > 0 {
		o.append(fmt.Appendf(nil, "[%s] running\n", o.step))
	}
	kept := min(int64(len(p)), max(0, maxOutput-o.size))
	o.append(p[:kept])
	o.dropped += int64(len(p)) - kept
	o.tail = append(o.tail, p[max(0, len(p)-tailSize):]...)
	o.tail = o.tail[max(0, len(o.tail)-tailSize):]
	return len(p), nil
}

func (o *output) begin(step string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.step, o.tail, o.dropped = step, nil, 0
}

// end notes how the step went, and returns the last line that it printed.
func (o *output) end(how string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.dropped > 0 {
		o.append(fmt.Appendf(nil, "\n[%s] %d more bytes were dropped: a run keeps %d MiB of output\n", o.step, o.dropped, maxOutput>>20))
	} else if len(o.tail) > 0 && !bytes.HasSuffix(o.tail, []byte("\n")) {
		o.append([]byte("\n"))
	}
	o.append(fmt.Appendf(nil, "[%s] %s\n", o.step, how))
	tail := strings.TrimSpace(string(o.tail))
	return strings.TrimSpace(tail[strings.LastIndexAny(tail, "\r\n")+1:])
}

// from returns some of the log from an offset on, and the step in hand.
func (o *output) from(offset int64) (data []byte, step string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	data = make([]byte, min(max(0, o.size-offset), maxUpload))
	n, _ := o.file.ReadAt(data, offset)
	return data[:n], o.step
}

// upload sends the log as it grows, and returns once the run is idle and all of it is sent.
func (r *run) upload(ctx context.Context) {
	var sent int64
	var sentStep string
	for last := false; !last && wake.Wait(ctx, r.idle, uploadPeriod); {
		select {
		case <-r.idle:
			last = true
		default:
		}
		for data, step := r.output.from(sent); len(data) > 0 || step != sentStep; data, step = r.output.from(sent) {
			err := r.ask(ctx, func(ctx context.Context) error {
				res, err := r.server.AppendOutput(ctx, &deployv1.AppendOutputRequest{RunId: string(r.run), Offset: sent, Data: data, Step: step})
				if err == nil {
					sent, sentStep = res.GetSize(), step
				}
				return err
			})
			if err != nil {
				return
			}
		}
	}
}
