package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/store"
)

// stopForecast is what a revision's stops will do, by the names of their nodes. A node that never got the app is in neither.
type stopForecast struct {
	// stopped run a stop task, and forgotten have none to run.
	stopped, forgotten []string
}

func (f stopForecast) onlyForgets() bool { return len(f.stopped) == 0 && len(f.forgotten) > 0 }

// refusal is nil unless a stop has nothing to run, and its requester has not said that they know.
func (f stopForecast) refusal(project string, forget bool) error {
	if forget || !f.onlyForgets() {
		return nil
	}
	return fault.New(fault.NothingToStop, "no stop task of %s would run on %s, so the app would go on running",
		project, text.List(f.forgotten)).
		WithHint("Add stop: tasks to deploy.yaml, and deploy them first. "+
			"Or only take the app off the record, with: deployctl stop %s --forget", project)
}

// forecastStops goes by the revision that each node has installed, since its stop tasks are the ones that run.
func (r *resolution) forecastStops(ctx context.Context) (f stopForecast, err error) {
	leaving := r.result.Chosen.Names(revision.ActionStop)
	if len(leaving) == 0 {
		return f, nil
	}
	rows, err := r.store.Read().InstalledRevisions(ctx, r.project.ID)
	if err != nil {
		return f, err
	}
	installed := make(map[id.Node]digest.Digest, len(rows))
	for _, row := range rows {
		installed[row.NodeID] = row.Digest
	}
	plans := map[digest.Digest]*stopPlan{}
	for _, name := range leaving {
		c, _ := r.node(name)
		d, hasApp := installed[c.id]
		if !hasApp {
			continue
		}
		if plans[d] == nil {
			if plans[d], err = r.loadStopPlan(ctx, d); err != nil {
				return f, err
			}
		}
		if plans[d].runsOn(c) {
			f.stopped = append(f.stopped, name)
		} else {
			f.forgotten = append(f.forgotten, name)
		}
	}
	return f, nil
}

// stopPlan is an installed revision, ready to have its stop tasks expanded.
type stopPlan struct {
	rev     *store.Revision
	app     *task.App
	targets map[id.Node]revision.Target
}

func (s *Service) loadStopPlan(ctx context.Context, d digest.Digest) (*stopPlan, error) {
	rev, err := s.store.Revision(ctx, d)
	if err != nil {
		return nil, err
	}
	files, err := s.store.Release(ctx, rev.Release)
	if err != nil {
		return nil, err
	}
	plan := &stopPlan{rev: rev, app: rev.App(files), targets: map[id.Node]revision.Target{}}
	plan.app.Stopping = true
	for _, t := range rev.Chosen.List {
		plan.targets[t.ID] = t
	}
	return plan, nil
}

// runsOn reports whether any stop task runs on the node. One that cannot be expanded counts:
// the node fails the stop and says why, which is no false success.
func (p *stopPlan) runsOn(c candidate) bool {
	target, wasChosen := p.targets[c.id]
	if !wasChosen {
		target = c.target(revision.ActionApply) // it followed
	}
	steps, err := p.app.Expand(p.app.Plan.Stop, p.rev.Node(target, c.facts))
	return err != nil || slices.ContainsFunc(steps, (*task.Step).Runs)
}
