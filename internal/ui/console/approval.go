package console

import (
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// approvalOffer words the button that approves, and what follows from pressing it.
type approvalOffer struct{ Label, Effect string }

var startVerbs = map[deployv1.Kind]string{
	deployv1.Kind_KIND_APPLY: "deploy", deployv1.Kind_KIND_STOP: "stop the app", deployv1.Kind_KIND_JOB: "run the job",
	deployv1.Kind_KIND_CHECK: "start the dry run", deployv1.Kind_KIND_RUNBOOK: "run the runbook",
	deployv1.Kind_KIND_RESTART: "restart",
}

// offerApproval is for someone whose vote would help. If one place of a group is open, they are in that group.
func offerApproval(p *deployv1.Proposal, now time.Time) approvalOffer {
	verb := startVerbs[p.GetKind()]
	if p.GetIntent().GetRollback() {
		verb = "roll back"
	}
	switch {
	case placesOpen(p) > 1:
		return approvalOffer{"Approve", "It starts once the other approvals are in."}
	case p.GetAt().AsTime().After(now):
		return approvalOffer{"Approve for the scheduled time", "Yours is the last approval that it needs."}
	}
	reach := present.Reach(p)
	if waves := p.GetReview().GetRollout(); waves != "" {
		reach += ": " + waves
	}
	return approvalOffer{
		"Approve and " + verb,
		"Yours is the last approval, so it starts now, unless a freeze or another change holds it. It goes to " + reach + ".",
	}
}

// placesOpen is how many more people must approve.
func placesOpen(p *deployv1.Proposal) (places int) {
	for _, n := range p.GetGroupsMissing() {
		places += int(n)
	}
	return max(places, int(p.GetApprovalsRequired())-len(p.GetApprovers()))
}
