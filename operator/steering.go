package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// steering is what decides whether a caller may make a move. Its checks only read, so that the calls and GetSteering
// share them: the calls under the project's lock, and GetSteering in a snapshot.
type steering struct {
	q      db.Reader
	caller call.Caller
	p      store.Proposal
	// tries has the rollbacks too. Both lists are oldest first.
	tries, unended  []rollout.Rollout
	settingsVersion int64
	judge           func() (policy.Verdict, error)
}

// lockSteering is for a transaction that has locked the settings and the proposal.
func lockSteering(ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal) (s steering, err error) {
	s = steering{q: tx, caller: c, p: p, judge: func() (policy.Verdict, error) { return judgeLocked(ctx, tx, p) }}
	if s.unended, err = tx.LockUnended(ctx, p.Proposal.ID); err != nil {
		return s, err
	}
	err = s.load(ctx)
	return s, err
}

func (s *steering) load(ctx context.Context) error {
	org, err := s.q.GetOrg(ctx, s.p.Project.Org)
	if err != nil {
		return err
	}
	s.settingsVersion = org.SettingsVersion
	s.tries, err = store.LoadTries(ctx, s.q, s.p.Proposal.ID)
	return err
}

func (s steering) steered() rollout.Rollout {
	r := rollout.Steered(s.tries, s.unended)
	r.ProposalID = s.p.Proposal.ID
	return r
}

func (s steering) lastTry() rollout.Rollout {
	last, _ := rollout.LastTry(s.tries)
	return last
}

// checkSeen holds until the transaction ends, since no rollout starts or ends without the project's lock.
func (s steering) checkSeen(seen *deployv1.SeenRollout) error {
	if seen == nil {
		return nil
	}
	return s.steered().CheckSeen(rollout.Seen{
		ID: seen.GetId(), State: rollout.State(wire.Word(seen.GetState())), PausedOver: seen.GetPausedOver(),
	})
}

func (s steering) checkDispatched(move rollout.Move) error {
	row := s.p.Proposal
	if row.ClosedAt == nil {
		return fault.New(fault.NotRunning, "%s has not been dispatched, so there is no rollout to %s", row.ID, move.Verb()).
			WithHint("To end it, run: deployctl withdraw %s", row.ID)
	}
	needsRollout := move == rollout.MovePause || move == rollout.MoveResume
	if row.State != db.ProposalStateDispatched || len(s.tries) == 0 || (needsRollout && len(s.unended) == 0) {
		return alreadyEnded(s.p)
	}
	return nil
}

// admitRepeat adds the votes and the staleness to what the database knows.
func (s steering) admitRepeat(start policy.Start, checked staleness) error {
	verdict, err := s.judge()
	if err != nil {
		return err
	}
	return admitJudged(s.p, start, verdict, checked.asOf(s.settingsVersion, s.p))
}
