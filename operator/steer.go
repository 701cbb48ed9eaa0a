package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

type steeringRequest interface {
	decisionRequest
	GetSeen() *deployv1.SeenRollout
}

// steer is decide for what a person does to a proposal after its dispatch.
// It is given the rollouts that have not ended, locked.
func (a api) steer(
	ctx context.Context, req steeringRequest, verb string,
	act func(*store.Tx, call.Caller, store.Proposal, []rollout.Rollout) error,
) (*deployv1.Proposal, error) {
	return a.decide(ctx, req, verb, func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		proposal := p.Proposal.ID
		if err := maySteer(c, p, verb); err != nil {
			return err
		}
		unended, err := tx.LockUnended(ctx, proposal)
		if err != nil {
			return err
		}
		if err := checkSeen(ctx, tx, p, unended, req.GetSeen()); err != nil {
			return err
		}
		// Whoever cancels an operation need not know whether its turn has come.
		if p.Proposal.ClosedAt == nil && p.Proposal.Kind.IsOperation() && verb == "cancel" {
			return end(ctx, tx, c, p, fault.Withdrawn, "")
		}
		if p.Proposal.ClosedAt == nil {
			return fault.New(fault.NotRunning,
				"%s has not been dispatched, so there is no rollout to %s", proposal, verb).
				WithHint("To end it, run: deployctl withdraw %s", proposal)
		}
		needsRollout := verb == "pause" || verb == "resume"
		if p.Proposal.State != db.ProposalStateDispatched || (needsRollout && len(unended) == 0) {
			return alreadyEnded(p)
		}
		return act(tx, c, p, unended)
	})
}

// checkSeen holds until the transaction ends, since no rollout starts or ends without the project's lock.
func checkSeen(
	ctx context.Context, tx *store.Tx, p store.Proposal, unended []rollout.Rollout, seen *deployv1.SeenRollout,
) error {
	if seen == nil {
		return nil
	}
	tries, err := store.LoadTries(ctx, tx, p.Proposal.ID)
	if err != nil {
		return err
	}
	steered := rollout.Steered(tries, unended)
	steered.ProposalID = p.Proposal.ID
	return steered.CheckSeen(rollout.Seen{
		ID: seen.GetId(), State: rollout.State(wire.Word(seen.GetState())), PausedOver: seen.GetPausedOver(),
	})
}

func alreadyEnded(p store.Proposal) error {
	return fault.New(fault.NotRunning, "%s has already ended", p.Proposal.ID).
		WithHint("See how with: deployctl show %s", p.Proposal.ID)
}

func maySteer(c call.Caller, p store.Proposal, verb string) error {
	if isOnCallFor(c, p) {
		return nil
	}
	at := call.ScopeOf(p.Project)
	who := "an approver or an admin"
	// Whoever is on call must be able to halt a bad rollout, or their rollback would wait behind it.
	if verb == "cancel" || verb == "pause" {
		if c.Grants.Allow(policy.OnCallRole, at) {
			return nil
		}
		who = "an approver, an admin or someone on call"
	}
	isOwn := c.User == p.Proposal.Requester && (verb == "cancel" || c.Grants.Allow(policy.Requester, at))
	if !isOwn && !c.Grants.Allow(policy.Approver, at) && !c.Grants.Allow(policy.Admin, at) {
		return fault.New(fault.PermissionDenied, "only its requester, %s can %s %s", who, verb, p.Proposal.ID)
	}
	return nil
}

func (a api) Cancel(ctx context.Context, req *deployv1.CancelRequest) (*deployv1.CancelResponse, error) {
	cancel := func(tx *store.Tx, c call.Caller, p store.Proposal, unended []rollout.Rollout) error {
		if len(unended) == 0 {
			return closeApproval(ctx, tx, c, p, "", alreadyEnded(p))
		}
		for _, r := range unended {
			if err := cancelRollout(ctx, tx, c.Actor(), p, r, req.GetForce()); err != nil {
				return err
			}
		}
		return nil
	}
	proposal, err := a.steer(ctx, req, "cancel", cancel)
	return &deployv1.CancelResponse{Proposal: proposal}, err
}

func cancelRollout(
	ctx context.Context, tx *store.Tx, by ledger.Actor, p store.Proposal, r rollout.Rollout, force bool,
) error {
	next, changed := r.Cancel(force)
	if !changed {
		return nil
	}
	summary := "asked the rollout to stop"
	if force {
		summary += ", by force"
	}
	tx.RecordRollout(p, next, 0, ledger.Receipt{Kind: ledger.RolloutCanceling, Actor: by, Summary: summary})
	return tx.UpdateRollout(ctx, next)
}

func (a api) Pause(ctx context.Context, req *deployv1.PauseRequest) (*deployv1.PauseResponse, error) {
	pause := func(tx *store.Tx, c call.Caller, p store.Proposal, unended []rollout.Rollout) error {
		if err := call.CheckMessage(req.GetMessage()); err != nil {
			return err
		}
		r, why := unended[len(unended)-1], call.WithMessage(string(c.User)+" paused it", req.GetMessage())
		next, err := r.Pause(why)
		if err != nil || next == r {
			return err
		}
		tx.RecordRollout(p, next, 0, ledger.Receipt{Kind: ledger.RolloutPaused, Actor: c.Actor(), Summary: why})
		return tx.UpdateRollout(ctx, next)
	}
	proposal, err := a.steer(ctx, req, "pause", pause)
	return &deployv1.PauseResponse{Proposal: proposal}, err
}

func (a api) Resume(ctx context.Context, req *deployv1.ResumeRequest) (*deployv1.ResumeResponse, error) {
	checked := a.checkStalenessToResume(ctx, req)
	resume := func(tx *store.Tx, c call.Caller, p store.Proposal, unended []rollout.Rollout) error {
		r := unended[len(unended)-1]
		if r.State == rollout.Paused {
			if err := admitResume(ctx, tx, p, r, checked); err != nil {
				return err
			}
		}
		if err := call.CheckMessage(req.GetMessage()); err != nil {
			return err
		}
		next, err := r.Resume()
		if err != nil || next == r {
			return err
		}
		summary := call.WithMessage("resumed the rollout", req.GetMessage())
		tx.RecordRollout(p, next, 0, ledger.Receipt{Kind: ledger.RolloutResumed, Actor: c.Actor(), Summary: summary})
		return tx.UpdateRollout(ctx, next)
	}
	proposal, err := a.steer(ctx, req, "resume", resume)
	return &deployv1.ResumeResponse{Proposal: proposal}, err
}

func (a api) ListRollouts(
	ctx context.Context, req *deployv1.ListRolloutsRequest,
) (*deployv1.ListRolloutsResponse, error) {
	page, filter, err := call.ReadProjectPage(ctx, a.store.Read(), req)
	if err != nil {
		return nil, err
	}
	filter.Scheduled = req.GetScheduled()
	rows, err := a.store.Read().ListRollouts(ctx, filter)
	res := new(deployv1.ListRolloutsResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(row db.ListRolloutsRow) string {
		return call.NumberKey(row.Rollout.ID)
	})
	for _, row := range rows {
		p := store.Proposal{Proposal: row.Proposal, Project: row.Project}
		entry := &deployv1.HistoryEntry{
			Rollout: reply.Rollout(row.Rollout), Proposal: describe.Proposal(p), Undoes: row.Undoes,
			StartedBy: row.Rollout.StartedBy,
		}
		if entry.Proposal.Intent, err = propose.IntentOf(p); err != nil {
			return nil, err
		}
		res.Rollouts = append(res.Rollouts, entry)
	}
	return res, err
}
