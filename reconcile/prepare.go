package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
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
	inEffect, err := r.revisionOf(ctx, r.store.Read().LastInEffect)
	if err != nil {
		return nil, err
	}
	if inEffect != nil && inEffect.Kind == revision.Apply {
		r.running = inEffect
	}
	applying := r.intent.GetKind() == deployv1.Kind_KIND_APPLY
	r.intent.Pin = applying && (r.intent.GetPin() || r.project.Pin)
	if err := r.resolve(ctx); err != nil {
		return nil, err
	}
	rev := r.result
	if r.intent.GetPin() {
		r.intent.Ref = rev.Source.Commit
	}
	if rev.Base.Digest != "" && (inEffect == nil || inEffect.Digest != rev.Base.Digest) {
		r.warn("The last rollout did not succeed, so some nodes may not run what this is compared with.")
	}
	review, err := r.review(ctx)
	if err != nil {
		return nil, err
	}
	targets, err := rev.Chosen.Encode()
	if err != nil {
		return nil, err
	}
	nodes := rev.Chosen.Names(revision.ActionStop)
	if applying {
		nodes = rev.Chosen.Names(revision.ActionApply)
	}
	return &deployv1.ReconcileRevision{
		Digest: string(rev.Digest), Canonical: rev.Body, Commit: rev.Source.Commit, Nodes: nodes, Intent: r.intent, Review: review,
	}, r.store.Read().PutRevision(ctx, rev.Digest, rev.Body, targets)
}
