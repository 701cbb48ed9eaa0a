package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/store"
)

// MemberUndoer is what a Reconciler must also be, for trains.
type MemberUndoer interface {
	// RollBackMember takes the next step in rolling back a member of a train that has failed.
	RollBackMember(ctx context.Context, proposalID string) error
}

// dueTrains looks, without locks, for the trains that the leader must act on.
func dueTrains(ctx context.Context, q db.Reader) (due []id.Train, err error) {
	rows, err := q.UnendedTrains(ctx)
	if err != nil {
		return nil, err
	}
	trains, err := store.LoadTrains(ctx, q, rows...)
	if err != nil {
		return nil, err
	}
	if err := addOvertakers(ctx, q, trains); err != nil {
		return nil, err
	}
	for _, t := range trains {
		steps := len(t.ToRetry()) + len(t.ToRollBack()) + len(changedWaits(t))
		if steps > 0 || t.State == train.Approved || t.Next() != t.Position {
			due = append(due, t.ID)
		}
	}
	return due, nil
}

// tendTrain moves a train on, and does what it then calls for. The members whose turn it is are dispatched as any
// proposal is. It decides from the tables alone, so a new leader carries on in the same order.
func (s *Service) tendTrain(ctx context.Context, which id.Train) error {
	var t store.Train
	err := s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) (err error) {
		if err := settleMembers(ctx, tx, which); err != nil {
			return err
		}
		t, err = advanceTrain(ctx, tx, which)
		return err
	})
	if err != nil {
		return err
	}
	if t.State == train.Approved {
		return s.startApprovedTrain(ctx, t)
	}
	var failures []error
	for _, m := range t.ToRetry() {
		failures = append(failures, aboutMember(m.Project, s.retryMember(ctx, t.ProposalOf(m))))
	}
	for _, m := range t.ToRollBack() {
		failures = append(failures, aboutMember(m.Project, s.rollBackMember(ctx, m)))
	}
	if err := errors.Join(failures...); err != nil || t.Row.HeldReason == "" {
		return err
	}
	return s.noteTrainHeld(ctx, which, new(fault.Error))
}

// settleMembers judges the members of a train at the gate again, since a signature can expire while it waits.
func settleMembers(ctx context.Context, tx *store.Tx, which id.Train) error {
	t, err := tx.LockTrain(ctx, which)
	if err != nil || !t.State.IsOpen() {
		return err
	}
	for _, p := range t.Proposals {
		if p.Proposal.ClosedAt != nil {
			continue
		}
		if _, err := settle(ctx, tx, &p); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) startApprovedTrain(ctx context.Context, t store.Train) error {
	// These are checked again in the transaction. Here they save resolving every member while one is held.
	for _, p := range t.Proposals {
		start, err := admission.StartOf(ctx, s.store.Read(), p, policy.Dispatch)
		if err != nil {
			return err
		}
		start.OutOfTurn = nil
		if err := policy.Admit(start); err != nil {
			return aboutMember(p.Project.Name, err)
		}
	}
	checked := s.stalenessOfMembers(ctx, t)
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		t, err := advanceTrain(ctx, tx, t.ID)
		if err != nil || t.State != train.Approved {
			return err
		}
		for _, p := range t.Proposals {
			if stale := checked[p.Proposal.ID].refusal; fault.Is(stale, fault.StaleRevision) {
				return tx.EndProposal(ctx, ledger.Gate, p, fault.StaleRevision, text.Storable(stale.Error(), 2000))
			}
		}
		return startTrain(ctx, tx, ledger.Gate, t, checked, "every member has passed the gate, and their bases are taken")
	})
}

// retryMember gives a member the try that a retry of its train asked for. If that is refused, the train ends.
func (s *Service) retryMember(ctx context.Context, member store.Proposal) error {
	checked := s.stalenessOf(ctx, member)
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		t, err := advanceTrain(ctx, tx, member.Train())
		if err != nil {
			return err
		}
		owed := t.ToRetry()
		i := slices.IndexFunc(owed, func(m train.Member) bool { return m.Proposal == member.Proposal.ID })
		if i < 0 {
			return nil
		}
		p := t.ProposalOf(owed[i])
		if err = admitAgain(ctx, tx, p, policy.Retry, checked); err == nil {
			err = startRetry(ctx, tx, ledger.Gate, p, owed[i].Try, fmt.Sprintf("another try, as train %s was retried", t.ID))
		}
		if err != nil && fault.From(err).Cause.Class() == fault.ClassRefused {
			// The refusal's own words may quote a var, and a train's detail goes to chats.
			why := fmt.Sprintf("%s cannot be tried again [%s]", owed[i], fault.From(err).Cause)
			_, err = moveTrain(ctx, tx, ledger.Gate, t, t.Cancel(why))
		}
		return err
	})
}

func (s *Service) rollBackMember(ctx context.Context, m train.Member) error {
	undoer, can := s.reconciler.(MemberUndoer)
	if !can {
		return fault.New(fault.Unsupported, "this server cannot roll back a member of a train")
	}
	return undoer.RollBackMember(ctx, string(m.Proposal))
}

// noteTrainHeld writes down why a train waits. An error with no reason says that it no longer does.
func (s *Service) noteTrainHeld(ctx context.Context, which id.Train, why *fault.Error) error {
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		t, err := tx.LockTrain(ctx, which)
		reason, detail := string(why.Cause), text.Storable(why.Message, 2000)
		if err != nil || t.State.IsFinal() || (t.Row.HeldReason == reason && t.Row.HeldDetail == detail) {
			return err
		}
		if reason != "" && reason != t.Row.HeldReason {
			tx.Record(ledger.Receipt{
				Kind: ledger.TrainHeld, Actor: ledger.Gate, Subject: t.Subject(), Reason: why.Cause,
				Summary: "waiting: " + detail,
			})
		}
		return tx.HoldTrain(ctx, which, reason, detail)
	})
}
