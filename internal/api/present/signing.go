package present

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// LacksSignatures reports whether a proposal has fewer signatures that count than it needs.
func LacksSignatures(p *deployv1.Proposal, now time.Time) bool {
	return len(FreshSigners(p, now)) < int(p.GetSignaturesRequired())
}

// NeedsFreshSignatures reports whether a catch-up or a retry of a dispatched proposal waits for signatures.
func NeedsFreshSignatures(p *deployv1.Proposal, now time.Time) bool {
	state := p.GetRollout().GetState()
	hasHalted := state == deployv1.RolloutState_ROLLOUT_STATE_FAILED || state == deployv1.RolloutState_ROLLOUT_STATE_PAUSED
	return p.GetReason() == string(fault.NeedsSignatures) || (hasHalted && p.GetClosedBy() == "" && LacksSignatures(p, now))
}

// AwaitsSignatureOf reports whether a proposal at the gate needs a signature that the user can give.
func AwaitsSignatureOf(p *deployv1.Proposal, user string, now time.Time) bool {
	if p.GetUnsignable() {
		return false
	}
	mayVote := slices.Contains(p.GetEligibleApprovers(), user)
	return slices.Contains(Unsigned(p, now), user) || (mayVote && LacksSignatures(p, now))
}
