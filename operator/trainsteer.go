package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) CancelTrain(ctx context.Context, req *deployv1.CancelTrainRequest) (*deployv1.CancelTrainResponse, error) {
	shown, err := a.decideTrain(ctx, req, "cancel", func(tx *store.Tx, c call.Caller, t store.Train) error {
		if err := maySteerTrain(c, t, "cancel"); err != nil {
			return err
		}
		if err := checkSeenTrain(t, req.GetSeen()); err != nil {
			return err
		}
		// To cancel a train that has failed only closes it.
		if !req.GetRollback() && req.GetSeen() == nil && t.State != train.Failed {
			if err := t.RefuseToCutRollback(); err != nil {
				return err
			}
		}
		switch t.State {
		case train.Pending, train.Approved:
			return fault.New(fault.NotRunning, "train %s has not started, so there is nothing to cancel", t.ID).
				WithHint("To end it, run: deployctl withdraw %s", t.ID)
		case train.Failed:
			return closeTrain(ctx, tx, c, t, "")
		case train.Running, train.Paused, train.RollingBack:
			if _, err := moveTrain(ctx, tx, c.Actor(), t, t.Cancel(fmt.Sprintf("%s canceled it", c.User))); err != nil {
				return err
			}
		case train.Canceled:
			// Its rollouts may still run, or need force.
		default:
			return refuseIfEnded(t)
		}
		return cancelMembers(ctx, tx, c, t, req.GetForce())
	})
	return &deployv1.CancelTrainResponse{Train: shown}, err
}

// checkSeenTrain holds until the transaction ends, since a locked train has the locks of its projects.
func checkSeenTrain(t store.Train, seen *deployv1.SeenTrain) error {
	if seen == nil {
		return nil
	}
	return t.CheckSeen(wire.ReadSeenTrain(seen))
}

func maySteerTrain(c call.Caller, t store.Train, verb string) error {
	if requireOfAny(c, t, func(p store.Proposal) error { return maySteer(c, p, verb) }) == nil {
		return nil
	}
	return fault.New(fault.PermissionDenied, "only its requester, or an approver or admin of a member, can %s %s", verb, t.ID)
}

// cancelMembers stops the rollouts that the caller could cancel one by one. The others go on to their end.
func cancelMembers(ctx context.Context, tx *store.Tx, c call.Caller, t store.Train, force bool) error {
	for _, p := range t.Proposals {
		if maySteer(c, p, "cancel") != nil {
			continue
		}
		unended, err := tx.LockUnended(ctx, p.Proposal.ID)
		if err != nil {
			return err
		}
		for _, r := range unended {
			if err := cancelRollout(ctx, tx, c.Actor(), p, r, force); err != nil {
				return err
			}
		}
	}
	return nil
}

// closeTrain ends the approvals of a train that has failed or is paused, so that nobody can retry it.
func closeTrain(ctx context.Context, tx *store.Tx, c call.Caller, t store.Train, message string) error {
	why := call.WithMessage(fmt.Sprintf("%s closed train %s", c.User, t.ID), message)
	if t.State == train.Paused {
		if _, err := moveTrain(ctx, tx, c.Actor(), t, t.Cancel(why)); err != nil {
			return err
		}
	} else if t.CheckRetry() == nil {
		recordTrain(tx, c.Actor(), t, ledger.TrainEnded, why)
	}
	for _, m := range t.Members {
		if !m.IsDispatched() {
			continue
		}
		err := closeApproval(ctx, tx, c, t.ProposalOf(m), message, errNotFailed)
		if err != nil && !errors.Is(err, errNotFailed) {
			return err
		}
	}
	return endOpenMembers(ctx, tx, c.Actor(), t, fault.Withdrawn, why)
}

// RetryTrain only starts the train again. The leader gives each member its try, in its turn.
func (a api) RetryTrain(ctx context.Context, req *deployv1.RetryTrainRequest) (*deployv1.RetryTrainResponse, error) {
	if err := call.CheckMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	// This may ask git and registries, so it comes before the transaction, and only for someone who may retry.
	var checked map[id.Proposal]staleness
	found, err := findTrain(ctx, a.store.Read(), id.Train(req.GetId()))
	if err == nil && mayRetryTrain(call.CallerOf(ctx), found) == nil {
		checked = a.stalenessOfMembers(ctx, found)
	}
	shown, err := a.decideTrain(ctx, req, "retry", func(tx *store.Tx, c call.Caller, t store.Train) error {
		if err := checkSeenTrain(t, req.GetSeen()); err != nil {
			return err
		}
		if err := mayRetryTrain(c, t); err != nil {
			return err
		}
		if checked == nil || t.Position != found.Position {
			return fault.New(fault.SettingsChanged, "train %s has just moved on", t.ID).WithHint("Run it again.")
		}
		if err := makeWayForRetry(ctx, tx, c, t); err != nil {
			return err
		}
		t, err := store.LoadTrain(ctx, tx, t.ID)
		if err != nil {
			return err
		}
		return startTrain(ctx, tx, c.Actor(), t, checked, call.WithMessage("asked for another try", req.GetMessage()))
	})
	return &deployv1.RetryTrainResponse{Train: shown}, err
}

// mayRetryTrain asks for someone who could retry each member that would be retried.
func mayRetryTrain(c call.Caller, t store.Train) error {
	if err := maySteerTrain(c, t, "retry"); err != nil {
		return err
	}
	for _, m := range t.Members {
		if m.IsDispatched() && !m.Succeeded && maySteer(c, t.ProposalOf(m), "retry") != nil {
			return fault.New(fault.PermissionDenied, "a retry of %s would run a member in stage %d again, which only its requester, "+
				"or an approver or admin of its project, can ask for", t.ID, m.Stage)
		}
	}
	return t.CheckRetry()
}

// makeWayForRetry ends the tries that a failure has paused, and flags each exception that will be repeated.
func makeWayForRetry(ctx context.Context, tx *store.Tx, c call.Caller, t store.Train) error {
	for _, m := range t.Members {
		if !m.IsDispatched() || m.Succeeded {
			continue
		}
		if err := giveUp(ctx, tx, c, t.ProposalOf(m), m.Try); err != nil {
			return err
		}
		if err := repeatException(ctx, tx, c, t.ProposalOf(m)); err != nil {
			return err
		}
	}
	return nil
}
