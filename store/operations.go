package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/operation"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// LoadInstalls returns the approved revision that each of a project's nodes has, by the nodes' names.
// Which of them are connected is for the caller to add.
func (s *Store) LoadInstalls(ctx context.Context, q db.Reader, project int64) ([]operation.Install, error) {
	rows, err := q.OperableInstalls(ctx, project)
	if err != nil {
		return nil, err
	}
	installs, deploys := make([]operation.Install, len(rows)), map[id.Proposal]operation.Deploy{}
	for i, row := range rows {
		if _, loaded := deploys[row.ProposalID]; !loaded {
			rev, err := s.RevisionIn(ctx, q, row.Digest)
			if err != nil {
				return nil, err
			}
			deploys[row.ProposalID] = operation.Deploy{
				Revision: &rev.Revision, Digest: row.Digest, Proposal: row.ProposalID,
				DispatchedAt: timeOrZero(row.DispatchedAt), Succeeded: row.Succeeded,
			}
		}
		installs[i] = operation.Install{
			Node: row.ID, Name: row.Name, Labels: row.Labels, Deploy: deploys[row.ProposalID],
			Phase: row.Phase, Health: row.Health, Drained: row.Drained,
			Cordoned: row.Cordoned, Facts: row.Facts, OtherPool: row.OtherPool,
		}
	}
	return installs, nil
}

// LoadOccupants returns as much of a project's line as matters to what has passed the gate.
func LoadOccupants(ctx context.Context, q db.Reader, project int64) (operation.Line, error) {
	rows, err := q.ProjectOccupants(ctx, project)
	return operation.Line{Occupants: convert(rows, func(row db.ProjectOccupantsRow) operation.Occupant {
		return operation.Occupant{
			Proposal: row.ProposalID, Operation: row.Operation, State: row.State, IsRollback: row.IsRollback, InWave: row.InWave,
		}
	})}, err
}

// LoadLine returns all that runs in a project, or waits to.
func LoadLine(ctx context.Context, q db.Reader, project int64) (operation.Line, error) {
	line, err := LoadOccupants(ctx, q, project)
	if err != nil {
		return line, err
	}
	waiting, err := q.WaitingProposals(ctx, project)
	if err != nil {
		return line, err
	}
	line.Waiting = convert(waiting, func(row db.WaitingProposalsRow) operation.Waiter {
		return operation.Waiter{Proposal: row.ID, Operation: row.Operation, Scheduled: row.Scheduled}
	})
	trains, err := q.TakingTrains(ctx, []int64{project})
	if err != nil || len(trains) == 0 {
		return line, err
	}
	line.Train = operation.Train{ID: trains[0].ID, State: trains[0].State, Held: fault.Reason(trains[0].HeldReason)}
	line.Train.HasPausedMember, err = q.HasPausedMember(ctx, string(line.Train.ID))
	return line, err
}

// PolicyFor returns as much of its project's policy as applies to a proposal.
func PolicyFor(ctx context.Context, q db.Reader, p Proposal) (policy.Policy, error) {
	gate, err := PolicyOf(ctx, q, p.Project)
	return gate.For(p.Proposal.Change), err
}

// renewPausedFence gives a project's paused deploy the next generation. An operation raises its nodes' fences,
// and they would otherwise refuse that deploy when it goes on.
func (tx *Tx) renewPausedFence(ctx context.Context, project int64) error {
	paused, err := tx.ActiveRollout(ctx, project)
	if IsMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	generation, err := tx.NextGeneration(ctx, project)
	if err != nil {
		return err
	}
	return tx.SetGeneration(ctx, paused.ID, generation)
}
