package reconcile

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/store"
)

// RollBackMember fails a member of a train that is rolling back, and so starts its ordinary automatic rollback.
// A rollout that is under way is first paused, so call it until the member has failed.
func (s *Service) RollBackMember(ctx context.Context, proposalID string) error {
	member, err := lookup.Proposal(ctx, s.store.Read(), id.Proposal(proposalID))
	if err != nil {
		return err
	}
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error {
		// This keeps the train's state, and which try is the last, from changing.
		if _, err := tx.LockProject(ctx, member.Project.ID); err != nil {
			return err
		}
		row, err := tx.GetTrain(ctx, member.Train())
		if err != nil || row.State != train.RollingBack {
			return err
		}
		last, err := lookup.LastTry(ctx, tx, member.Proposal.ID)
		if err != nil {
			return err
		}
		p, last, err := lockRollout(ctx, tx, last)
		if err != nil {
			return err
		}
		switch {
		case last.State == rollout.Running:
			return pauseMember(ctx, tx, term, p, last)
		case last.State == rollout.Paused:
			return s.abandonMember(ctx, tx, term, p, last)
		case last.State.IsFinal() && p.Proposal.SucceededAt != nil:
			if err := admission.Admit(ctx, tx, p, policy.Rollback); err != nil {
				return err
			}
			return s.failMember(ctx, tx, term, p, last)
		}
		return nil
	})
}

// holdsTrain reports whether a rollout is a paused try of a member of a running train.
func holdsTrain(ctx context.Context, q db.Reader, r rollout.Rollout) (bool, error) {
	if r.State != rollout.Paused || !r.Cause.IsTry() {
		return false, nil
	}
	p, err := lookup.Proposal(ctx, q, r.ProposalID)
	if err != nil || p.Train() == "" {
		return false, err
	}
	row, err := q.GetTrain(ctx, p.Train())
	return row.State == train.Running, err
}

// pauseMember lets the wave in hand end, so that no task is cut short.
func pauseMember(ctx context.Context, tx *store.Tx, term int64, p store.Proposal, r rollout.Rollout) error {
	paused, err := r.Pause(fmt.Sprintf("its train %s has failed", p.Train()))
	if err != nil {
		return err
	}
	tx.RecordRollout(p, paused, term, ledger.Receipt{
		Kind: ledger.RolloutPaused, Actor: ledger.Reconciler, Summary: "paused: " + paused.Detail,
	})
	return tx.UpdateRollout(ctx, paused)
}

func (s *Service) abandonMember(ctx context.Context, tx *store.Tx, term int64, p store.Proposal, r rollout.Rollout) error {
	runs, err := store.LoadRuns(ctx, tx, r.ID)
	if err != nil {
		return err
	}
	endings, betweenWaves := rollout.SkipTheRest(runs, "its train has failed")
	if !betweenWaves {
		return nil
	}
	if err := tx.FinishRuns(ctx, ledger.Reconciler, endings...); err != nil {
		return err
	}
	r.Detail = "it had not reached every node"
	return s.failMember(ctx, tx, term, p, r)
}

// failMember leaves the rows as a failure of the member's own would have, so that status, retries and
// later rollbacks need no other case. The receipt of its success stands.
func (s *Service) failMember(ctx context.Context, tx *store.Tx, term int64, p store.Proposal, r rollout.Rollout) error {
	if err := tx.RetractSuccess(ctx, r.ID); err != nil {
		return err
	}
	p.Proposal.SucceededAt = nil
	// Nodes that it left behind are no longer owed it.
	rollouts, err := tx.RolloutsOfProposal(ctx, p.Proposal.ID)
	if err != nil {
		return err
	}
	for _, earlier := range rollouts {
		if err := tx.RestoreUntouched(ctx, earlier); err != nil {
			return err
		}
	}
	r.State, r.Detail = rollout.Failed, fmt.Sprintf("%s; then its train %s failed", r.Detail, p.Train())
	return s.rollBack(ctx, tx, term, p, r)
}
