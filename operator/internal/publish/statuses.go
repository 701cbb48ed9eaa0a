package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	"github.com/countersign-deploy/countersign/store"
)

const receiptsPerRound = 200

// postStatuses takes from the log only which commits to look at. What it posts is how each stands now, so neither a
// repeat nor a late round can put an older state over a newer one.
func (r *round) postStatuses(ctx context.Context) (progress, error) {
	made := progress{after: r.receipts}
	rows, err := r.store.Read().ProposalReceipts(ctx, db.ProposalReceiptsParams{
		Org: r.project.Org, Names: append([]string{r.project.Name}, r.project.FormerNames...),
		After: r.duty.After, Last: r.receipts, PageSize: receiptsPerRound,
	})
	if err != nil {
		return made, err
	}
	if len(rows) == receiptsPerRound {
		made.after, made.next = rows[len(rows)-1].Number, new(time.Duration)
	}
	var proposals []string
	for _, row := range rows {
		proposals = append(proposals, row.ProposalID)
	}
	commits, err := r.commitsOf(ctx, proposals)
	if err != nil {
		return made, err
	}
	refused, err := r.loadRefusals(ctx)
	if err != nil {
		return made, err
	}
	retries := slices.DeleteFunc(refused.due(), func(commit string) bool { return slices.Contains(commits, commit) })
	for _, commit := range append(commits, retries...) {
		if err := r.tryStatus(ctx, refused.of(commit)); err != nil {
			return made, err
		}
	}
	refused, err = r.loadRefusals(ctx)
	return refused.addTo(made), err
}

// tryStatus sets aside a commit that the forge refuses, so that it keeps the status from no other.
func (r *round) tryStatus(ctx context.Context, was db.RefusedStatus) error {
	switch err := r.postStatus(ctx, was.Commit); {
	case stopsAll(err):
		return err
	case err != nil:
		return r.noteRefusal(ctx, was, err)
	case was.Failures > 0:
		return r.forgetRefusal(ctx, was.Commit)
	}
	return nil
}

// stopsAll reports whether there was a failure that the next call would meet too.
func stopsAll(err error) bool {
	refusal, isForges := errors.AsType[*forge.Error](err)
	return err != nil && (!isForges || refusal.StopsAll())
}

// commitsOf returns the commits whose status may have changed with these proposals.
func (r *round) commitsOf(ctx context.Context, ids []string) ([]string, error) {
	proposals, err := r.store.Read().GetProposals(ctx, ids)
	if err != nil {
		return nil, err
	}
	var commits []string
	for _, p := range proposals {
		if p.Kind != revision.Apply {
			continue
		}
		if commits = append(commits, p.Commit); p.State != db.ProposalStateDispatched || !isRollback(p) {
			continue
		}
		left, err := r.store.Read().SucceededBefore(ctx, p.ID)
		if err != nil && !store.IsMissing(err) {
			return nil, err
		}
		if left.Kind == revision.Apply {
			commits = append(commits, left.Commit)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(commits))), nil
}

func isRollback(p db.Proposal) bool { return propose.RequestOf(store.Proposal{Proposal: p}).Rollback }

func (r *round) postStatus(ctx context.Context, commit string) error {
	site, err := describe.ForgeSite(r.project)
	if err != nil {
		return err
	}
	status, err := r.statusOf(ctx, commit)
	if err != nil {
		return err
	}
	sum := digest.Of(fmt.Append(nil, site, status))
	if posted, err := r.store.Read().IsStatusPosted(ctx, r.project.ID, commit, sum); err != nil || posted {
		return err
	}
	client, err := r.forge(ctx)
	if err != nil {
		return err
	}
	err = r.asLeader(ctx, func(tx *store.Tx) error { return tx.DoubtStatus(ctx, r.duty.After, r.project.ID, commit) })
	if err != nil {
		return err
	}
	err = client.SetStatus(ctx, commit, status)
	if errors.Is(err, forge.ErrNoCommit) {
		r.cfg.Log.Warn("left out the status of a commit that the forge does not have",
			"org", r.project.Org, "project", r.project.Name, "commit", commit)
		return nil
	}
	if err == nil {
		err = r.asLeader(ctx, func(tx *store.Tx) error { return tx.NoteStatusPosted(ctx, r.project.ID, commit, sum) })
	}
	if err != nil {
		// The post may have come after a new leader's, who is then to post again.
		_ = lastWord(ctx, func(ctx context.Context) error {
			return r.store.Autocommit().DoubtStatus(ctx, r.duty.After, r.project.ID, commit)
		})
	}
	return err
}

func (r *round) statusOf(ctx context.Context, commit string) (status forge.Status, err error) {
	err = r.store.Snapshot(ctx, func(q db.Reader) error {
		p, err := q.ProposalForStatus(ctx, r.project.ID, commit)
		if err != nil {
			return err
		}
		d, err := loadDeploy(ctx, q, p)
		status.Name, status.Link = "countersign/"+r.label(), r.cfg.URL+"/proposals/"+string(p.ID)
		status.State, status.Description = d.status()
		return err
	})
	return status, err
}

func loadDeploy(ctx context.Context, q db.Reader, p db.Proposal) (deploy, error) {
	d := deploy{state: p.State, version: p.Version, isRollback: isRollback(p), succeeded: p.SucceededAt != nil}
	rollouts, err := q.ProposalRollouts(ctx, []string{string(p.ID)}, 0)
	for _, row := range rollouts {
		if d.rollouts = append(d.rollouts, store.RolloutOf(row)); row.Cause.IsTry() {
			d.dryRun = row.DryRuns > 0
		}
	}
	if err != nil || !d.succeeded {
		return d, err
	}
	next, err := q.NextSuccess(ctx, p.ProjectID, p.ClosedAt)
	if store.IsMissing(err) {
		return d, nil
	}
	if isRollback(next) {
		d.rolledBackTo = next.Commit
	}
	return d, err
}
