package cli

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// drawOperation completes what a signer reads of a runbook's run. That brings no files, and its own revision names
// by digest those that its tasks come from.
func (a *app) drawOperation(ctx context.Context, d draft, c change) (change, error) {
	rev, texts := d.revision.Revision, new(review.Tasks)
	c.Against, c.first = "nothing, as it runs what its nodes have installed", new(deployv1.Review)
	c.Settings = review.Settings(revision.Content{}, d.revision.Content)
	installed := map[digest.Digest]*review.Earlier{}
	for _, t := range d.revision.Targets.List {
		if t.Action != revision.ActionRunbook {
			continue
		}
		if installed[t.Installed] == nil {
			from, err := a.fetchRevision(ctx, rev.Org, rev.Project, t.Installed)
			if err != nil {
				return c, err
			}
			installed[t.Installed] = review.NewEarlier(from.Revision, from.Targets, a.tree(ctx, from))
		}
		if _, err := texts.AddRunbookRun(installed[t.Installed], rev.Operation, t, nil); err != nil {
			return c, fmt.Errorf("cannot show what %s would run: %w", t.Name, err)
		}
	}
	c.command = "sign " + d.proposal.GetId() + " --key " + d.keyFile + " --show"
	c.first.TaskTexts, c.rest.Tasks, c.first.MoreTaskTexts = texts.Split()
	c.Files, c.LeftOut = plainList(c.first.GetFiles()), plainList(c.first.GetLeftOut())
	c.Tasks, c.MoreTasks = plainList(c.first.GetTaskTexts()), c.first.GetMoreTaskTexts()
	return c, nil
}
