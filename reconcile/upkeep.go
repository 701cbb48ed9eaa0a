package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/store"
)

// startDueUpkeep starts the catch-ups and repairs that are due.
func (s *Service) startDueUpkeep(ctx context.Context) error {
	if need, err := s.store.Read().MayNeedUpkeep(ctx); err != nil || (!need.Unsettled && !need.Followed) {
		return err
	}
	view := sync.OnceValue(func() fleet.View { return s.fleet.View(ctx) })
	due, screens, err := s.dueUpkeep(ctx, s.store.Read(), 0, view)
	failures := []error{err}
	for _, screen := range screens {
		failures = append(failures, screen.noteBarred(ctx))
	}
	for _, u := range due {
		err := panics.Catch(func() error { return s.startIfAdmitted(ctx, u, view) })
		if err != nil && fault.From(err).Cause.Class() != fault.ClassHeld {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (s *Service) startIfAdmitted(ctx context.Context, u rollout.Upkeep, view func() fleet.View) error {
	p, err := lookup.Proposal(ctx, s.store.Read(), u.Proposal)
	if err != nil {
		return err
	}
	if err = admission.Admit(ctx, s.store.Read(), p, u.Cause); err == nil {
		err = s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error {
			return s.startUpkeep(ctx, tx, term, u.Project, view)
		})
	}
	if fault.Is(err, fault.NeedsSignatures) && p.Proposal.Reason != string(fault.NeedsSignatures) {
		return s.askForSignatures(ctx, p, fault.From(err))
	}
	return err
}

func (s *Service) askForSignatures(ctx context.Context, p store.Proposal, why *fault.Error) error {
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		// Signing takes the same lock, so a signature that has just come is seen.
		if _, err := tx.LockProposal(ctx, p.Proposal.ID); err != nil {
			return err
		}
		if err := admission.Admit(ctx, tx, p, policy.CatchUp); !fault.Is(err, fault.NeedsSignatures) {
			return err
		}
		noted, err := tx.NoteAwaitingSignatures(ctx, p.Proposal.ID, string(why.Cause), why.Message)
		if noted > 0 {
			tx.Record(ledger.Receipt{
				Kind: ledger.ProposalHeld, Actor: ledger.Reconciler, Subject: p.Subject(), Reason: why.Cause,
				Summary: "a catch-up waits: " + why.Message,
			})
		}
		return err
	})
}

// startUpkeep looks again under the project's lock, and starts what it finds.
func (s *Service) startUpkeep(ctx context.Context, tx *store.Tx, term, project int64, view func() fleet.View) error {
	if _, err := tx.LockProject(ctx, project); err != nil {
		return err
	}
	due, _, err := s.dueUpkeep(ctx, tx, project, view)
	if err != nil || len(due) == 0 {
		return err
	}
	u := due[0]
	p, err := lookup.Proposal(ctx, tx, u.Proposal)
	if err != nil {
		return err
	}
	rev, err := s.store.RevisionIn(ctx, tx, p.Proposal.Digest)
	if err != nil {
		return err
	}
	pace := u.Pace(rev.Revision, rev.Chosen, p.Proposal.SucceededAt != nil)
	return s.start(ctx, tx, term, p, u.Cause, pace, u.Assignments, u.Summary())
}

// dueUpkeep returns at most one upkeep for the project that is named or, given zero, for each.
// The screens say which nodes may not follow.
func (s *Service) dueUpkeep(
	ctx context.Context, q db.Reader, project int64, view func() fleet.View,
) (due []rollout.Upkeep, screens []*followerScreen, err error) {
	backlogs, err := store.LoadBacklogs(ctx, q, project)
	if err != nil {
		return nil, nil, err
	}
	for _, b := range backlogs {
		if u, found := b.Next(func(node id.Node) bool { return view().Connected(string(node)) }); found {
			due = append(due, u)
		}
	}
	following, err := store.LoadFollowing(ctx, q, project)
	failures := []error{err}
	for _, f := range following {
		if !f.MayAddNodes() || slices.ContainsFunc(due, func(u rollout.Upkeep) bool { return u.Project == f.Project }) {
			continue
		}
		_, isLocked := q.(*store.Tx)
		screen := &followerScreen{Service: s, isLocked: isLocked}
		u, err := panics.CatchValue(func() (rollout.Upkeep, error) { return screen.catchUp(ctx, q, f, view()) })
		if err != nil {
			failures = append(failures, err) // the other projects still have their turn
			continue
		}
		if screens = append(screens, screen); len(u.Assignments) > 0 {
			due = append(due, u)
		}
	}
	return due, screens, errors.Join(failures...)
}

// catchUp has no assignments if no follower is due.
func (s *followerScreen) catchUp(
	ctx context.Context, q db.Reader, f rollout.Following, view fleet.View,
) (_ rollout.Upkeep, err error) {
	if s.proposal, err = lookup.Proposal(ctx, q, f.Proposal); err != nil {
		return rollout.Upkeep{}, err
	}
	work, err := s.followers(ctx, q, s, view)
	if errors.Is(err, errNotScreened) {
		return rollout.Upkeep{}, nil // a node has changed since the last look, and the next one sees to it
	}
	return rollout.Upkeep{
		Project: f.Project, Proposal: f.Proposal, Cause: policy.CatchUp,
		Assignments: work, Unlisted: s.unlisted.List(),
	}, err
}
