package engine

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// An operation is a runbook or a restart. It runs on the files that are in place, and keeps none of the app's records.

func (r *Run) operates() bool { return r.Action.IsOperation() }

// narrow turns the steps of the run's tasks into those that it takes.
func (r *Run) narrow(steps []*task.Step) ([]*task.Step, error) {
	if r.Action == revision.ActionRunbook {
		return steps, r.Host.App.RefuseIdleRunbook(steps)
	}
	if r.Action == revision.ActionRestart {
		return r.Host.App.ForRestart(steps)
	}
	return steps, nil
}

// ownSteps returns the app's own steps, with no secret. Those that do not expand here have not run here.
func (r *Run) ownSteps(ctx context.Context) []*task.Step {
	steps, _ := r.Host.App.Bind(ctx, r.Host.App.Plan.Tasks, r.Host.Node, r.Host.Site.Root, nil)
	return steps
}

// claimForOperation keeps a runbook off the paths of the app and of other projects. A restart writes nothing.
func (r *Run) claimForOperation(ctx context.Context) error {
	if r.Action == revision.ActionRestart {
		return nil
	}
	if err := r.Host.App.RefuseOverwrites(r.steps, r.ownSteps(ctx), r.Host.Site.Root); err != nil {
		return err
	}
	r.findClaims()
	return r.respectOthers(false)
}

func (r *Run) operate(ctx context.Context) error {
	if r.DryRun {
		return r.take(ctx, "")
	}
	if r.Action == revision.ActionRunbook {
		return r.runRunbook(ctx)
	}
	if !r.has("") {
		r.notes = append(r.notes, "there is nothing to restart on this node")
		return nil
	}
	if err := r.take(ctx, ""); err != nil {
		return err
	}
	if err := r.take(ctx, plan.Health); err != nil {
		return err
	}
	return r.returnToService(ctx)
}

// runRunbook says what its programs have changed of the app, which nobody could tell beforehand.
func (r *Run) runRunbook(ctx context.Context) error {
	own := r.ownSteps(ctx)
	before := r.filesThatDiffer(ctx, own)
	err := r.take(ctx, "")
	if ctx.Err() != nil {
		return err
	}
	changed := slices.DeleteFunc(r.filesThatDiffer(ctx, own), func(name string) bool { return slices.Contains(before, name) })
	if len(changed) > 0 {
		r.Log.beginWith("release", "compared again")
		r.note("it has changed " + text.List(changed) + ": that is drift, which the next repair or deploy takes back")
		_ = r.output.Flush()
	}
	return err
}

// filesThatDiffer words the files of the release, and of the app's own steps, that are not as approved.
func (r *Run) filesThatDiffer(ctx context.Context, own []*task.Step) (names []string) {
	if exempt, err := r.exemptFiles(); err == nil {
		names, _ = r.checkout().Edited(r.files, exempt) // a check for drift reports what cannot be read
	}
	differs, h := map[string]bool{}, r.hostFor(ReleaseStep)
	h.Claims, _ = task.ClaimsOf(own, h)
	for path, file := range r.taskFiles {
		if content, _ := task.ContentAt(path); content != file.Content {
			differs[file.Task] = true
		}
	}
	for _, s := range own {
		if s.Runs() && s.ManagesFiles() && s.Hides == nil && !differs[s.Key] {
			change, _ := s.Check(ctx, h)
			differs[s.Key] = change != ""
		}
		if differs[s.Key] {
			names = append(names, "what task "+s.Key+" manages")
		}
	}
	return names
}
