package operator

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/content"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// proposeSavedPlans is the leader's duty of putting each plan that a job has saved before the gate.
// A saved plan is a row, so none is missed when the leader changes.
func (s *Service) proposeSavedPlans(ctx context.Context) {
	// Each goes by itself, since Prepare may have to ask a git host that is silent.
	var following sync.WaitGroup
	defer following.Wait()
	// Both are by run. A pass returns the failures, so that one which repeats is reported once.
	var busy, failures sync.Map
	wake.Every(ctx, time.Second, func(ctx context.Context) error {
		due, err := s.store.Read().DueSavedPlans(ctx)
		for _, saved := range due {
			last, _ := failures.Load(saved.RunID)
			if failure, failed := last.(error); failed {
				err = errors.Join(err, failure)
			}
			if _, begun := busy.LoadOrStore(saved.RunID, true); begun {
				continue
			}
			following.Go(func() {
				defer busy.Delete(saved.RunID)
				if err := panics.Catch(func() error { return s.settleSavedPlan(ctx, saved) }); err != nil {
					failures.Store(saved.RunID, err)
				} else {
					failures.Delete(saved.RunID)
				}
			})
		}
		return err
	}, func(err error) { s.log.Warn("cannot propose a saved plan; will try again", "error", err) })
}

// settleSavedPlan proposes a saved plan, or notes why it never will be.
func (s *Service) settleSavedPlan(ctx context.Context, saved db.DueSavedPlansRow) error {
	planning, err := lookup.Proposal(ctx, s.store.Read(), saved.ProposalID)
	if err != nil {
		return err
	}
	if err = s.proposeApply(ctx, planning, saved); err == nil {
		return nil
	}
	f := fault.From(err)
	if class := f.Cause.Class(); class == fault.ClassFailed ||
		class == fault.ClassUnreachable || class == fault.ClassHeld {
		return err
	}
	failure := text.Storable(f.Message, 2000)
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		if settled, err := tx.LockSavedPlan(ctx, saved.RunID); err != nil || settled {
			return err
		}
		tx.Record(ledger.Receipt{
			Kind: ledger.GateRefused, Actor: ledger.Gate, Subject: planning.Subject(), Reason: f.Cause,
			Summary: "refused to propose the saved plan: " + failure,
		})
		return tx.SettleSavedPlan(ctx, db.SettleSavedPlanParams{
			RunID: saved.RunID, Reason: string(f.Cause), Detail: failure,
		})
	})
}

// proposeApply asks, in the name of whoever asked for the plan, for the same job on the node that has it.
func (s *Service) proposeApply(ctx context.Context, planning store.Proposal, saved db.DueSavedPlansRow) error {
	was := planning.Proposal
	switch {
	case saved.State != rollout.Succeeded:
		return fault.New(fault.NotApproved, "the job that saved it did not succeed")
	case was.Change.Phase != string(revision.PhasePlan):
		return fault.New(fault.NotApproved, "node %s reported it, and was not asked to plan", saved.Node)
	}
	intent, err := propose.IntentOf(planning)
	if err != nil {
		return err
	}
	intent.Ref, intent.Current, intent.From, intent.Reuse = "", false, "", string(was.Digest)
	intent.Placement, intent.SavedPlan = &deployv1.Placement{Nodes: []string{saved.Node}}, wire.SavedPlan(&saved.Plan)
	prepared, err := s.reconciler.Prepare(ctx, intent)
	if err != nil {
		return err
	}
	// Stored content has no history.
	review, err := content.LoadReview(ctx, s.store.Read(), was.ID)
	if err != nil {
		return err
	}
	prepared.Review.Commits, prepared.Review.MoreCommits = review.GetCommits(), review.GetMoreCommits()
	prepared.Review.Authors, prepared.Review.AuthorsUnread = review.GetAuthors(), review.GetAuthorsUnread()
	if difference := prepared.GetDifference(); difference != nil {
		difference.Authors, difference.AuthorsUnread = was.Change.Authors, was.Change.AuthorsUnread
		difference.Committed = timestamppb.New(was.Change.Committed)
	}

	by := ledger.Actor{Name: string(was.Requester)}
	if by != ledger.Git {
		by.Via = id.User(ledger.Reconciler.Name)
	}
	request := propose.Request{
		Message: call.WithMessage("the plan of "+string(was.ID), was.Message), Ticket: was.Change.Ticket,
		Exception: was.Exception, Promoted: was.Change.Promoted, Accounts: was.Change.Accounts,
	}
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		if _, err := tx.LockSettings(ctx, planning.Project.Org); err != nil {
			return err
		}
		project, err := lookup.ActiveProject(ctx, tx.Queries, planning.Project.Org, planning.Project.Name)
		if err != nil {
			return err
		}
		// A commit whose answer was lost must not lead to a second proposal.
		if settled, err := tx.LockSavedPlan(ctx, saved.RunID); err != nil || settled {
			return err
		}
		p, err := open(ctx, tx, by, project, prepared, request)
		if err != nil {
			return err
		}
		return tx.SettleSavedPlan(ctx, db.SettleSavedPlanParams{RunID: saved.RunID, SequelID: &p.Proposal.ID})
	})
}

func addSequel(ctx context.Context, q db.Reader, p store.Proposal, out *deployv1.Proposal) error {
	if p.Proposal.Change.Phase != string(revision.PhasePlan) {
		return nil
	}
	saved, err := q.LatestSavedPlan(ctx, p.Proposal.ID)
	if store.IsMissing(err) {
		return nil
	}
	if out.Sequel = (&deployv1.Sequel{Reason: saved.Reason, Detail: saved.Detail}); saved.SequelID != nil {
		out.Sequel.ProposalId = string(*saved.SequelID)
	}
	return err
}
