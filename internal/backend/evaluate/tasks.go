package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// These bound a review whose nodes all differ.
const (
	maxDiffLines  = 20_000
	maxExceptions = 5
)

// reviewTasks expands the plan for each node, with the facts that it last reported.
func (f *forecasting) reviewTasks(out *deployv1.Review) error {
	app, running, first := f.app, f.earlier[f.Running], true
	var diffs review.NodeGroups[[]plan.Difference]
	byNode := map[string][]plan.Difference{}
	var unsupported review.NodeGroups[[]string]
	runbooks := f.reviewRunbooks()
	for _, t := range f.Targets {
		if t.Action == revision.ActionStop {
			continue
		}
		c := f.Nodes[t.Name]
		node := task.NodeOf(f.Revision, t, c.Facts)
		steps, err := app.Expand(app.Plan.Tasks, node)
		// What has run before must stay possible to go back to.
		if err == nil && !f.Rollback {
			err = app.RefuseClashes(steps)
		}
		var stop, phases []*task.Step
		if err == nil {
			stop, err = app.Expand(app.Plan.Stop, node)
		}
		if err == nil && t.Action == revision.ActionApply {
			phases, err = app.Expand(app.Plan.Phases(), node)
		}
		// Tokens are issued without regard to facts, so an audience that needs them is refused now.
		if err == nil && slices.ContainsFunc(slices.Concat(steps, phases), func(s *task.Step) bool { return s.Audiences() != nil }) {
			_, err = app.Expand(slices.Concat(app.Plan.Tasks, app.Plan.Phases()), task.NodeOf(f.Revision, t, nil))
		}
		if err == nil {
			err = f.refuseUnknownServices(slices.Concat(steps, phases, stop))
		}
		if err == nil {
			err = runbooks.add(t, node, steps)
		}
		if out.Phases == nil {
			for _, s := range phases {
				out.Phases = append(out.Phases, &deployv1.PlannedTask{Key: s.Key, Kind: string(s.Kind), Summary: cmp.Or(s.Status.Words(), s.Summary)})
			}
		}
		if err != nil {
			return manifest.OnNode(t.Name, err)
		}
		if t.Action == revision.ActionJob {
			c.Tasks = nil // those are the records of the app, which a job leaves alone
		}
		all := review.InRunningOrder(steps, phases)
		if first {
			summariseLeftOut(out.GetLeftOut(), all)
			first = false
		}
		onNode := review.StepChange{Node: t.Name, App: app, Earlier: running.Steps(t, c.Facts), Installed: running.ReleaseOn(t.ID)}
		if err := addTexts(&f.texts, onNode, all, hashesInPlace(c.Tasks, running.Applied(t.ID))); err != nil {
			return err
		}
		diff := c.Tasks.Diff(task.Records(steps))
		byNode[t.Name] = diff
		diffs.Add(t.Name, signature(diff), diff)
		if violations := task.Unsupported(app.Plan, slices.Concat(steps, phases), c.Facts); violations != nil && len(c.Facts) > 0 {
			unsupported.Add(t.Name, strings.Join(violations, "\n"), violations)
		}
	}
	runbooks.finish(out)
	for _, g := range unsupported.Sorted() {
		out.Unsupported = append(out.Unsupported, &deployv1.Unsupported{Nodes: g.Nodes, Violations: g.Value})
	}
	lines, unlisted := 0, 0
	for _, g := range diffs.Sorted() {
		if lines += len(g.Value); lines > maxDiffLines {
			unlisted += len(g.Nodes)
		} else {
			out.TaskDiffs = append(out.TaskDiffs, describeDiff(g.Nodes, byNode))
		}
	}
	if unlisted > 0 {
		f.result.Warnings = append(f.result.Warnings, fmt.Sprintf(
			"No table lists the tasks of %s: there are too many that differ. The diff has what they run and write.", text.Count(unlisted, "node")))
	}
	return nil
}

// signature leaves out the summaries, which may contain a node's name.
func signature(diff []plan.Difference) string {
	var s strings.Builder
	for _, d := range diff {
		fmt.Fprintf(&s, "%q %s %s\n", d.Key, d.Comparison, d.Note)
	}
	return s.String()
}

func describeDiff(nodes []string, byNode map[string][]plan.Difference) *deployv1.TaskDiff {
	out := &deployv1.TaskDiff{Nodes: nodes}
	for i, d := range byNode[nodes[0]] {
		var exact, forms review.NodeGroups[string]
		for _, node := range nodes {
			summary := byNode[node][i].Summary
			form := strings.ReplaceAll(summary, node, "${{ node.name }}")
			exact.Add(node, summary, summary)
			forms.Add(node, form, form)
		}
		summaries := exact.Sorted()
		if len(forms.Sorted()) < len(summaries) {
			summaries = forms.Sorted()
		}
		c := &deployv1.TaskChange{
			Key: d.Key, Kind: string(d.Kind), Comparison: wire.EnumOf[deployv1.Comparison](d.Comparison), Summary: summaries[0].Value, Note: d.Note,
			MoreExceptions: int32(max(0, len(summaries)-1-maxExceptions)),
		}
		for _, g := range summaries[1:min(len(summaries), 1+maxExceptions)] {
			c.Exceptions = append(c.Exceptions, &deployv1.TaskException{Nodes: g.Nodes, Summary: g.Value})
		}
		out.Tasks = append(out.Tasks, c)
	}
	return out
}
