package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Prepare resolves an intent to an exact revision. It contacts no node and
// changes no desired state: all that it writes is content, under its hash.
func (s *Service) Prepare(ctx context.Context, intent *deployv1.ReconcileIntent) (*deployv1.ReconcileRevision, error) {
	r, err := s.begin(ctx, intent)
	if err != nil {
		return nil, err
	}
	return r.prepare(ctx)
}

func (r *resolution) prepare(ctx context.Context) (*deployv1.ReconcileRevision, error) {
	if isOperation(r.intent) {
		return r.prepareOperation(ctx)
	}
	succeeded, err := r.revisionOf(ctx, r.store.Read().LastSucceeded)
	if err != nil {
		return nil, err
	}
	if succeeded != nil && succeeded.Kind == revision.Apply {
		r.running = succeeded
	} else if r.running, err = r.revisionOf(ctx, r.store.Read().LastAppliedPlan); err != nil {
		return nil, err
	}
	if r.rolledBack, err = store.IsRolledBack(ctx, r.store.Read(), r.project); err != nil {
		return nil, err
	}
	if r.intent.GetDrain() != nil {
		if err := r.planDrain(ctx, succeeded); err != nil {
			return nil, err
		}
	}
	if r.intent.GetKind() != deployv1.Kind_KIND_STOP {
		if err := r.pinWhatIsReused(ctx); err != nil {
			return nil, err
		}
		if err := r.takeWhatIsPromoted(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.resolve(ctx); err != nil {
		return nil, err
	}
	r.forgetUnusedMembers()
	if err := r.tellJobApart(ctx); err != nil {
		return nil, err
	}
	if r.intent.GetPin() {
		r.intent.Ref, r.intent.Current, r.intent.Images = r.result.Source.Commit, false, digestsOf(r.result.Images)
	}
	if err := r.refuseToOrphanStack(); err != nil {
		return nil, err
	}
	if err := r.guardData(); err != nil {
		return nil, err
	}
	changes, err := r.changedFiles(ctx)
	if err != nil {
		return nil, err
	}
	if r.forecast, err = r.forecastTasks(ctx); err != nil {
		return nil, err
	}
	if err := r.settleArtifacts(ctx); err != nil {
		return nil, err
	}
	rev := r.result
	if rev.Kind == revision.Stop {
		if err := r.refuseOnlyToForget(); err != nil {
			return nil, err
		}
	}
	abandoned, err := r.store.Read().AbandonedNodes(ctx, r.project.ID)
	if err != nil {
		return nil, err
	}
	if abandoned != nil && rev.Kind == revision.Stop {
		r.warn("It may still run on %s, which was removed. Stop it there by hand.", text.List(abandoned))
	}
	if rev.Base.Digest != "" && !r.rolledBack && (succeeded == nil || succeeded.Digest != rev.Base.Digest) {
		r.warn("The rollout of %s has not succeeded, or not yet, or only as a dry run. This is compared with what ran before it, and some nodes may differ.", *r.project.BaseProposalID)
	}
	review, err := r.review(ctx, changes)
	if err != nil {
		return nil, err
	}
	targets, err := rev.Chosen.Encode()
	if err != nil {
		return nil, err
	}
	widening, err := r.widening(ctx)
	if err != nil {
		return nil, err
	}
	difference, err := r.difference(ctx, changes)
	if err != nil {
		return nil, err
	}
	if r.preview == nil {
		stored := db.PutRevisionParams{Digest: rev.Digest, Body: rev.Body, Targets: targets, Release: rev.Release}
		if imported := rev.Plan.Imports(); len(imported) > 0 {
			stored.Imports = imported.Digests()
		}
		if err := r.store.Autocommit().PutRevision(ctx, stored); err != nil {
			return nil, err
		}
	}
	return &deployv1.ReconcileRevision{
		Digest: string(rev.Digest), Canonical: rev.Body, Commit: rev.Source.Commit,
		Version: rev.Version, Artifacts: wire.Artifacts(r.artifacts.List()),
		Nodes: rev.Chosen.Names(rev.Kind.Action()), Intent: r.intent,
		Review: review, Widening: widening, Difference: difference,
	}, nil
}

// pinWhatIsReused writes into the intent what it takes from an earlier revision, so that dispatch takes the same.
func (r *resolution) pinWhatIsReused(ctx context.Context) (err error) {
	intent, from := r.intent, r.running
	switch {
	case intent.GetReuse() != "":
		from, err = r.store.Revision(ctx, digest.Digest(intent.GetReuse()))
	case from == nil && intent.GetCurrent():
		if from, err = r.revisionOf(ctx, r.store.Read().LastApply); err == nil && from == nil {
			err = fault.New(fault.NotRunning,
				"project %s has never been deployed, so there is no current release", r.project.Name)
		}
	}
	if err != nil {
		return err
	}
	if intent.GetCurrent() {
		intent.Reuse = string(from.Digest)
	}
	if from != nil && (intent.GetReuse() != "" || intent.GetKeepImages()) {
		intent.Images = digestsOf(from.Images)
	}
	intent.Pin = intent.GetPin() || r.project.Pin || intent.GetReuse() != ""
	return nil
}

// refuseToOrphanStack refuses a change after which nothing would stop the containers that run now.
func (r *resolution) refuseToOrphanStack() error {
	if r.running == nil || r.running.Plan.Runs() == nil || r.result.Kind == revision.Job {
		return nil
	}
	was := r.running.Plan.Stack.Name
	if is := r.result.Plan.Stack; is != nil && is.Name == was {
		return nil
	}
	return fault.New(fault.ProjectRunning, "the Compose stack %s is running, and this would leave it behind: the app has no stack now, or one of another name", was).
		WithHint("Stop it first, with: deployctl stop %s", r.project.Name)
}
