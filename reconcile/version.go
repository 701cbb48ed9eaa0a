package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/store"
)

// versioning is the version that an app is read with.
type versioning struct {
	name string
	// keptFrom is the earlier revision that has it, if the intent gives none.
	keptFrom *store.Revision
	// isRead is set once the app has turned out to read it. Otherwise it is only a label.
	isRead bool
}

// findVersion looks again at dispatch. So a proposal that was prepared during another's rollout goes stale if that
// succeeds, and does not put the earlier build back.
func (r *resolution) findVersion(ctx context.Context) (v versioning, err error) {
	switch {
	case r.intent.GetVersion() != "" || r.intent.GetFrom() != "":
		return versioning{name: r.intent.GetVersion()}, nil
	case r.dispatched != nil:
		v.keptFrom = r.approved
	case r.intent.GetReuse() != "":
		v.keptFrom, err = r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
	default:
		v.keptFrom, err = r.lastDeployed(ctx)
	}
	if err != nil || v.keptFrom == nil || v.keptFrom.Version == "" {
		return versioning{}, err
	}
	v.name = v.keptFrom.Version
	return v, nil
}

// lastDeployed is what runs now or, after a stop, what ran until then. It is nil if no deploy has succeeded.
func (r *resolution) lastDeployed(ctx context.Context) (*store.Revision, error) {
	deployed, err := r.revisionOf(ctx, r.store.Read().LastSucceededApply)
	if deployed != nil || err != nil {
		return deployed, err
	}
	return r.revisionOf(ctx, r.store.Read().LastAppliedPlan)
}

func (v versioning) isKeptLabel() bool { return v.keptFrom != nil && !v.isRead }

// versionOf leaves a label off at dispatch if Prepare did, since only Prepare looks at the artifacts.
func (r *resolution) versionOf(app manifest.App) string {
	if r.version.isKeptLabel() && r.approved != nil && r.approved.Version == "" {
		return ""
	}
	return app.Version
}

// dropUntrueLabel takes off a label that was kept from a revision with other files or artifacts.
func (r *resolution) dropUntrueLabel(ctx context.Context) error {
	if !r.version.isKeptLabel() {
		return nil
	}
	if labelled := r.version.keptFrom; labelled.Release == r.result.Release {
		if isNew, err := r.hasArtifactBeyond(ctx, labelled); err != nil || !isNew {
			return err
		}
	}
	r.result.Version = ""
	return r.seal()
}

// carriesVersion reports whether the result has the deployed version because the intent names none.
func (r *resolution) carriesVersion() bool {
	goesByEarlier := r.intent.GetRollback() || r.intent.GetSavedPlan() != nil
	return r.result.Version != "" && r.version.keptFrom != nil && !goesByEarlier
}
