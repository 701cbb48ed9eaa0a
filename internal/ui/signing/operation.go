package signing

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// drawOperation completes what a signer reads of a runbook's run. That brings no files, and its own revision names
// by digest those that its tasks come from.
func (d Draft) drawOperation(ctx context.Context, c *Change) error {
	rev, texts := d.revision.Revision, new(review.Tasks)
	installed := map[digest.Digest]*review.Earlier{}
	for _, t := range d.revision.Targets.List {
		if t.Action != revision.ActionRunbook {
			continue
		}
		if installed[t.Installed] == nil {
			from, err := d.revision.fetch(ctx, t.Installed)
			if err != nil {
				return err
			}
			installed[t.Installed] = review.NewEarlier(from.Revision, from.Targets, from.Tree(ctx))
		}
		if _, err := texts.AddRunbookRun(installed[t.Installed], rev.Operation, t, nil); err != nil {
			return fmt.Errorf("cannot show what %s would run: %w", t.Name, err)
		}
	}
	c.First.TaskTexts, c.Rest.Tasks, c.First.MoreTaskTexts = texts.Split()
	return nil
}
