package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// The files of a task.Batch are durable only once it is closed. Until then the journal has its first step in hand, and
// no more: the kernel may write out a line at any time, and one that outlasted its file would have the step passed over.
// After a crash the batch's steps therefore all have their turn again, which is safe for a file.

// openBatch starts a batch at a step that is about to be applied, if none is open and later steps can join it.
func (r *Run) openBatch(ctx context.Context, s *task.Step) {
	if r.batch == nil && s.JoinsBatch() {
		r.batch = task.NewBatch(ctx, r.steps[slices.Index(r.steps, s):], r.hostFor(s.Key))
	}
}

func (r *Run) noteBegan(record plan.Record) error {
	if r.batch != nil {
		return nil
	}
	return r.Journal.Began(record)
}

func (r *Run) noteEnded(record plan.Record) error {
	if r.batch != nil {
		r.batched = append(r.batched, record)
		return nil
	}
	return r.Journal.Ended(record)
}

// closeBatch comes before the turn of any other step, and before the run goes on from its steps or ends.
func (r *Run) closeBatch() error {
	if r.batch == nil {
		return nil
	}
	batch, ended := r.batch, r.batched
	r.batch, r.batched = nil, nil
	if err := batch.Close(); err != nil {
		return fmt.Errorf("finish writing the tasks' files: %w", err)
	}
	for i, record := range ended {
		if i > 0 {
			if err := r.Journal.Began(record); err != nil {
				return err
			}
		}
		if err := r.Journal.Ended(record); err != nil {
			return err
		}
	}
	return nil
}
