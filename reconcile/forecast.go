package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/evaluate"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// forecastTasks finds what the result's tasks come to on each of its nodes.
func (r *resolution) forecastTasks(ctx context.Context) (f evaluate.Forecast, err error) {
	change := evaluate.Change{
		Resolved: evaluate.Resolved{Revision: r.result.Revision, Targets: r.result.Chosen.List, Files: r.files},
		Rollback: r.intent.GetRollback() || r.intent.GetDrain() != nil, SecretSources: r.secretSources, CarriedVars: r.project.CarriedVars,
		ReadsVersion: r.version.isRead, Earlier: map[digest.Digest]evaluate.Resolved{},
	}
	if change.Nodes, err = r.targetsNow(ctx); err != nil {
		return f, err
	}
	if r.running != nil && r.result.Kind != revision.Stop {
		change.Running = r.running.Digest
	}
	earlier := map[digest.Digest]bool{change.Running: true}
	for _, node := range change.Nodes {
		earlier[node.Installed] = true
	}
	delete(earlier, "")
	for d := range earlier {
		if d == change.Running {
			change.Earlier[d] = evaluate.Resolved{
				Revision: r.running.Revision, Targets: r.running.Chosen.List, Files: r.runningFiles,
			}
			continue
		}
		if change.Earlier[d], err = r.loadResolved(ctx, d); err != nil {
			return f, err
		}
	}
	return r.evaluation().Forecast(ctx, change)
}

// targetsNow returns what is known of each target, by its name.
func (r *resolution) targetsNow(ctx context.Context) (map[string]evaluate.Node, error) {
	recorded, err := r.store.Read().ListTaskStates(ctx, r.project.ID)
	if err != nil {
		return nil, err
	}
	states := make(map[id.Node]plan.State, len(recorded))
	for _, row := range recorded {
		states[row.NodeID] = row.Tasks
	}
	installed := map[id.Node]digest.Digest{}
	if len(r.result.Chosen.Names(revision.ActionStop)) > 0 {
		rows, err := r.store.Read().InstalledRevisions(ctx, r.project.ID)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			installed[row.NodeID] = row.Digest
		}
	}
	nodes := make(map[string]evaluate.Node, len(r.result.Chosen.List))
	for _, t := range r.result.Chosen.List {
		c, _ := r.node(t.Name)
		if t.Action == revision.ActionStop {
			nodes[t.Name] = evaluate.Node{Facts: c.facts, Labels: c.labels, Installed: installed[c.id]}
		} else {
			nodes[t.Name] = evaluate.Node{Facts: c.facts, Tasks: states[t.ID]}
		}
	}
	return nodes, nil
}

func (s *Service) loadResolved(ctx context.Context, d digest.Digest) (evaluate.Resolved, error) {
	rev, err := s.store.Revision(ctx, d)
	if err != nil {
		return evaluate.Resolved{}, err
	}
	files, err := s.store.Release(ctx, rev.Release)
	return evaluate.Resolved{Revision: rev.Revision, Targets: rev.Chosen.List, Files: files}, err
}

// refuseOnlyToForget refuses a stop that has nothing to run, unless its requester has said that they know.
func (r *resolution) refuseOnlyToForget() error {
	if r.intent.GetForget() || len(r.forecast.Stopped) > 0 || len(r.forecast.Forgotten) == 0 {
		return nil
	}
	return fault.New(fault.NothingToStop, "no stop task of %s would run on %s, so the app would go on running",
		r.project.Name, text.List(r.forecast.Forgotten)).
		WithHint("Add stop: tasks to deploy.yaml, and deploy them first. "+
			"Or only take the app off the record, with: deployctl stop %s --forget", r.project.Name)
}
