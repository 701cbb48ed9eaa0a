package agent

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	maxUpload = 256 << 10
	// Output is sent this often or, in a large fleet, ten times in the server's spread.
	uploadPeriod = 250 * time.Millisecond
)

// output is a run's log. It goes to a file first, so that a task never waits
// for the network and nothing is lost while the server is away.
type output struct {
	*engine.Log
	file *logFile
	// sent is how much of it the server has, and sentStep the step that it knows of.
	sent     int64
	sentStep string
}

// logFile is opened for each use, so that a run which waits keeps nothing open.
type logFile struct {
	path string
	// failing is set while the last write has failed. The next process learns that from an empty file, for which
	// even a full disk mostly has room.
	failing bool
}

func (f *logFile) failingFile() string { return f.path + ".dropped" }

func (f *logFile) Write(p []byte) (int, error) {
	n, err := f.append(p)
	switch {
	case err != nil && !f.failing:
		_ = os.WriteFile(f.failingFile(), nil, 0o600)
	case err == nil && f.failing:
		_ = os.Remove(f.failingFile())
	}
	f.failing = err != nil
	return n, err
}

func (f *logFile) append(p []byte) (int, error) {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|disk.Direct, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Write(p)
}

// openOutput does not fail: a run without a log is better than no run.
func openOutput(runDir string) output {
	file := &logFile{path: filepath.Join(runDir, "output")}
	var size int64
	if info, err := os.Stat(file.path); err == nil {
		size = info.Size()
	}
	log := engine.NewLog(file, size)
	if _, err := os.Lstat(file.failingFile()); err == nil {
		file.failing = true
		log.NoteGap()
	}
	return output{Log: log, file: file}
}

// last returns the piece that goes with the outcome. It tells of a gap at the end, which the file cannot.
func (o *output) last(rest piece) piece {
	if size, _ := o.Progress(); o.EndsInGap() || rest.offset+int64(len(rest.data)) < size {
		rest.data = append(rest.data, engine.GapNote...)
	}
	return rest
}

// unsent returns the next piece of the log, and the step in hand.
func (o *output) unsent() (data []byte, step string) {
	size, step := o.Progress()
	if size <= o.sent {
		return nil, step
	}
	file, err := os.OpenFile(o.file.path, os.O_RDONLY|disk.Direct, 0)
	if err != nil {
		return nil, step
	}
	defer file.Close()
	data = make([]byte, min(size-o.sent, maxUpload))
	n, _ := file.ReadAt(data, o.sent)
	return data[:n], step
}

// upload sends the log as it grows. It returns once the run is idle, with the last piece, which goes with the outcome.
func (r *run) upload(ctx context.Context) (rest piece) {
	o := &r.output
	for wake.Wait(ctx, r.idle, max(uploadPeriod, time.Duration(r.spread.Load())/10)) {
		idle := r.isIdle()
		for data, step := o.unsent(); idle || len(data) > 0 || step != o.sentStep; data, step = o.unsent() {
			if idle && len(data) < maxUpload {
				return piece{o.sent, data}
			}
			if r.appendOutput(ctx, data, step) != nil {
				return piece{offset: o.sent}
			}
			if !idle && len(data) < maxUpload {
				break
			}
		}
	}
	return piece{}
}

func (r *run) appendOutput(ctx context.Context, data []byte, step string) error {
	o := &r.output
	if len(data) == 0 && step == o.sentStep {
		return nil
	}
	return r.ask(ctx, func(ctx context.Context) error {
		res, err := r.server.AppendOutput(ctx, &deployv1.AppendOutputRequest{RunId: string(r.run), Offset: o.sent, Data: data, Step: step})
		if err == nil {
			o.sent, o.sentStep = res.GetSize(), step
		}
		return err
	})
}

// piece is part of a run's log.
type piece struct {
	offset int64
	data   []byte
}

func (r *run) isIdle() bool {
	select {
	case <-r.idle:
		return true
	default:
		return false
	}
}
