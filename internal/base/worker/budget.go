package worker

import (
	"context"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// uncollected is the heap below which a child collects no garbage. Most calls end first.
	uncollected = 32 << 20
	// maxKept is the most memory that a child may use between calls.
	maxKept = 192 << 20
)

const (
	// DefaultMemory is the budget of a child, unless the server's admin sets another.
	DefaultMemory = 4 << 30
	// MaxAnswer bounds what a child can make its parent store.
	MaxAnswer = 256 << 20
)

// Budget is what one call may use.
type Budget struct {
	// Memory is in bytes.
	Memory int64
	// Time is processor time, so a call is not charged for a busy machine, or for waiting. Zero means any.
	Time time.Duration
}

// Resource is what a call can run out of.
type Resource string

// The resources.
const (
	Memory Resource = "memory"
	Time   Resource = "processor time"
	Answer Resource = "room for its answer"
	// MachineMemory is for a child that the kernel or the runtime ended, within its budget.
	MachineMemory Resource = "the machine's memory"
)

// Exceeded is the error of a call that ran out of something. Its process has ended.
type Exceeded struct {
	Resource Resource
	// At is the last place that the child gave to At. It is empty for MachineMemory.
	At string
}

func (e *Exceeded) Error() string { return fmt.Sprintf("the child process ran out of %s", e.Resource) }

var place atomic.Pointer[string]

// At notes what the child is working on, so that Exceeded can say so.
func At(where string) { place.Store(&where) }

func exceeded(resource Resource) *Exceeded { return &Exceeded{Resource: resource, At: *place.Load()} }

// watch returns once this process has gone past the budget, or with nil when ctx ends.
func (b Budget) watch(ctx context.Context, began time.Duration) *Exceeded {
	// Garbage is then collected well before it could be taken for memory in use.
	debug.SetMemoryLimit(b.Memory / 2)
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for collecting := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		heap := readMetric("/memory/classes/heap/objects:bytes")
		switch {
		case heap > b.Memory:
			return exceeded(Memory)
		case b.Time > 0 && processorTime()-began > b.Time:
			return exceeded(Time)
		case heap > uncollected && !collecting:
			collecting = true
			debug.SetGCPercent(100)
		}
	}
}

func isBloated() bool { return readMetric("/memory/classes/total:bytes") > maxKept }

func readMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
