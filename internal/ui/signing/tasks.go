package signing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// drawTasks evaluates the plan for each target, from checked bytes. Nobody signs facts, so they stay expressions.
// It lists the runbooks in first.
func (d Draft) drawTasks(ctx context.Context, baseline *review.Earlier, first *deployv1.Review) (*review.Tasks, error) {
	texts, rev := new(review.Tasks), d.revision.Revision
	plan := task.AppOf(rev, d.revision.Tree(ctx))
	runbooks := review.NewRunbooks(plan, baseline, texts)
	var stopped []revision.Target
	for _, t := range d.revision.Targets.List {
		if t.Action == revision.ActionStop {
			stopped = append(stopped, t)
			continue
		}
		tasks := t.Action.TasksIn(rev.Plan, false)
		if t.Action == revision.ActionApply {
			tasks = slices.Concat(rev.Plan.Before, tasks)
		}
		steps, err := plan.Expand(tasks, task.NodeOf(rev, t, nil))
		if err != nil {
			return nil, fmt.Errorf("cannot show what %s would run: %w", t.Name, err)
		}
		earlier := baseline.Steps(t, nil)
		for _, s := range steps {
			change := review.StepChange{Node: t.Name, App: plan, Step: s, Earlier: earlier}
			if was, found := earlier(s.Key); found && t.Action != revision.ActionJob {
				change.Had = was.Hash
			}
			if err := texts.Add(change); err != nil {
				return nil, err
			}
		}
		if err := drawRunbooks(runbooks, plan, rev, t); err != nil {
			return nil, err
		}
	}
	if rev.Kind == revision.Apply {
		first.Runbooks = runbooks.Changes()
	}
	return texts, d.drawStops(ctx, stopped, texts)
}

func drawRunbooks(runbooks *review.Runbooks, plan *task.App, rev revision.Revision, t revision.Target) error {
	for _, name := range text.Keys(rev.Plan.Runbooks) {
		steps, err := plan.Expand(rev.Plan.Runbooks[name].Tasks, task.NodeOf(rev, t, nil))
		if err != nil {
			return fmt.Errorf("cannot show what the runbook %s would run on %s: %w", name, t.Name, err)
		}
		if err := runbooks.Add(name, t, nil, steps); err != nil {
			return err
		}
	}
	return nil
}

// drawStops takes a node to have the base installed, unless the server names another revision.
func (d Draft) drawStops(ctx context.Context, stopped []revision.Target, texts *review.Tasks) error {
	if len(stopped) == 0 {
		return nil
	}
	res, err := d.signer.API.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: d.Proposal.GetId()})
	if err != nil {
		return err
	}
	installedOn := map[string]digest.Digest{}
	for _, installed := range res.GetProposal().GetReview().GetInstalled() {
		for _, node := range installed.GetNodes() {
			installedOn[node] = digest.Digest(installed.GetDigest())
		}
	}
	rev, fetched := d.revision.Revision, map[digest.Digest]*review.Earlier{}
	for _, t := range stopped {
		installed := cmp.Or(installedOn[t.Name], rev.Base.Digest, d.Digest)
		if fetched[installed] == nil {
			c, err := d.revision.fetch(ctx, installed)
			if err != nil {
				return err
			}
			fetched[installed] = review.NewEarlier(c.Revision, c.Targets, c.Tree(ctx))
		}
		steps, err := fetched[installed].StopSteps(t, nil)
		if err != nil {
			return fmt.Errorf("cannot show what a stop would run on %s: %w", t.Name, err)
		}
		if err := texts.AddStop(t.Name, fetched[installed], steps); err != nil {
			return err
		}
	}
	return nil
}
