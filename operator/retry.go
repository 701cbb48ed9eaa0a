package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Retry only records the rollout. The leader gives it its runs, under quorum.
func (a api) Retry(ctx context.Context, req *deployv1.RetryRequest) (*deployv1.RetryResponse, error) {
	if err := call.CheckMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	checked := a.checkStaleness(ctx, req, "retry")
	proposal, err := a.steer(ctx, req, rollout.MoveRetry, func(tx *store.Tx, s steering) error {
		if _, err := s.checkRetry(ctx, checked); err != nil {
			return err
		}
		if err := giveUp(ctx, tx, s.caller, s.p, s.lastTry()); err != nil {
			return err
		}
		if err := repeatException(ctx, tx, s.caller, s.p); err != nil {
			return err
		}
		summary := call.WithMessage("asked for another try", req.GetMessage())
		return startRetry(ctx, tx, s.caller.Actor(), s.p, s.lastTry(), summary)
	})
	return &deployv1.RetryResponse{Proposal: proposal}, err
}

// checkRetry returns how many nodes lack the proposal.
func (s steering) checkRetry(ctx context.Context, checked staleness) (nodes int, err error) {
	if err := refuseToRepeat(s.p); err != nil {
		return 0, err
	}
	start, err := admission.StartOf(ctx, s.q, s.p, policy.Retry)
	if err != nil {
		return 0, err
	}
	if last := s.lastTry(); last.IsPausedOverFailure() {
		runs, err := store.LoadRuns(ctx, s.q, last.ID)
		if err != nil {
			return 0, err
		}
		if _, givesWay := last.GiveUp(runs); givesWay {
			start.Busy = start.Operating // only an operation can be active beside it
		}
	}
	if err := s.admitRepeat(start, checked); err != nil {
		return 0, err
	}
	if err := mayRepeatException(s.caller, s.p); err != nil {
		return 0, err
	}
	history, err := store.LoadHistory(ctx, s.q, s.p.Proposal)
	if err != nil {
		return 0, err
	}
	left := history.Remaining()
	return len(left.Owed), left.CheckRetry(s.p.Proposal.ID)
}

func startRetry(
	ctx context.Context, tx *store.Tx, by ledger.Actor, p store.Proposal, last rollout.Rollout, summary string,
) error {
	history, err := store.LoadHistory(ctx, tx, p.Proposal)
	if err != nil {
		return err
	}
	if err := history.Remaining().CheckRetry(p.Proposal.ID); err != nil {
		return err
	}
	retry, err := tx.StartRollout(ctx, by.Name, p, policy.Retry, 0, last.Pace)
	if err != nil {
		return err
	}
	tx.RecordRollout(p, retry, 0, ledger.Receipt{
		Kind: ledger.RolloutStarted, Actor: by, Approvers: p.Proposal.Approvers, Summary: summary,
	})
	if !p.Proposal.Kind.ChangesDesiredState() {
		return nil
	}
	return tx.Carry(ctx, p.Project.ID, p.Proposal.CarriedVars, p.Proposal.CarriedPlacement)
}

// repeatException flags an exception again, since to repeat one is to make one.
func repeatException(ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal) error {
	if p.Proposal.Exception == "" {
		return nil
	}
	if err := mayRepeatException(c, p); err != nil {
		return err
	}
	recordException(tx, c.Actor(), p)
	return tx.NoteReviewed(ctx, p.Proposal.ID, "")
}

func mayRepeatException(c call.Caller, p store.Proposal) error {
	if p.Proposal.Exception == "" || c.User == p.Proposal.Requester {
		return nil
	}
	return fault.New(fault.PermissionDenied, "only %s can repeat that exception", p.Proposal.Requester)
}

// giveUp ends a try that is paused over a failure, to make way for the next.
func giveUp(ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal, r rollout.Rollout) error {
	runs, err := store.LoadRuns(ctx, tx, r.ID)
	if err != nil {
		return err
	}
	endings, givesWay := r.GiveUp(runs)
	if !givesWay {
		return nil
	}
	if err := tx.FinishRuns(ctx, c.Actor(), endings...); err != nil {
		return err
	}
	summary := r.Detail + "; given up for a retry"
	tx.RecordRollout(p, r, 0, ledger.Receipt{Kind: ledger.RolloutFailed, Actor: c.Actor(), Summary: summary})
	_, err = tx.EndRollout(ctx, r.ID, rollout.Failed, r.Detail)
	return err
}
