package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/store"
)

// settleArtifacts finds the result's artifacts, and applies the rules that go by them.
func (r *resolution) settleArtifacts(ctx context.Context) (err error) {
	if r.artifacts, err = r.artifactsOf(ctx, &r.result); err != nil {
		return err
	}
	if err := r.refuseOtherArtifacts(ctx); err != nil {
		return err
	}
	return r.dropUntrueLabel(ctx)
}

// artifactsOf works them out from the revision itself, so it serves for one of any age, and of any project of the org.
func (r *resolution) artifactsOf(ctx context.Context, rev *store.Revision) (revision.Uses, error) {
	isTarget := make(map[id.Node]bool, len(rev.Chosen.List))
	for _, t := range rev.Chosen.List {
		isTarget[t.ID] = true
	}
	known := make(map[id.Node]facts.Facts, len(isTarget))
	for _, c := range r.nodes {
		if isTarget[c.id] {
			known[c.id] = c.facts
		}
	}
	return r.evaluation().Artifacts(ctx, rev.Revision, rev.Chosen.List, known)
}

// hasArtifactBeyond reports whether the result has an artifact that an earlier revision lacks, or may lack.
func (r *resolution) hasArtifactBeyond(ctx context.Context, earlier *store.Revision) (bool, error) {
	had, err := r.artifactsOf(ctx, earlier)
	if fault.Is(err, fault.InvalidApp) {
		return true, nil // it does not expand with the facts that its nodes have now
	}
	return len(r.artifacts.Beyond(had)) > 0, err
}
