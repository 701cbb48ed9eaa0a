package reconcile

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/backend/evaluate"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/operation"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// reviewOperation draws the tasks only if someone is to approve them. Otherwise the deploy's review had them.
func (r *resolution) reviewOperation(ctx context.Context, choice operation.Choice) (*deployv1.Review, error) {
	rev := r.result
	out := &deployv1.Review{Repository: rev.Source.Repository, Path: rev.Source.Path, Phase: string(rev.Kind)}
	review.SetWarnings(out, warning.Others(choice.Warnings...), nil)
	if len(choice.Installs) > 1 {
		out.Rollout = rev.Plan.Rollout.Words(len(choice.Installs))
	}
	if !choice.Operation.NeedsApproval {
		return out, nil
	}
	change := evaluate.Change{
		Resolved: evaluate.Resolved{Revision: rev.Revision, Targets: rev.Chosen.List},
		Nodes:    map[string]evaluate.Node{}, Earlier: map[digest.Digest]evaluate.Resolved{},
	}
	for _, i := range choice.Installs {
		change.Nodes[i.Name] = evaluate.Node{Facts: i.Facts}
	}
	var err error
	for _, source := range choice.Operation.Sources {
		if change.Earlier[source.Digest], err = r.loadResolved(ctx, source.Digest); err != nil {
			return nil, err
		}
	}
	if r.forecast, err = r.evaluation().Forecast(ctx, change); err != nil {
		return nil, err
	}
	proto.Merge(out, r.forecast.Review)
	return out, r.storeOverflow(ctx, out)
}
