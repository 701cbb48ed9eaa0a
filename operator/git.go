package operator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/lanes"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// ChangePreparer is what a Reconciler must also be, for polling to store nothing while an app's files stay the same.
type ChangePreparer interface {
	// PrepareChange is Prepare, but returns nil if the app's release has the digest seen. It calls read once it is done
	// with git.
	PrepareChange(
		ctx context.Context, intent *deployv1.ReconcileIntent, seen string, read func(),
	) (*deployv1.ReconcileRevision, error)
}

// watchGit is the leader's duty of making proposals for the projects whose poll is due, or whose webhook has been
// called.
func (s *Service) watchGit(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	// Both are by the project's ID. failures has the reason for which its last poll failed.
	var polling, failures sync.Map
	var turns lanes.Lanes
	report := func(err error) { s.log.Warn("cannot look for changes in git", "error", err) }
	wake.Every(ctx, time.Second, func(ctx context.Context) error {
		due, err := s.store.Read().DueLooks(ctx)
		for _, project := range due {
			if _, busy := polling.LoadOrStore(project.ID, true); busy {
				continue
			}
			last, _ := failures.Load(project.ID)
			key := lanes.Key{Host: source.Host(project.Repository)}
			key.Failure, _ = last.(fault.Reason)
			polls.Go(func() {
				defer polling.Delete(project.ID)
				turns.Run(ctx, key, func(makeWay func()) {
					failure, err := s.poll(ctx, project, makeWay)
					if failures.Store(project.ID, failure); err != nil && ctx.Err() == nil {
						report(err)
					}
				})
			})
		}
		return err
	}, report)
}

// poll asks git about one project. It returns why no proposal could be made, if that is so. The error is the server's
// own.
func (s *Service) poll(ctx context.Context, project db.Project, makeWay func()) (fault.Reason, error) {
	end := func(why string, again bool) error {
		return s.store.Autocommit().EndLook(ctx, db.EndLookParams{
			ID: project.ID, WasDue: project.LookAt, LookError: why, Again: again,
		})
	}
	err := panics.Catch(func() error { return s.proposeFromGit(ctx, project, makeWay) })
	if err == nil {
		return "", end("", false)
	}
	f := fault.From(err)
	if ctx.Err() != nil {
		return f.Cause, err
	}
	class := f.Cause.Class()
	if class == fault.ClassFailed {
		return f.Cause, errors.Join(err, end(project.LookError, true))
	}
	return f.Cause, end(text.Storable(f.Message, 2000), class == fault.ClassUnreachable || class == fault.ClassHeld)
}

// prepareChange returns nil if git has nothing new for the project.
func (s *Service) prepareChange(
	ctx context.Context, project db.Project, read func(),
) (*deployv1.ReconcileRevision, error) {
	intent := &deployv1.ReconcileIntent{Org: project.Org, Project: project.Name, Pin: true}
	preparer, ok := s.reconciler.(ChangePreparer)
	if !ok {
		return s.reconciler.Prepare(ctx, intent)
	}
	// The poll may have waited long for its turn.
	project, err := s.store.Read().GetProject(ctx, project.Org, project.Name)
	if err != nil {
		return nil, err
	}
	_, answered, err := lastFromGit(ctx, s.store.Read(), project)
	if err != nil {
		return nil, err
	}
	return preparer.PrepareChange(ctx, intent, string(answered), read)
}

// lastFromGit returns the last proposal that git made, if any, and the release that is not to be proposed again.
// What people have rejected or rolled back does not come again at the next poll. Going stale or expiring is no answer.
func lastFromGit(
	ctx context.Context, q db.Reader, project db.Project,
) (own db.Proposal, answered digest.Digest, err error) {
	own, release, err := releaseOf(ctx, q, func() (db.Proposal, error) {
		return q.LastProposalBy(ctx, project.ID, id.User(ledger.Git.Name))
	})
	seen := digest.Digest(project.SeenRelease)
	if release == seen && (own.State == db.ProposalStateStale || own.State == db.ProposalStateExpired) {
		return own, "", err
	}
	return own, seen, err
}

func (s *Service) proposeFromGit(ctx context.Context, project db.Project, read func()) error {
	prepared, err := s.prepareChange(ctx, project, read)
	if err != nil || prepared == nil {
		return err
	}
	rev, err := revision.Decode(prepared.GetCanonical(), digest.Digest(prepared.GetDigest()))
	if err != nil {
		return err
	}
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		if _, err := tx.LockSettings(ctx, project.Org); err != nil {
			return err
		}
		if project, err = tx.LockProject(ctx, project.ID); err != nil || project.ArchivedAt != nil {
			return err
		}
		own, answered, err := lastFromGit(ctx, tx.Queries, project)
		if err != nil || answered == rev.Release {
			return err
		}
		_, deployed, err := releaseOf(ctx, tx.Queries, func() (db.Proposal, error) {
			return tx.LastApply(ctx, project.ID)
		})
		if err != nil {
			return err
		}
		why := "the app's files are again those that were last deployed"
		if deployed != rev.Release {
			if inTrain, err := isLeftToATrain(ctx, tx, project, rev.Release); err != nil || inTrain {
				return err
			}
			message := fmt.Sprintf("the app's files changed in git, at %s", text.ShortCommit(prepared.GetCommit()))
			p, err := open(ctx, tx, ledger.Git, project, prepared, propose.Request{Message: message})
			if err != nil {
				return err
			}
			why = "replaced by " + string(p.Proposal.ID)
		}
		if own.ID != "" {
			replaced := store.Proposal{Proposal: own, Project: project}
			if err := tx.EndProposal(ctx, ledger.Git, replaced, fault.Withdrawn, why); err != nil {
				return err
			}
		}
		return tx.NoteSeenRelease(ctx, project.ID, string(rev.Release))
	})
}

// isLeftToATrain reports whether the project's latest train has this release. Proposed alone, it would run ahead of the
// train's earlier stages, or after they have failed. A train that went stale or expired at the gate gives no answer.
func isLeftToATrain(ctx context.Context, q db.Reader, project db.Project, release digest.Digest) (bool, error) {
	member, itsRelease, err := releaseOf(ctx, q, func() (db.Proposal, error) { return q.LastMember(ctx, project.ID) })
	if err != nil || itsRelease != release {
		return false, err
	}
	row, err := q.GetTrain(ctx, *member.TrainID)
	return row.State != train.Stale && row.State != train.Expired, err
}

// releaseOf returns the proposal that a query finds, if any, with its release.
func releaseOf(
	ctx context.Context, q db.Reader, find func() (db.Proposal, error),
) (db.Proposal, digest.Digest, error) {
	p, err := find()
	if store.IsMissing(err) {
		return db.Proposal{}, "", nil
	}
	if err != nil {
		return p, "", err
	}
	release, err := q.ReleaseOfRevision(ctx, p.Digest)
	return p, release, err
}
