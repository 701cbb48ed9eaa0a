package reconcile

import (
	"context"
	"maps"
	"slices"
	"strings"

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
	if err := r.refuseOldChecksums(ctx); err != nil {
		return err
	}
	return r.dropUntrueLabel(ctx)
}

// refuseOldChecksums finds a new version whose checksum was forgotten. A node fetches no file that it has already,
// so it would go on running the earlier build under the new name, and the deploy would succeed.
func (r *resolution) refuseOldChecksums(ctx context.Context) error {
	hasRunAsItIs := r.intent.GetRollback() || r.intent.GetFrom() != ""
	if r.running == nil || !r.version.isRead || r.running.Version == r.result.Version || hasRunAsItIs {
		return nil
	}
	had, err := r.artifactsOf(ctx, r.running)
	if fault.Is(err, fault.InvalidApp) {
		return nil
	}
	if err != nil {
		return err
	}
	names := map[revision.Use]string{}
	for _, use := range had {
		names[use.Identity()] = use.Name
	}
	given := strings.ToLower(strings.Join(slices.Collect(maps.Values(r.intent.GetVars())), " "))
	for _, use := range r.artifacts {
		was, isSame := names[use.Identity()]
		isMoved := isSame && use.Kind == revision.DownloadArtifact && use.Digest != "" && was != use.Name
		if isMoved && !strings.Contains(given, use.Digest.Hex()) {
			return fault.New(fault.InvalidArgument, "%s has a new address with this version, and still the checksum of the "+
				"build that runs, so nodes would keep that build", use.By).
				WithHint("Give the new build's checksum. If it really is the same file, say so with: --var sha256=%s", use.Digest.Hex())
		}
	}
	return nil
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
