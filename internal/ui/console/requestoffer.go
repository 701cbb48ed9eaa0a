package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// proposeOffer words the buttons under a plan. A label is empty where its button could not work.
type proposeOffer struct {
	*deployv1.Outlook
	// Deed is what the plan does, such as "deploy 1.4.2 (8f3a2c1)".
	Deed                        string
	Propose, OnCall, BreakGlass string
	// Barred says why Propose is empty, and NotOnCall why OnCall is, for someone who has that role.
	Barred, NotOnCall *fault.Error
	// Ahead is the proposal whose rollout it would wait for.
	Ahead string
}

// HasButton reports whether the plan can be proposed in any way.
func (o proposeOffer) HasButton() bool {
	return o.Propose != "" || o.OnCall != "" || o.BreakGlass != ""
}

// offerToPropose takes, for a rollback, the deploy that it goes back to.
func offerToPropose(plan *deployv1.Plan, project *deployv1.Project, to string) proposeOffer {
	outlook := plan.GetOutlook()
	o := proposeOffer{
		Outlook: outlook, Deed: deedOf(plan, to),
		Barred: wire.ReadObjection(outlook.GetRefusal()), NotOnCall: wire.ReadObjection(outlook.GetOnCallRefusal()),
	}
	if outlook == nil {
		return o
	}
	if last := project.GetLastDispatched(); last.GetRollout() != nil && last.GetRollout().GetEndedAt() == nil {
		o.Ahead = last.GetId()
	}
	isBusy, isFrozen := o.Ahead != "" || project.GetTakenBy() != nil, project.GetFrozen() != ""
	needsVotes := outlook.GetApprovals() > 0
	if o.Barred == nil {
		o.Propose = labelFor(o.Deed, needsVotes, isBusy || isFrozen)
	}
	// An exception must be reviewed afterwards, so it is offered only where it gets past something.
	if !needsVotes && !isFrozen && o.Barred == nil && !outlook.GetNeedsTicket() {
		o.NotOnCall = nil
		return o
	}
	alone := labelFor(o.Deed, outlook.GetSignatures() > 0, isBusy)
	if slices.Contains(outlook.GetExceptions(), deployv1.Exception_EXCEPTION_ON_CALL) {
		o.OnCall = alone + ", on call"
	}
	if slices.Contains(outlook.GetExceptions(), deployv1.Exception_EXCEPTION_BREAK_GLASS) {
		o.BreakGlass = alone + ", breaking the glass"
	}
	return o
}

func labelFor(deed string, waitsForPeople, isHeld bool) string {
	switch {
	case waitsForPeople:
		return "Propose to " + deed
	case isHeld:
		return sentence(deed) + " as soon as it can start"
	}
	return sentence(deed) + " now"
}

func deedOf(plan *deployv1.Plan, to string) string {
	intent, build := plan.GetIntent(), present.Versioned(plan)
	var deed string
	switch kind := intent.GetKind(); {
	case kind == deployv1.Kind_KIND_STOP:
		return stopDeed(plan)
	case kind == deployv1.Kind_KIND_JOB:
		deed = "run " + build + " as a job"
	case kind == deployv1.Kind_KIND_CHECK:
		deed = "make a dry run of " + build
	case intent.GetRollback() && plan.GetVersion() == "" && to != "":
		// Deploys that differ only in their vars have the same commit.
		deed = "roll back to " + build + " (" + to + ")"
	case intent.GetRollback():
		deed = "roll back to " + build
	case intent.GetFrom() != "":
		deed = "promote " + build + " from " + intent.GetFrom()
	default:
		deed = "deploy " + build
	}
	if len(intent.GetFreshData()) > 0 {
		deed += " with fresh data"
	}
	return deed
}

func stopDeed(plan *deployv1.Plan) string {
	name := plan.GetIntent().GetProject()
	forgotten := len(plan.GetReview().GetNodesForgotten())
	switch stopped := len(plan.GetNodes()) - forgotten; {
	case forgotten == 0:
		return "stop " + name + " on " + text.Count(stopped, "node")
	case stopped <= 0:
		return "forget " + name + " on " + text.Count(forgotten, "node")
	default:
		return "stop " + name + " on " + text.Count(stopped, "node") + " and forget it on " + text.Count(forgotten, "node")
	}
}
