package operator

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// An open page asks every second, and to tell whether a proposal is stale takes git and registries. So GetSteering
// reuses an answer for stalenessLife. It waits no longer than stalenessPatience, so that git cannot delay a cancel.
const (
	stalenessLife     = 30 * time.Second
	stalenessPatience = 3 * time.Second
	stalenessesKept   = 256
)

// GetSteering puts each move through the checks of its own call, and changes nothing.
func (a api) GetSteering(ctx context.Context, req *deployv1.GetSteeringRequest) (*deployv1.GetSteeringResponse, error) {
	res, s, err := a.offers(ctx, req.GetId(), nil)
	if err != nil || !slices.ContainsFunc(res.GetOffers(), s.dependsOnStaleness) {
		return res, err
	}
	stale := a.recentStaleness(ctx, s.p, s.settingsVersion)
	if stale == nil {
		return res, nil
	}
	res, _, err = a.offers(ctx, req.GetId(), stale)
	return res, err
}

func (s steering) dependsOnStaleness(o *deployv1.SteeringOffer) bool {
	move := rollout.Move(wire.Word(o.GetMove()))
	repeats := move == rollout.MoveRetry || (move == rollout.MoveResume && s.steered().IsPausedOverFailure())
	return repeats && o.GetReason() == ""
}

// recentStaleness returns nil if it cannot tell in time. The move itself then finds out.
func (a api) recentStaleness(ctx context.Context, p store.Proposal, settingsVersion int64) error {
	known, found := a.stalenesses.Get(p.Proposal.ID)
	if found && known.settingsVersion == settingsVersion && time.Since(known.at) < stalenessLife {
		return known.refusal
	}
	briefly, cancel := context.WithTimeout(ctx, stalenessPatience)
	defer cancel()
	checked := a.stalenessOf(briefly, p)
	if briefly.Err() != nil || fault.Is(checked.refusal, fault.Internal) {
		checked = staleness{settingsVersion: settingsVersion, at: time.Now()}
		a.stalenesses.Add(p.Proposal.ID, checked)
	}
	return checked.refusal
}

// offers judges the moves at one instant. It takes the proposal to be stale only if it is told why.
func (a api) offers(
	ctx context.Context, proposal string, stale error,
) (res *deployv1.GetSteeringResponse, s steering, err error) {
	res = new(deployv1.GetSteeringResponse)
	err = a.store.Snapshot(ctx, func(q db.Reader) error {
		if s, err = readSteering(ctx, q, proposal); err != nil {
			return err
		}
		if res.Decisions, err = s.decisions(ctx); err != nil || len(s.tries) == 0 {
			return err
		}
		row, err := q.GetRollout(ctx, s.steered().ID, s.p.Proposal.ID)
		if err != nil {
			return err
		}
		res.Rollout = reply.Rollout(row)
		for _, move := range s.steered().Moves() {
			nodes, err := s.check(ctx, move, staleness{refusal: stale, settingsVersion: s.settingsVersion})
			if fault.Is(err, fault.Internal) {
				return err
			}
			res.Offers = append(res.Offers, offerOf(move, nodes, err))
		}
		return nil
	})
	return res, s, err
}

func readSteering(ctx context.Context, q db.Reader, proposal string) (s steering, err error) {
	s = steering{q: q, caller: call.CallerOf(ctx)}
	if s.p, err = s.caller.FindProposal(ctx, q, proposal); err != nil {
		return s, err
	}
	s.judge = func() (policy.Verdict, error) { return judge(ctx, q, s.p) }
	if s.unended, err = store.LoadUnended(ctx, q, s.p.Proposal.ID); err != nil {
		return s, err
	}
	err = s.load(ctx)
	return s, err
}

func offerOf(move rollout.Move, nodes int, refusal error) *deployv1.SteeringOffer {
	offer := &deployv1.SteeringOffer{Move: wire.EnumOf[deployv1.RolloutMove](move)}
	if refusal == nil {
		offer.Nodes = int32(nodes)
		return offer
	}
	f := fault.From(refusal)
	offer.Reason, offer.Detail, offer.Hint = string(f.Cause), f.Message, f.Hint
	return offer
}

// check returns how many nodes a retry, or the rest of a rollback, would be for.
func (s steering) check(ctx context.Context, move rollout.Move, checked staleness) (nodes int, err error) {
	if err := maySteer(s.caller, s.p, move.Verb()); err != nil {
		return 0, err
	}
	if err := s.checkDispatched(move); err != nil {
		return 0, err
	}
	switch move {
	case rollout.MoveResume:
		return 0, s.checkResume(ctx, checked)
	case rollout.MoveRetry:
		return s.checkRetry(ctx, checked)
	case rollout.MoveFinishRollback:
		return s.checkFinish(ctx)
	case rollout.MoveClose:
		return 0, s.checkClose(ctx)
	default:
		return 0, nil
	}
}

func (s steering) checkClose(ctx context.Context) error {
	if by := s.p.Proposal.ClosedBy; by != "" {
		return fault.New(fault.Closed, "%s was closed by %s", s.p.Proposal.ID, by)
	}
	history, err := store.LoadHistory(ctx, s.q, s.p.Proposal)
	if err != nil || history.MayClose(s.lastTry()) {
		return err
	}
	return alreadyEnded(s.p)
}
