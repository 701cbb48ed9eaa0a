package store

import (
	"context"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// LoadFollowing returns the proposal that follows its placement in one project or, given zero, in each that has one.
func LoadFollowing(ctx context.Context, q db.Reader, project int64) ([]rollout.Following, error) {
	rows, err := q.FollowingSuccesses(ctx, project)
	if err != nil {
		return nil, err
	}
	others, err := loadOthers(ctx, q, convert(rows, func(row db.FollowingSuccessesRow) int64 { return row.ProjectID }))
	if err != nil {
		return nil, err
	}
	return convert(rows, func(row db.FollowingSuccessesRow) rollout.Following {
		return rollout.Following{
			Project: row.ProjectID, Proposal: row.ProposalID, InDoubt: row.InDoubt, Others: others[row.ProjectID],
		}
	}), nil
}

// LoadTroubledAttempts returns a proposal's runs that ended short of success or whose rollouts were canceled.
// If there are any, now is the database's time.
func LoadTroubledAttempts(
	ctx context.Context, q db.Reader, proposal id.Proposal,
) (attempts []rollout.Attempt, now time.Time, err error) {
	rows, err := q.TroubledAttempts(ctx, proposal)
	for _, row := range rows {
		now = row.Now
		attempts = append(attempts, rollout.Attempt{
			Node: row.NodeID, Action: row.Action, State: row.State, WasDue: row.WasDue, EndedAt: row.EndedAt,
			Rollout: rollout.Origin{Proposal: proposal, Cause: row.Cause, State: row.RolloutState},
		})
	}
	return attempts, now, err
}
