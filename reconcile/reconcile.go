package reconcile

import (
	"bytes"
	"context"
	"errors"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// ReconcileApproved resolves the intent again, and dispatches it if that gives
// the approved revision byte for byte. Otherwise the proposal ends stale, the
// error names what differs, and no node is called.
//
// A rollout outlives its caller and even its leader, so the evidence is only
// what has been committed so far.
//
// The intent's clearance must name an approved proposal for that revision. The
// call returns once the rollout is committed, and does not wait for its runs.
// A repeated call returns the same rollout, as it then stands.
func (s *Service) ReconcileApproved(
	ctx context.Context, intent *deployv1.ReconcileIntent, approved *deployv1.ReconcileRevision,
) (*deployv1.ReconcileEvidence, error) {
	if intent.GetClearance() == nil {
		return nil, fault.New(fault.NotApproved, "the intent has no clearance from the gate")
	}
	p, err := lookup.Proposal(ctx, s.store.Read(), id.Proposal(intent.GetClearance().GetProposalId()))
	if err != nil {
		return nil, err
	}
	if given := digest.Of(approved.GetCanonical()); given != p.Proposal.Digest ||
		string(given) != approved.GetDigest() {
		return nil, fault.New(fault.DigestMismatch,
			"proposal %s is for revision %s, not %s", p.Proposal.ID, p.Proposal.Digest.Short(), given.Short())
	}
	return s.reconcileProposal(ctx, intent, p)
}

// Reconcile dispatches an intent that nobody has approved, and its receipt says
// so. The caller owns the decision to skip approval.
//
// With a clearance, it dispatches that proposal, which must need no approvals.
// Without one, it prepares the intent and opens a proposal of its own.
func (s *Service) Reconcile(
	ctx context.Context, intent *deployv1.ReconcileIntent,
) (*deployv1.ReconcileEvidence, error) {
	if intent.GetClearance() == nil {
		return s.reconcileUnproposed(ctx, intent)
	}
	p, err := lookup.Proposal(ctx, s.store.Read(), id.Proposal(intent.GetClearance().GetProposalId()))
	if err != nil {
		return nil, err
	}
	if needed := p.Proposal.ApprovalsRequired; needed > 0 {
		return nil, fault.New(fault.NotApproved,
			"proposal %s needs %s, and cannot skip them", p.Proposal.ID, text.Count(needed, "approval"))
	}
	return s.reconcileProposal(ctx, intent, p)
}

func (s *Service) reconcileProposal(
	ctx context.Context, intent *deployv1.ReconcileIntent, p store.Proposal,
) (*deployv1.ReconcileEvidence, error) {
	if p.Proposal.State == db.ProposalStateDispatched {
		return s.evidence(ctx, p.Proposal)
	}
	r, err := s.begin(ctx, intent)
	if err != nil {
		return nil, err
	}
	if r.project.ID != p.Project.ID {
		return nil, fault.New(fault.InvalidArgument, "proposal %s belongs to another project", p.Proposal.ID)
	}
	// These are checked again in the transaction. Here they only save a fetch.
	if err := errors.Join(r.view.Err(), refuseUnlessApproved(p.Proposal)); err != nil {
		return nil, fault.From(err)
	}
	if !intent.GetClearance().GetExempt() {
		p.Proposal.Exception = ""
	}
	if err := admission.Admit(ctx, s.store.Read(), p, policy.Dispatch); err != nil {
		return nil, err
	}
	if r.approved, err = s.store.Revision(ctx, p.Proposal.Digest); err != nil {
		return nil, err
	}
	err = r.resolveAgain(ctx)
	if fault.Is(err, fault.StaleRevision) {
		return nil, s.endStale(ctx, p, err)
	}
	if err != nil {
		return nil, err
	}
	if err := s.dispatching.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	err = panics.Catch(func() error {
		defer s.dispatching.Release(1)
		return s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error {
			return r.dispatch(ctx, tx, term, p.Proposal.ID, intent.GetClearance())
		})
	})
	if fault.Is(err, fault.StaleRevision) {
		return nil, s.endStale(ctx, p, err)
	}
	if err != nil {
		return nil, err
	}
	return s.evidence(ctx, p.Proposal)
}

// resolveAgain fails with the reason stale_revision if the intent no longer
// gives the approved bytes. Any other error means that it could not tell.
func (r *resolution) resolveAgain(ctx context.Context) error {
	if r.approved.Kind.IsOperation() {
		return r.checkOperation(ctx)
	}
	err := r.resolve(ctx)
	if err == nil {
		if bytes.Equal(r.result.Body, r.approved.Body) {
			return nil
		}
		return fault.New(fault.StaleRevision, "%s", differences(r.approved, &r.result))
	}
	switch f := fault.From(err); {
	case f.Cause == fault.RepositoryNotFound || f.Cause == fault.NoAccess:
		// A server in trouble looks like this too, and so does a credential that is being replaced.
	case f.Cause == fault.RefNotAllowed || f.Cause == fault.UnsignedCommit ||
		f.Cause.Class() == fault.ClassInvalid || f.Cause.Class() == fault.ClassMissing:
		return fault.New(fault.StaleRevision, "the intent no longer resolves: %s", f.Message)
	}
	return err
}

func (s *Service) endStale(ctx context.Context, p store.Proposal, cause error) error {
	err := s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		return tx.EndProposal(ctx, ledger.Reconciler, p, fault.StaleRevision, text.Storable(cause.Error(), 2000))
	})
	if err != nil {
		return err
	}
	return fault.From(cause).WithHint("No node was called. %s", policy.AgainHint(store.WholeOf(p.Proposal)))
}

func (s *Service) reconcileUnproposed(
	ctx context.Context, intent *deployv1.ReconcileIntent,
) (*deployv1.ReconcileEvidence, error) {
	r, err := s.begin(ctx, intent)
	if err != nil {
		return nil, err
	}
	prepared, err := r.prepare(ctx)
	if err != nil {
		return nil, err
	}
	var p store.Proposal
	err = s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error {
		version, err := tx.LockSettings(ctx, r.project.Org)
		if err != nil {
			return err
		}
		if p, err = propose.Open(ctx, tx, ledger.Reconciler, r.project, prepared, propose.Request{}); err != nil {
			return err
		}
		if err := tx.SetVerdict(ctx, db.SetVerdictParams{
			ID: p.Proposal.ID, State: db.ProposalStateApproved, Approvers: []string{},
		}); err != nil {
			return err
		}
		return r.dispatch(ctx, tx, term, p.Proposal.ID, &deployv1.Clearance{SettingsVersion: version})
	})
	if err != nil {
		return nil, err
	}
	return s.evidence(ctx, p.Proposal)
}

func (s *Service) evidence(ctx context.Context, p db.Proposal) (*deployv1.ReconcileEvidence, error) {
	loaded := &deployv1.Proposal{Id: string(p.ID)}
	err := s.store.Snapshot(ctx, func(q db.Reader) error { return reply.AddRollouts(ctx, q, reply.WithRuns, loaded) })
	return &deployv1.ReconcileEvidence{
		ProposalId: string(p.ID), Digest: string(p.Digest), Rollout: loaded.GetRollout(),
	}, err
}
