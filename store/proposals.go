package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// Proposal is a proposal's row together with its project's.
type Proposal db.GetProposalRow

// Subject returns what the proposal's receipts are about.
func (p Proposal) Subject() ledger.Subject {
	return ledger.Subject{
		Org: p.Project.Org, Project: p.Project.Name,
		Proposal: p.Proposal.ID, Digest: p.Proposal.Digest, Commit: p.Proposal.Commit, Version: p.Proposal.Version,
		Train: p.Train(), Operation: p.Proposal.Operation, Scheduled: p.Proposal.Scheduled,
	}
}

// Train returns the train that the proposal is a member of, or nothing.
func (p Proposal) Train() id.Train { return TrainID(p.Proposal.TrainID) }

var proposalEndings = map[fault.Reason]struct {
	state db.ProposalState
	kind  ledger.Kind
}{
	fault.Rejected:      {db.ProposalStateRejected, ledger.ProposalRejected},
	fault.Withdrawn:     {db.ProposalStateWithdrawn, ledger.ProposalWithdrawn},
	fault.Expired:       {db.ProposalStateExpired, ledger.ProposalExpired},
	fault.StaleRevision: {db.ProposalStateStale, ledger.ProposalStale},
}

// EndProposal ends an open proposal short of dispatch. It leaves a closed one as it is.
func (tx *Tx) EndProposal(ctx context.Context, by ledger.Actor, p Proposal, reason fault.Reason, detail string) error {
	ending := proposalEndings[reason]
	ended, err := tx.CloseProposal(ctx, db.CloseProposalParams{
		ID: p.Proposal.ID, State: ending.state, Reason: string(reason), Detail: detail,
	})
	if ended > 0 {
		tx.Record(ledger.Receipt{Kind: ending.kind, Actor: by, Subject: p.Subject(), Reason: reason, Summary: detail})
	}
	return err
}

// EndRivals ends the other open proposals of a winner's project as stale.
func (tx *Tx) EndRivals(ctx context.Context, by ledger.Actor, winner Proposal, detail string) error {
	open, err := tx.LockRivals(ctx, winner.Project.ID)
	if err != nil {
		return err
	}
	for _, rival := range open {
		if rival.ID == winner.Proposal.ID {
			continue
		}
		if err := tx.EndProposal(ctx, by, Proposal{rival, winner.Project}, fault.StaleRevision, detail); err != nil {
			return err
		}
	}
	return nil
}

// WholeOf returns the id of a proposal's train, or its own if it stands alone.
func WholeOf(p db.Proposal) string {
	if p.TrainID != nil {
		return string(*p.TrainID)
	}
	return string(p.ID)
}
