package operator

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// GetTrainSteering puts each move through the checks of its own call, and changes nothing.
func (a api) GetTrainSteering(
	ctx context.Context, req *deployv1.GetTrainSteeringRequest,
) (*deployv1.GetTrainSteeringResponse, error) {
	res, s, err := a.trainOffers(ctx, id.Train(req.GetId()), nil)
	mayRetry := func(o *deployv1.TrainOffer) bool {
		return o.GetMove() == deployv1.TrainMove_TRAIN_MOVE_RETRY && o.GetRefusal() == nil
	}
	if err != nil || !slices.ContainsFunc(res.GetOffers(), mayRetry) {
		return res, err
	}
	briefly, cancel := context.WithTimeout(ctx, stalenessPatience)
	defer cancel()
	for _, m := range s.t.Members {
		if m.Succeeded {
			continue
		}
		if stale := a.recentStaleness(briefly, s.t.ProposalOf(m), s.settingsVersion); stale != nil {
			res, _, err = a.trainOffers(ctx, s.t.ID, map[id.Proposal]error{m.Proposal: stale})
			break
		}
	}
	return res, err
}

// trainSteering is what decides whether a caller may make a move. Its checks only read.
type trainSteering struct {
	q               db.Reader
	caller          call.Caller
	t               store.Train
	settingsVersion int64
	// stale has the members that are known to be.
	stale map[id.Proposal]error
}

// trainOffers judges the moves at one instant.
func (a api) trainOffers(
	ctx context.Context, which id.Train, stale map[id.Proposal]error,
) (res *deployv1.GetTrainSteeringResponse, s trainSteering, err error) {
	err = a.store.Snapshot(ctx, func(q db.Reader) error {
		s = trainSteering{q: q, caller: call.CallerOf(ctx), stale: stale}
		if s.t, err = findTrain(ctx, q, which); err != nil {
			return err
		}
		org, err := q.GetOrg(ctx, s.t.Row.Org)
		if err != nil {
			return err
		}
		s.settingsVersion, res = org.SettingsVersion, &deployv1.GetTrainSteeringResponse{Seen: wire.SeenTrain(s.t.Seen())}
		if res.Decisions, err = s.decisions(ctx); err != nil {
			return err
		}
		for _, move := range s.t.State.Moves() {
			offer := &deployv1.TrainOffer{Move: wire.EnumOf[deployv1.TrainMove](move)}
			switch refusal := s.check(ctx, move); {
			case fault.Is(refusal, fault.Internal):
				return refusal
			case refusal != nil:
				offer.Refusal = wire.Objection(fault.From(refusal))
			}
			res.Offers = append(res.Offers, offer)
		}
		return nil
	})
	return res, s, err
}

func (s trainSteering) check(ctx context.Context, move train.Move) error {
	switch move {
	case train.MoveRetry:
		return s.checkRetry(ctx)
	case train.MovePromote:
		return s.checkPromote(ctx)
	case train.MoveRollBack:
		return s.checkRollBack(ctx)
	case train.MoveAgain:
		return s.checkAgain(ctx)
	default:
		return s.checkCancel(move)
	}
}

// checkCancel also refuses what the call would take, and then do nothing for.
func (s trainSteering) checkCancel(move train.Move) error {
	if err := maySteerTrain(s.caller, s.t, "cancel"); err != nil {
		return err
	}
	if move == train.MoveClose {
		return s.t.CheckRetry()
	}
	changes := func(r rollout.Rollout) bool {
		isCanceling := r.State == rollout.Canceling
		return (move == train.MoveCancel && r.State.IsActive()) || (move == train.MoveKill && isCanceling && !r.Kill)
	}
	reaches := func(m train.Member) bool {
		return (changes(m.Try) || changes(m.Rollback)) && maySteer(s.caller, s.t.ProposalOf(m), "cancel") == nil
	}
	if s.t.State.IsUnderWay() || slices.ContainsFunc(s.t.Members, reaches) {
		return nil
	}
	return fault.New(fault.NotRunning, "train %s has no rollout left for you to %s", s.t.ID, move)
}

func (s trainSteering) checkRetry(ctx context.Context) error {
	if err := mayRetryTrain(s.caller, s.t); err != nil {
		return err
	}
	for _, m := range s.t.Members {
		if err := s.checkMember(ctx, m); err != nil {
			return aboutUnstartable(ctx, s.t.ProposalOf(m), err)
		}
	}
	return nil
}

// checkMember is admitMember with no lock.
func (s trainSteering) checkMember(ctx context.Context, m train.Member) error {
	p := s.t.ProposalOf(m)
	if m.Succeeded {
		return admission.RefuseIfSuperseded(ctx, s.q, p)
	}
	if err := mayRepeatException(s.caller, p); err != nil && m.IsDispatched() {
		return err
	}
	verdict, err := judge(ctx, s.q, p)
	if err != nil {
		return err
	}
	return admitJudgedMember(ctx, s.q, m, p, verdict, s.stale[m.Proposal])
}

func (s trainSteering) checkPromote(ctx context.Context) error {
	if err := mustSeeWhole(s.caller, s.t); err != nil {
		return err
	}
	for _, p := range s.t.Proposals {
		if err := refuseUnlessRunning(ctx, s.q, p); err != nil {
			return err
		}
	}
	return nil
}

func (s trainSteering) checkRollBack(ctx context.Context) error {
	if err := mustSeeWhole(s.caller, s.t); err != nil {
		return err
	}
	stages, err := s.t.ToReverse()
	if err != nil {
		return err
	}
	if err := s.mayPropose(ctx, slices.Concat(stages...)); err != nil {
		return err
	}
	if err := refuseToReverseTwice(s.t); err != nil {
		return err
	}
	for _, m := range slices.Concat(stages...) {
		if err := refuseToReverse(ctx, s.q, s.t.ProposalOf(m)); err != nil {
			return aboutMember(m.Project, err)
		}
	}
	return nil
}

// checkAgain asks git nothing: a member that has failed counts as stale or expired once that bars a retry.
func (s trainSteering) checkAgain(ctx context.Context) error {
	if err := mustSeeWhole(s.caller, s.t); err != nil {
		return err
	}
	if err := s.mayPropose(ctx, s.t.Members); err != nil {
		return err
	}
	now, err := s.q.Now(ctx)
	if err != nil {
		return err
	}
	for _, m := range s.t.Members {
		isDropped := m.Dropped == fault.StaleRevision || m.Dropped == fault.Expired
		hasRunOut := m.Dropped == "" && !m.Succeeded && !now.Before(s.t.ProposalOf(m).Proposal.ExpiresAt)
		if isDropped || hasRunOut || fault.Is(s.stale[m.Proposal], fault.StaleRevision) {
			return nil
		}
	}
	return fault.New(fault.InvalidArgument, "train %s has no stale or expired member", s.t.ID)
}

func (s trainSteering) mayPropose(ctx context.Context, members []train.Member) error {
	for _, m := range members {
		if err := s.caller.Require(policy.Requester, call.ScopeOf(s.t.ProposalOf(m).Project)); err != nil {
			return err
		}
	}
	if s.t.Row.Drain != nil {
		return mayDrain(ctx, s.t.Row.Org)
	}
	return nil
}
