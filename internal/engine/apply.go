package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
)

const maxDetail = 300

// apply gives each step its turn, but for those that an earlier process saw to their end.
func (r *Run) apply(ctx context.Context) error {
	earlier, _ := r.Journal.Progress()
	for _, s := range r.steps {
		if i := slices.IndexFunc(earlier, func(record task.Record) bool { return record.Key == s.Key }); i >= 0 {
			r.records = append(r.records, earlier[i])
			continue
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.Host.Stopping:
			return task.ErrStopping
		default:
		}
		if err := r.turn(ctx, s); err != nil {
			return fmt.Errorf("task %s: %w", s.Key, err)
		}
	}
	return nil
}

func (r *Run) turn(ctx context.Context, s *task.Step) (err error) {
	record := s.Record
	r.Log.begin(s.Key)
	if !s.Runs() {
		r.end(record.Status.Words())
		r.records = append(r.records, record)
		return nil
	}
	if err := r.Admit(); err != nil {
		return err
	}
	if err := r.Journal.Began(record); err != nil {
		return err
	}
	r.maskHostFiles()
	if record.Status, record.Detail, err = r.converge(ctx, s); err != nil {
		err = r.fail(err)
		record.Status, record.Detail = task.Failed, err.Error()
	} else if record.Detail == "" {
		r.end(record.Status.Words())
	} else {
		r.end(record.Status.Words() + ": " + record.Detail)
	}
	record.Detail = text.Storable(r.Host.Mask.Hide(record.Detail), maxDetail)
	if err != nil && s.IgnoreErrors && ctx.Err() == nil && !errors.Is(err, task.ErrStopping) {
		record.Status, err = task.Ignored, nil
		r.notes = append(r.notes, "task "+s.Key+" failed, and has ignore_errors")
	}
	if r.records = append(r.records, record); err != nil {
		return err
	}
	return r.Journal.Ended(record)
}

func (r *Run) hostFor(key string) task.Host {
	h := r.Host
	h.Mark, h.Restart = Mark(h.Mark, key), r.pending.causes[key]
	h.OweRestart = func(cause string) error { return r.pending.add([]string{key}, cause) }
	h.Rebooted = key == r.RebootedFor
	return h
}

// converge checks a step, and applies it if that is needed. What it restarts is owed
// that restart before the change is made, so that no crash can come between the two.
func (r *Run) converge(ctx context.Context, s *task.Step) (task.Status, string, error) {
	change, err := r.check(ctx, s)
	switch {
	case err != nil:
		return "", "", err
	case change == "":
		return task.Unchanged, "", r.pending.settle(s.Key)
	}
	before := r.pending.snapshot()
	if err := r.pending.add(s.Restarts, s.Key); err != nil || r.DryRun {
		return task.WouldChange, change, err
	}
	if err := s.Apply(ctx, r.hostFor(s.Key)); task.Untouched(err) || (err != nil && s.IgnoreErrors && ctx.Err() == nil) {
		return "", "", errors.Join(err, r.pending.withdraw(s, before))
	} else if err != nil {
		return "", "", err
	}
	return task.Changed, change, r.pending.settle(s.Key)
}

// check does not fail a dry run over what an earlier step would have made, such as a file's owner.
func (r *Run) check(ctx context.Context, s *task.Step) (string, error) {
	if s.Hides != nil {
		return "cannot tell without running the command of secret " + text.List(expr.SecretsAmong(s.Hides)), nil
	}
	change, err := s.Check(ctx, r.hostFor(s.Key))
	if errors.Is(err, fs.ErrNotExist) && r.DryRun && slices.ContainsFunc(r.records, func(record task.Record) bool { return record.Status == task.WouldChange }) {
		return "cannot tell before the changes above are made: " + err.Error(), nil
	}
	return change, err
}
