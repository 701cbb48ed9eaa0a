package present

import (
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// TryName is what people call the first rollout of a proposal, such as "rollout" or "dry run".
func TryName(p *deployv1.Proposal) string {
	switch p.GetKind() {
	case deployv1.Kind_KIND_APPLY, deployv1.Kind_KIND_UNSPECIFIED:
		return "rollout"
	case deployv1.Kind_KIND_CHECK:
		return "dry run"
	default:
		return wire.Word(p.GetKind())
	}
}

// RolloutName is what people call any one of a proposal's rollouts, such as "rollback" or "catch-up".
func RolloutName(p *deployv1.Proposal, r *deployv1.Rollout) string {
	if cause := r.GetCause(); cause != deployv1.Cause_CAUSE_DISPATCH && cause != deployv1.Cause_CAUSE_UNSPECIFIED {
		return Cause(cause)
	}
	return TryName(p)
}

// Started says who or what started a rollout, as in "started by ann". A dispatch starts once its request is approved.
func Started(r *deployv1.Rollout) string {
	switch by := r.GetStartedBy(); {
	case by == "":
		return "started"
	case by == ledger.Reconciler.Name:
		return "started automatically"
	case by == ledger.Gate.Name:
		return "started by its train"
	case by == ledger.Schedule.Name:
		return "started by its schedule"
	case by == ledger.Git.Name:
		return "started for a change in git"
	case r.GetCause() == deployv1.Cause_CAUSE_DISPATCH:
		return "started for " + by
	default:
		return "started by " + by
	}
}

// HasBrokenRollback reports whether the rollback of a proposal's latest try has failed, or was canceled.
func HasBrokenRollback(p *deployv1.Proposal) bool {
	state := p.GetRollout().GetRollback().GetState()
	return state == deployv1.RolloutState_ROLLOUT_STATE_FAILED || state == deployv1.RolloutState_ROLLOUT_STATE_CANCELED
}

// CanceledRollback warns whoever has just canceled a proposal that this has stopped its rollback. Otherwise it is empty.
func CanceledRollback(p *deployv1.Proposal) string {
	state := p.GetRollout().GetRollback().GetState()
	hasEndedAlready := state == deployv1.RolloutState_ROLLOUT_STATE_CANCELED && p.GetClosedBy() == ""
	if state != deployv1.RolloutState_ROLLOUT_STATE_CANCELING && !hasEndedAlready {
		return ""
	}
	return p.GetId() + " had failed, so this has canceled its ROLLBACK. To go on with that, run: deployctl finish-rollback " + p.GetId()
}
