package operator

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// maxLooks is how many projects ask git at once.
const maxLooks = 4

// watchGit is the leader's duty of making proposals for the projects whose poll is due, or whose webhook has been called.
func (s *Service) watchGit(ctx context.Context) {
	var looks sync.WaitGroup
	defer looks.Wait()
	var looking sync.Map
	room := semaphore.NewWeighted(maxLooks)
	report := func(err error) { s.log.Warn("cannot look for changes in git", "error", err) }
	wake.Every(ctx, time.Second, func(ctx context.Context) error {
		due, err := s.store.Read().DueLooks(ctx)
		for _, project := range due {
			if _, busy := looking.LoadOrStore(project.ID, true); busy {
				continue
			}
			looks.Go(func() {
				defer looking.Delete(project.ID)
				if room.Acquire(ctx, 1) != nil {
					return
				}
				defer room.Release(1)
				if err := s.look(ctx, project); err != nil && ctx.Err() == nil {
					report(err)
				}
			})
		}
		return err
	}, report)
}

func (s *Service) look(ctx context.Context, project db.Project) error {
	if err := s.store.Read().BeginLook(ctx, project.ID); err != nil {
		return err
	}
	var failure string
	var again bool
	if err := s.proposeFromGit(ctx, project); err != nil {
		class := fault.From(err).Cause.Class()
		if class == fault.ClassFailed || ctx.Err() != nil {
			return err
		}
		failure, again = text.Storable(fault.From(err).Message, 2000), class == fault.ClassUnreachable || class == fault.ClassHeld
	}
	return s.store.Read().EndLook(ctx, failure, again, project.ID)
}

func (s *Service) proposeFromGit(ctx context.Context, project db.Project) error {
	prepared, err := s.reconciler.Prepare(ctx, &deployv1.ReconcileIntent{Org: project.Org, Project: project.Name, Pin: true})
	if err != nil {
		return err
	}
	rev, err := revision.Decode(prepared.GetCanonical(), digest.Digest(prepared.GetDigest()))
	if err != nil {
		return err
	}
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		if _, err := tx.HoldSettings(ctx, project.Org); err != nil {
			return err
		}
		if project, err = tx.LockProject(ctx, project.ID); err != nil || project.ArchivedAt != nil {
			return err
		}
		own, ownRelease, err := releaseOf(ctx, tx, func() (db.Proposal, error) { return tx.LastProposalBy(ctx, project.ID, id.User(ledger.Git.Name)) })
		// What people have rejected or rolled back does not come again at the next look. Going stale or expiring is no answer.
		unanswered := ownRelease == rev.Release && (own.State == db.ProposalStateStale || own.State == db.ProposalStateExpired)
		if err != nil || (project.SeenRelease == string(rev.Release) && !unanswered) {
			return err
		}
		_, deployed, err := releaseOf(ctx, tx, func() (db.Proposal, error) { return tx.LastApply(ctx, project.ID) })
		if err != nil {
			return err
		}
		why := "the app's files are again those that were last deployed"
		if deployed != rev.Release {
			message := fmt.Sprintf("the app's files changed in git, at %s", text.ShortCommit(prepared.GetCommit()))
			p, err := open(ctx, tx, ledger.Git, project, prepared, store.Request{Message: message})
			if why = "replaced by " + string(p.Proposal.ID); err != nil {
				return err
			}
		}
		if own.ID != "" {
			err = tx.EndProposal(ctx, ledger.Git, store.Proposal{Proposal: own, Project: project}, fault.Withdrawn, why)
		}
		return cmp.Or(err, tx.NoteSeenRelease(ctx, project.ID, string(rev.Release)))
	})
}

// releaseOf returns the proposal that a query finds, if any, with its release.
func releaseOf(ctx context.Context, tx *store.Tx, find func() (db.Proposal, error)) (db.Proposal, digest.Digest, error) {
	p, err := find()
	if store.IsMissing(err) {
		return db.Proposal{}, "", nil
	} else if err != nil {
		return p, "", err
	}
	rev, err := tx.GetRevision(ctx, p.Digest)
	return p, rev.Release, err
}
