package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/store"
)

// planTry plans a dispatch or, given what remains, a retry.
func planTry(
	ctx context.Context, q db.Reader, p store.Proposal, r rollout.Rollout,
	rev *store.Revision, nodes []candidate, retry *rollout.Remaining,
) (rollout.Plan, error) {
	presence := make(map[id.Node]rollout.Presence, len(nodes))
	for _, c := range nodes {
		presence[c.id] = rollout.Presence{
			Name: c.name, Labels: c.labels, Connected: c.connected,
			Cordoned: c.cordoned, DryRun: c.facts.Has(facts.DryRun), Unwell: c.unwell,
		}
	}
	try := rollout.Try{
		Proposal: r.ProposalID, Revision: rev.Revision, Chosen: rev.Chosen, Nodes: presence, Retry: retry,
	}
	if p.Train() != "" {
		turnstiles, err := store.LoadTurnstiles(ctx, q, r.ID)
		if err != nil {
			return rollout.Plan{}, err
		}
		try.Turnstile = turnstiles[r.ID]
	}
	return try.Plan()
}

// planAsked gives runs to a rollout that a person asked for. Any server takes that request, and only the leader knows
// who is connected.
func (s *Service) planAsked(
	ctx context.Context, tx *store.Tx, p store.Proposal, r rollout.Rollout, view fleet.View,
) (planned bool, err error) {
	if r.Cause == policy.Rollback {
		return planFinish(ctx, tx, r)
	}
	return s.planRetry(ctx, tx, p, r, view)
}

func (s *Service) planRetry(
	ctx context.Context, tx *store.Tx, p store.Proposal, r rollout.Rollout, view fleet.View,
) (planned bool, err error) {
	history, err := store.LoadHistory(ctx, tx, p.Proposal)
	if err != nil {
		return false, err
	}
	left := history.Remaining()
	if len(left.Owed) == 0 {
		return false, nil
	}
	rev, err := s.store.RevisionIn(ctx, tx, p.Proposal.Digest)
	if err != nil {
		return false, err
	}
	nodes, err := listNodes(ctx, tx, p.Project, view)
	if err != nil {
		return false, err
	}
	runs, err := planTry(ctx, tx, p, r, rev, nodes, &left)
	if err != nil {
		return false, err
	}
	return true, tx.AddRuns(ctx, r, runs)
}

// start begins a rollout that the leader has decided on by itself. The transaction has locked the project.
func (s *Service) start(
	ctx context.Context, tx *store.Tx, term int64, p store.Proposal,
	cause policy.Cause, pace plan.Pace, work []rollout.Assignment, why string,
) error {
	if err := admission.Admit(ctx, tx, p, cause); err != nil {
		return err
	}
	r, err := tx.StartRollout(ctx, ledger.Reconciler.Name, p, cause, term, pace)
	if err != nil {
		return err
	}
	tx.RecordRollout(p, r, term, ledger.Receipt{Kind: ledger.RolloutStarted, Actor: ledger.Reconciler, Summary: why})
	return s.launch(ctx, tx, p, r, rollout.Plan{Assignments: work}, fleet.View{})
}
