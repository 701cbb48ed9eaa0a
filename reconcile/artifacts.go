package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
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
	if err := r.warnOfOldChecksums(ctx); err != nil {
		return err
	}
	return r.dropUntrueLabel(ctx)
}

// warnOfOldChecksums finds a new version whose checksum was forgotten. A node fetches no file that it has already,
// so it would go on running the earlier build under the new name, and the deploy would succeed.
func (r *resolution) warnOfOldChecksums(ctx context.Context) error {
	if r.running == nil || !r.version.isRead || r.running.Version == r.result.Version {
		return nil
	}
	had, err := r.artifactsOf(ctx, r.running)
	if fault.Is(err, fault.InvalidApp) {
		return nil
	}
	names := map[revision.Use]string{}
	for _, use := range had {
		names[use.Identity()] = use.Name
	}
	tasks := map[string]bool{}
	for _, use := range r.artifacts {
		if was, isSame := names[use.Identity()]; isSame && use.Kind == revision.DownloadArtifact && was != use.Name {
			tasks[use.By] = true
		}
	}
	if len(tasks) > 0 {
		r.warn("The address of %s is new, and its checksum is not, so nodes keep the file that they have. "+
			"If this version has another file, give its checksum too.", text.List(text.Keys(tasks)))
	}
	return err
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
