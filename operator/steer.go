package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/train"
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
func (a api) steer(
	ctx context.Context, req steeringRequest, move rollout.Move, act func(*store.Tx, steering) error,
) (*deployv1.Proposal, error) {
	return a.decide(ctx, req, move.Verb(), func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		if err := maySteer(c, p, move.Verb()); err != nil {
			return err
		}
		s, err := lockSteering(ctx, tx, c, p)
		if err != nil {
			return err
		}
		if err := s.checkSeen(req.GetSeen()); err != nil {
			return err
		}
		// Whoever cancels an operation need not know whether its turn has come.
		if p.Proposal.ClosedAt == nil && p.Proposal.Kind.IsOperation() && move == rollout.MoveCancel {
			return end(ctx, tx, c, p, fault.Withdrawn, "")
		}
		if err := s.checkDispatched(move); err != nil {
			return err
		}
		return act(tx, s)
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
	// Whoever is on call must be able to halt a bad rollout, or their rollback would wait behind it,
	// and to finish a rollback that they could have halted.
	if verb == "cancel" || verb == "pause" || verb == rollout.MoveFinishRollback.Verb() {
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
	cancel := func(tx *store.Tx, s steering) error {
		if len(s.unended) == 0 {
			return closeApproval(ctx, tx, s.caller, s.p, "", alreadyEnded(s.p))
		}
		if !req.GetRollback() && req.GetSeen() == nil {
			if err := s.refuseToCutRollback(ctx); err != nil {
				return err
			}
		}
		for _, r := range s.unended {
			if err := cancelRollout(ctx, tx, s.caller.Actor(), s.p, r, req.GetForce()); err != nil {
				return err
			}
		}
		return nil
	}
	proposal, err := a.steer(ctx, req, rollout.MoveCancel, cancel)
	return &deployv1.CancelResponse{Proposal: proposal}, err
}

// refuseToCutRollback also keeps a member's try from being canceled, and its train with it, while that rolls back.
func (s steering) refuseToCutRollback(ctx context.Context) error {
	canceled := string(s.p.Proposal.ID)
	for _, r := range s.unended {
		if err := r.RefuseToCutRollback(canceled); err != nil {
			return err
		}
	}
	if s.p.Train() == "" || !s.lastTry().State.IsActive() {
		return nil
	}
	row, err := s.q.GetTrain(ctx, s.p.Train())
	if err != nil || row.State != train.RollingBack {
		return err
	}
	return rollout.RollbackUnderWay(canceled)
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
	pause := func(tx *store.Tx, s steering) error {
		if err := call.CheckMessage(req.GetMessage()); err != nil {
			return err
		}
		r, why := s.steered(), call.WithMessage(string(s.caller.User)+" paused it", req.GetMessage())
		next, err := r.Pause(why)
		if err != nil || next == r {
			return err
		}
		tx.RecordRollout(s.p, next, 0, ledger.Receipt{Kind: ledger.RolloutPaused, Actor: s.caller.Actor(), Summary: why})
		return tx.UpdateRollout(ctx, next)
	}
	proposal, err := a.steer(ctx, req, rollout.MovePause, pause)
	return &deployv1.PauseResponse{Proposal: proposal}, err
}

func (a api) Resume(ctx context.Context, req *deployv1.ResumeRequest) (*deployv1.ResumeResponse, error) {
	checked := a.checkStalenessToResume(ctx, req)
	resume := func(tx *store.Tx, s steering) error {
		r := s.steered()
		if r.State == rollout.Paused {
			if err := s.checkResume(ctx, checked); err != nil {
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
		tx.RecordRollout(s.p, next, 0, ledger.Receipt{Kind: ledger.RolloutResumed, Actor: s.caller.Actor(), Summary: summary})
		return tx.UpdateRollout(ctx, next)
	}
	proposal, err := a.steer(ctx, req, rollout.MoveResume, resume)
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
	if err != nil {
		return nil, err
	}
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
	return res, addFirstFailures(ctx, a.store.Read(), res.GetRollouts())
}

func addFirstFailures(ctx context.Context, q db.Reader, entries []*deployv1.HistoryEntry) error {
	ids, byID := make([]int64, len(entries)), make(map[int64]*deployv1.HistoryEntry, len(entries))
	for i, e := range entries {
		ids[i], byID[e.GetRollout().GetId()] = e.GetRollout().GetId(), e
	}
	failures, err := q.FirstFailures(ctx, ids)
	for _, f := range failures {
		byID[f.RolloutID].FailedNode, byID[f.RolloutID].Failure = f.Node, f.Detail
	}
	return err
}
