package agent

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-deploy/countersign/internal/engine"
	"github.com/countersign-deploy/countersign/internal/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	maxUpload    = 256 << 10
	uploadPeriod = 100 * time.Millisecond
)

// output is a run's log. It goes to a file first, so that a task never waits
// for the network and nothing is lost while the server is away.
type output struct {
	*engine.Log
	file *os.File
}

// openOutput does not fail: a run without a log is better than no run.
func openOutput(runDir string) output {
	file, _ := os.OpenFile(filepath.Join(runDir, "output"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	var size int64
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	return output{engine.NewLog(file, size), file}
}

func (o output) close() { _ = o.file.Close() }

// from returns some of the log from an offset on, and the step in hand.
func (o output) from(offset int64) (data []byte, step string) {
	size, step := o.Progress()
	data = make([]byte, min(max(0, size-offset), maxUpload))
	n, _ := o.file.ReadAt(data, offset)
	return data[:n], step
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
