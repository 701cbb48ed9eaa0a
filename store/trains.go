package store

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/train"
)

// Train is a train with its row, and those of its members.
type Train struct {
	train.Train
	Row db.Train
	// Proposals are in the order of the members.
	Proposals []Proposal
}

// Subject returns what the train's own receipts are about.
func (t Train) Subject() ledger.Subject {
	return ledger.Subject{Org: t.Row.Org, Train: t.ID, Digest: t.Row.Digest}
}

// ProposalOf returns a member's row.
func (t Train) ProposalOf(m train.Member) Proposal {
	return t.Proposals[slices.IndexFunc(t.Proposals, func(p Proposal) bool { return p.Proposal.ID == m.Proposal })]
}

// TrainID reads a column that may be null.
func TrainID(column *id.Train) id.Train {
	if column == nil {
		return ""
	}
	return *column
}

// PositionOf converts a row.
func PositionOf(row db.Train) train.Position {
	return train.Position{State: row.State, Stage: int(row.Stage), Detail: row.Detail, RetriedAfter: row.RetriedAfter}
}

// LoadTrains adds to each row what has come of its members.
func LoadTrains(ctx context.Context, q db.Reader, rows ...db.Train) ([]Train, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	trains, byID := make([]Train, len(rows)), make(map[id.Train]*Train, len(rows))
	for i, row := range rows {
		trains[i] = Train{Train: train.Train{ID: row.ID, Position: PositionOf(row)}, Row: row}
		byID[row.ID] = &trains[i]
	}
	members, err := q.TrainMembers(ctx, convert(rows, func(row db.Train) string { return string(row.ID) }))
	if err != nil {
		return nil, err
	}
	proposals := convert(members, func(m db.TrainMembersRow) string { return string(m.Proposal.ID) })
	rollouts, err := q.ProposalRollouts(ctx, proposals, 0)
	if err != nil {
		return nil, err
	}
	byProposal := map[id.Proposal][]db.Rollout{}
	for _, r := range rollouts {
		byProposal[r.ProposalID] = append(byProposal[r.ProposalID], r)
	}
	for _, m := range members {
		t := byID[*m.Proposal.TrainID]
		t.Members = append(t.Members, memberOf(t.Row, m, byProposal[m.Proposal.ID]))
		t.Proposals = append(t.Proposals, Proposal{m.Proposal, m.Project})
	}
	return trains, nil
}

func memberOf(of db.Train, row db.TrainMembersRow, rollouts []db.Rollout) train.Member {
	p := row.Proposal
	m := train.Member{
		Proposal: p.ID, Project: row.Project.Name, Stage: int(p.Stage), Job: p.Kind == revision.Job,
		Pending: p.State == db.ProposalStatePending, Closed: p.ClosedBy != "",
		Succeeded: p.SucceededAt != nil, Idle: p.Kind == revision.Check,
		RanBefore: row.RanBefore, OwesNodes: row.OwesNodes, Drained: row.Drained,
	}
	if p.ClosedAt != nil && p.State != db.ProposalStateDispatched {
		m.Dropped, m.DroppedDetail = fault.Reason(p.Reason), p.Detail
	}
	for _, r := range rollouts {
		if r.Cause == policy.Rollback {
			m.Rollback = RolloutOf(r)
			continue
		}
		m.Try, m.Rollback = RolloutOf(r), rollout.Rollout{}
		// Only an apply or a stop has its success noted on the proposal.
		if !p.Kind.ChangesDesiredState() && r.State == rollout.Succeeded && (!r.DryRun || p.Kind == revision.Check) {
			m.Succeeded = true
		}
	}
	m.Idle = m.Idle || (m.IsDispatched() && !row.HasRuns)
	m.Irreversible = m.Try.Pace.OnFailure != plan.RollBack || row.Project.InDoubt || slices.Contains(of.InDoubt, p.ProjectID)
	return m
}

// LoadTrain returns one train.
func LoadTrain(ctx context.Context, q db.Reader, which id.Train) (Train, error) {
	row, err := q.GetTrain(ctx, which)
	if err != nil {
		return Train{}, err
	}
	trains, err := LoadTrains(ctx, q, row)
	if err != nil {
		return Train{}, err
	}
	return trains[0], nil
}

// LockTrain locks the org's settings and all of a train's projects and members, and returns the train as it then is.
func (tx *Tx) LockTrain(ctx context.Context, which id.Train) (Train, error) {
	row, err := tx.GetTrain(ctx, which)
	if err != nil {
		return Train{}, err
	}
	if _, err := tx.LockSettings(ctx, row.Org); err != nil {
		return Train{}, err
	}
	if err := tx.LockTrainProjects(ctx, string(which)); err != nil {
		return Train{}, err
	}
	if err := tx.LockTrainMembers(ctx, string(which)); err != nil {
		return Train{}, err
	}
	return LoadTrain(ctx, tx, which)
}

// UpdateTrain saves where a train stands. One that has ended gives its projects' bases back.
func (tx *Tx) UpdateTrain(ctx context.Context, t train.Train) error {
	tx.Nudge()
	err := tx.SaveTrain(ctx, db.SaveTrainParams{
		ID: t.ID, State: t.State, Stage: int32(t.Stage), Detail: t.Detail,
		RetriedAfter: t.RetriedAfter, Ended: t.State.IsFinal(),
	})
	if err != nil || !t.State.IsFinal() {
		return err
	}
	return tx.ReleaseBases(ctx, string(t.ID))
}
