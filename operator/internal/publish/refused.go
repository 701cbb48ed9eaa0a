package publish

import (
	"context"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// retriesPerRound keeps many refused commits from delaying a new one.
	retriesPerRound = 10
	// refusedForGood is how long a forge may refuse a commit's status before that is left out.
	refusedForGood = 7 * 24 * time.Hour
)

// refusals are a project's commits whose status the forge has refused, by when they are next tried.
type refusals struct {
	rows []db.RefusedStatus
	now  time.Time
	// settings are the duty's. New ones may mend what failed.
	settings int64
}

func (r *round) loadRefusals(ctx context.Context) (refusals, error) {
	rows, err := r.store.Read().RefusedStatuses(ctx, r.project.ID)
	if err != nil || len(rows) == 0 {
		return refusals{settings: r.duty.Settings}, err
	}
	now, err := r.store.Read().Now(ctx)
	return refusals{rows, now, r.duty.Settings}, err
}

func (r refusals) wait(row db.RefusedStatus) time.Duration {
	if row.Settings != r.settings {
		return 0
	}
	return max(row.NotBefore.Sub(r.now), 0)
}

// due returns the commits that this round is to try again.
func (r refusals) due() (commits []string) {
	for _, row := range r.rows {
		if r.wait(row) == 0 && len(commits) < retriesPerRound {
			commits = append(commits, row.Commit)
		}
	}
	return commits
}

// addTo has a round end with the last refusal as its trouble, and with the next round due when the first commit is.
func (r refusals) addTo(made progress) progress {
	for _, row := range r.rows {
		if wait := r.wait(row); made.next == nil || wait < *made.next {
			made.next = &wait
		}
		made.trouble = row.Error
	}
	return made
}

// of returns a commit's row, which has no failures if the commit was not refused.
func (r refusals) of(commit string) db.RefusedStatus {
	for _, row := range r.rows {
		if row.Commit == commit {
			return row
		}
	}
	return db.RefusedStatus{Commit: commit}
}

// refusedAgain returns a commit's row after one more refusal, and whether the commit is still to be tried.
func refusedAgain(row db.RefusedStatus, settings int64, now time.Time, refusal error) (db.RefusedStatus, bool) {
	if row.Failures == 0 || row.Settings != settings {
		row.Settings, row.Failures, row.Since = settings, 0, now
	}
	row.NotBefore, row.Error = now.Add(backoff(row.Failures, refusal)), refusal.Error()
	row.Failures++
	return row, now.Sub(row.Since) < refusedForGood
}

// noteRefusal keeps a commit to be tried again, unless the forge has refused it for good.
func (r *round) noteRefusal(ctx context.Context, was db.RefusedStatus, refusal error) error {
	now, err := r.store.Read().Now(ctx)
	if err != nil {
		return err
	}
	row, isKept := refusedAgain(was, r.duty.Settings, now, refusal)
	if !isKept {
		r.cfg.Log.Warn("left out the status of a commit that the forge has refused for a week",
			"org", r.project.Org, "project", r.project.Name, "commit", row.Commit, "error", row.Error)
		return r.forgetRefusal(ctx, row.Commit)
	}
	row.ProjectID = r.project.ID
	return r.asLeader(ctx, func(tx *store.Tx) error { return tx.NoteRefusedStatus(ctx, db.NoteRefusedStatusParams(row)) })
}

func (r *round) forgetRefusal(ctx context.Context, commit string) error {
	return r.asLeader(ctx, func(tx *store.Tx) error { return tx.ForgetRefusedStatus(ctx, r.project.ID, commit) })
}
