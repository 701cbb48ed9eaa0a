package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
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
	retry := func(tx *store.Tx, c call.Caller, p store.Proposal, _ []rollout.Rollout) error {
		if err := refuseToRepeat(p); err != nil {
			return err
		}
		last, err := lookup.LastTry(ctx, tx.Queries, p.Proposal.ID)
		if err != nil {
			return err
		}
		if err := giveUp(ctx, tx, c, p, last); err != nil {
			return err
		}
		if err := admitAgain(ctx, tx, p, policy.Retry, checked); err != nil {
			return err
		}
		if err := repeatException(ctx, tx, c, p); err != nil {
			return err
		}
		return startRetry(ctx, tx, c.Actor(), p, last, call.WithMessage("asked for another try", req.GetMessage()))
	}
	proposal, err := a.steer(ctx, req, "retry", retry)
	return &deployv1.RetryResponse{Proposal: proposal}, err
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
	if c.User != p.Proposal.Requester {
		return fault.New(fault.PermissionDenied, "only %s can repeat that exception", p.Proposal.Requester)
	}
	recordException(tx, c.Actor(), p)
	return tx.NoteReviewed(ctx, p.Proposal.ID, "")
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
