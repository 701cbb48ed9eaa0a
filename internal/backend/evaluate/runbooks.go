package evaluate

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// runbookReview is the runbooks of a change, while it is expanded for each node.
type runbookReview struct {
	*forecasting
	compared *review.Runbooks
	// unfit has, by runbook, the nodes that lack something which it needs, and idle those that skip all of one for one node.
	unfit, idle map[string][]string
}

func (f *forecasting) reviewRunbooks() runbookReview {
	return runbookReview{f, review.NewRunbooks(f.app, f.earlier[f.Running], &f.texts), map[string][]string{}, map[string][]string{}}
}

// add takes a node with the app's own steps there.
func (r runbookReview) add(t revision.Target, node task.Node, own []*task.Step) error {
	for _, name := range text.Keys(r.app.Plan.Runbooks) {
		steps, err := r.app.CheckRunbook(name, node, own)
		// Tokens are issued without regard to facts, so an audience that needs them is refused now.
		if err == nil && slices.ContainsFunc(steps, func(s *task.Step) bool { return s.Audiences() != nil }) {
			_, err = r.app.Expand(r.app.Plan.Runbooks[name].Tasks, task.NodeOf(r.Revision, t, nil))
		}
		if err == nil {
			err = r.compared.Add(name, t, node.Facts, steps)
		}
		if err != nil {
			return err
		}
		if len(node.Facts) > 0 && task.Unsupported(r.app.Plan, steps, node.Facts) != nil {
			r.unfit[name] = append(r.unfit[name], t.Name)
		}
		if task.IsIdle(r.app.Plan.Runbooks[name], steps) {
			r.idle[name] = append(r.idle[name], t.Name)
		}
	}
	return nil
}

// finish leaves a job's review without runbooks, since a job neither brings any nor takes any away.
func (r runbookReview) finish(out *deployv1.Review) {
	if r.Revision.Kind != revision.Job {
		out.Runbooks = r.compared.Changes()
	}
	for _, name := range text.Keys(r.unfit) {
		r.result.Warnings = append(r.result.Warnings,
			fmt.Sprintf("The runbook %s will fail on %s, for lack of something that its tasks need, such as root.", name, text.List(r.unfit[name])))
	}
	for _, name := range text.Keys(r.idle) {
		r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(
			"The runbook %s runs on any one node, and will fail on %s, where all its tasks are skipped. Give it nodes: all.", name, text.List(r.idle[name])))
	}
}

// refuseUnknownServices checks a job against the stack that is deployed, and all else against its own.
func (f *forecasting) refuseUnknownServices(steps []*task.Step) error {
	if f.Revision.Kind == revision.Job {
		return task.RefuseUnknownServices(steps, f.earlier[f.Running].Plan().Runs())
	}
	return task.RefuseUnknownServices(steps, f.app.Plan.Runs())
}
