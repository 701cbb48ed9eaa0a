package operator

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Lead dispatches approved proposals, advances trains, expires old proposals, opens those that git, saved plans
// and schedules call for, keeps rights from SSO up to date, sums up health, and posts to webhooks and forges, until ctx ends.
// It is a duty of the leader.
// An approval is a row, so it outlives whichever server took it.
func (s *Service) Lead(ctx context.Context) {
	d := dispatcher{Service: s}
	defer d.running.Wait()
	report := func(err error) { s.log.Warn("cannot tend proposals", "error", err) }
	d.running.Go(func() { wake.Every(ctx, time.Hour, s.store.Autocommit().ForgetOldIdempotencyKeys, report) })
	d.running.Go(func() { wake.Every(ctx, trustInterval, s.settleForTrust, report) })
	d.running.Go(func() { s.watchGit(ctx) })
	d.running.Go(func() { s.proposeSavedPlans(ctx) })
	d.running.Go(func() { s.scheduler.Lead(ctx) })
	d.running.Go(func() { s.auth.KeepConfirming(ctx) })
	d.running.Go(func() { s.feed.SumUpHealth(ctx) })
	d.running.Go(func() { s.feed.PostWebhooks(ctx) })
	d.running.Go(func() { s.publish.Publish(ctx) })
	wake.Loop(ctx, s.store.GateChanged, time.Second, d.pass, report)
}

// dispatcher tries each proposal and each train on its own, so that one slow repository delays no other.
type dispatcher struct {
	*Service
	running   sync.WaitGroup
	proposals attempts[id.Proposal]
	trains    attempts[id.Train]
}

func (d *dispatcher) pass(ctx context.Context) error {
	// First, so that no vote counts on a right that has lapsed.
	if err := d.auth.LapseOverdue(ctx); err != nil {
		return err
	}
	due, err := d.store.Read().DueProposals(ctx)
	if err != nil {
		return err
	}
	var failures []error
	var approved []id.Proposal
	for _, p := range due {
		if p.Expired {
			failures = append(failures, d.expire(ctx, p.ID))
		} else {
			approved = append(approved, p.ID)
		}
	}
	d.proposals.start(ctx, &d.running, approved, work[id.Proposal]{
		log: d.log, subject: "proposal", do: d.dispatch, noteHeld: d.noteHeld,
	})
	trains, err := dueTrains(ctx, d.store.Read())
	if err != nil {
		return errors.Join(append(failures, err)...)
	}
	d.trains.start(ctx, &d.running, trains, work[id.Train]{
		log: d.log, subject: "train", do: d.tendTrain, noteHeld: d.noteTrainHeld,
	})
	return errors.Join(failures...)
}

// withProposal runs change as leader, on the locked proposal.
func (s *Service) withProposal(
	ctx context.Context, proposal id.Proposal, change func(tx *store.Tx, p store.Proposal, version int64) error,
) error {
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		p, err := lookup.Proposal(ctx, tx.Queries, proposal)
		if err != nil {
			return err
		}
		p, version, err := lockProposal(ctx, tx, p)
		if err != nil || p.Proposal.ClosedAt != nil {
			return err
		}
		return change(tx, p, version)
	})
}

// dispatch judges the proposal once more, under today's policy and grants, and hands it to the reconciler.
func (s *Service) dispatch(ctx context.Context, proposal id.Proposal) error {
	j, err := s.judgeAgain(ctx, proposal)
	row := j.p.Proposal
	if err != nil || row.State != db.ProposalStateApproved {
		return err
	}
	cleared, err := propose.IntentOf(j.p)
	if err != nil {
		return err
	}
	cleared.Clearance = &deployv1.Clearance{
		ProposalId: string(proposal), SettingsVersion: j.settingsVersion, Approvers: row.Approvers, Exempt: j.verdict.Exempt,
	}
	if row.ApprovalsRequired == 0 {
		_, err = s.reconciler.Reconcile(ctx, cleared)
		return err
	}
	approved, err := s.store.Read().GetRevision(ctx, row.Digest)
	if err == nil {
		_, err = s.reconciler.ReconcileApproved(ctx, cleared, &deployv1.ReconcileRevision{
			Digest: string(row.Digest), Canonical: approved.Body,
		})
	}
	return err
}

// judged is a proposal with its verdict, under one version of the settings.
type judged struct {
	p               store.Proposal
	verdict         policy.Verdict
	settingsVersion int64
}

// judgeAgain takes no lock unless there is something to write, since even a lock costs its commit a flush.
// The dispatch itself finds out if the settings or the votes have changed since.
func (s *Service) judgeAgain(ctx context.Context, proposal id.Proposal) (j judged, err error) {
	var c policy.Case
	err = s.store.Snapshot(ctx, func(q db.Reader) error {
		if j.p, err = lookup.Proposal(ctx, q, proposal); err != nil || j.p.Proposal.ClosedAt != nil {
			return err
		}
		org, err := q.GetOrg(ctx, j.p.Project.Org)
		if err != nil {
			return err
		}
		j.settingsVersion = org.SettingsVersion
		c, err = caseOf(ctx, q, j.p)
		return err
	})
	if err != nil || j.p.Proposal.ClosedAt != nil {
		return judged{}, err
	}
	if c.Unweighed().IsEmpty() {
		if j.verdict = policy.Judge(c); isSettled(j.p.Proposal, j.verdict) {
			return j, nil
		}
	}
	j = judged{}
	err = s.withProposal(ctx, proposal, func(tx *store.Tx, p store.Proposal, version int64) error {
		verdict, err := settle(ctx, tx, &p)
		j = judged{p, verdict, version}
		return err
	})
	return j, err
}

func (s *Service) noteHeld(ctx context.Context, proposal id.Proposal, why *fault.Error) error {
	return s.withProposal(ctx, proposal, func(tx *store.Tx, p store.Proposal, _ int64) error {
		detail := text.Storable(why.Message, 2000)
		noted, err := tx.DelayProposal(ctx, proposal, string(why.Cause), detail)
		if noted > 0 && p.Proposal.Reason != string(why.Cause) {
			tx.Record(ledger.Receipt{
				Kind: ledger.ProposalHeld, Actor: ledger.Gate, Subject: p.Subject(), Reason: why.Cause,
				Summary: "waiting: " + detail,
			})
		}
		return err
	})
}

func (s *Service) expire(ctx context.Context, proposal id.Proposal) error {
	return s.withProposal(ctx, proposal, func(tx *store.Tx, p store.Proposal, _ int64) error {
		detail := "it was not approved in time"
		if p.Proposal.State == db.ProposalStateApproved {
			detail = call.WithMessage("it was approved, and could not be dispatched in time", p.Proposal.Detail)
		}
		return tx.EndProposal(ctx, ledger.Gate, p, fault.Expired, detail)
	})
}
