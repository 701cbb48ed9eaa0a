package present

import (
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// longestReason is in bytes. The rollout's own page has the rest.
const longestReason = 300

// StartedBy credits a rollout to whoever or whatever started it.
func StartedBy(e *deployv1.HistoryEntry) string {
	switch by := e.GetStartedBy(); {
	case e.GetRollout().GetCause() == deployv1.Cause_CAUSE_DISPATCH:
		return "requested by " + e.GetProposal().GetRequester()
	case by == ledger.Reconciler.Name:
		return "started automatically"
	case by == "":
		return "its starter is not on record"
	default:
		return "started by " + by
	}
}

// HistoryReason says why a rollout failed or stopped, or what a rollback did. It is empty if all went as asked.
func HistoryReason(e *deployv1.HistoryEntry) string {
	if e.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED && !e.GetUndoes() {
		return ""
	}
	return text.Storable(e.GetRollout().GetDetail(), longestReason)
}
