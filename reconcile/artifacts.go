package reconcile

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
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
	if !r.version.isRead || hasRunAsItIs {
		return nil
	}
	// A stop leaves the files on the nodes, and the checksum among the carried vars.
	deployed, err := r.lastDeployed(ctx)
	if err != nil || deployed == nil || deployed.Version == r.result.Version {
		return err
	}
	had, err := r.artifactsOf(ctx, deployed)
	if fault.Is(err, fault.InvalidApp) {
		return nil
	}
	if err != nil {
		return err
	}
	requests := map[revision.Use]digest.Digest{}
	for _, use := range had {
		requests[use.Identity()] = use.Request
	}
	given := strings.ToLower(strings.Join(slices.Collect(maps.Values(r.intent.GetVars())), " "))
	for _, use := range r.artifacts {
		was, isSame := requests[use.Identity()]
		isMoved := isSame && use.Kind == revision.DownloadArtifact && use.Digest != "" && was != use.Request
		if isMoved && !strings.Contains(given, use.Digest.Hex()) {
			return fault.New(fault.InvalidArgument, "%s has a new address with this version, and still the checksum of the "+
				"last deployed build, so nodes would keep that build", use.By).
				WithHint("Give the new build's checksum. If it really is the same file, say so with: --var sha256=%s", use.Digest.Hex())
		}
	}
	return nil
}

// artifactsOf works them out from the revision itself, so it serves for one of any age, and of any project of the org.
func (r *resolution) artifactsOf(ctx context.Context, rev *store.Revision) (revision.Uses, error) {
	return r.evaluation().Artifacts(ctx, rev.Revision, rev.Chosen.List, r.factsOfTargets(rev))
}

// artifactsRunBy is artifactsOf, with each one doubtful that no node has reported to have run.
func (r *resolution) artifactsRunBy(ctx context.Context, rev *store.Revision) (revision.Uses, error) {
	evidence, err := store.LoadEvidence(ctx, r.store.Read(), rev)
	if err != nil {
		return nil, err
	}
	return r.evaluation().ArtifactsRun(ctx, rev.Revision, rev.Chosen.List, r.factsOfTargets(rev), evidence)
}

func (r *resolution) factsOfTargets(rev *store.Revision) map[id.Node]facts.Facts {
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
	return known
}

// hasArtifactBeyond reports whether the result has an artifact that an earlier revision lacks, or may lack.
func (r *resolution) hasArtifactBeyond(ctx context.Context, earlier *store.Revision) (bool, error) {
	had, err := r.artifactsOf(ctx, earlier)
	if fault.Is(err, fault.InvalidApp) {
		return true, nil // it does not expand with the facts that its nodes have now
	}
	return len(r.artifacts.Beyond(had)) > 0, err
}
