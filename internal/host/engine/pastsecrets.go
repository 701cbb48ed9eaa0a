package engine

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// maskEarlier hides what the project's secrets have been, which files, logs and state may still hold.
func (r *Run) maskEarlier() error {
	if r.checksDrift() {
		return nil // it keeps no output
	}
	earlier, err := r.Host.Secrets.Recall()
	for _, past := range earlier {
		r.Host.Mask.AddEarlier(past)
	}
	return r.unlessGoingBack(err)
}

// remember comes before the values are used. A dry run leaves them nowhere.
func (r *Run) remember(values []secret.PastValue) error {
	if r.DryRun {
		return nil
	}
	if err := r.Host.Secrets.Remember(values...); err != nil {
		return r.unlessGoingBack(fmt.Errorf("cannot keep the secrets for masking: %w", err))
	}
	return nil
}

// unlessGoingBack lets a rollback go on in spite of an error, and tells of it.
func (r *Run) unlessGoingBack(err error) error {
	if err == nil || !r.Undoes {
		return err
	}
	r.AddNote(err.Error())
	return nil
}

// RememberInstalled keeps the secrets of a project that was installed by an agent which kept none. It runs no command.
func (r *Run) RememberInstalled(ctx context.Context) error {
	if r.Host.Secrets.Exists() {
		return nil
	}
	if _, err := r.fetch(ctx); err != nil {
		return err
	}
	values, sources := r.hostFiles(), r.Host.App.Plan.Secrets
	for _, name := range text.Keys(sources) {
		if sources[name].Command != nil {
			continue
		}
		// One that does not open is left out.
		if value, err := r.open(ctx, sources[name]); err == nil {
			values = append(values, secret.PastValue{Name: name, Value: value})
		}
	}
	return r.remember(values)
}
