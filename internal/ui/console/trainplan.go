package console

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainPlan is the train that a request would open, and the button that proposes it.
type trainPlan struct {
	Stages [][]plannedMember
	// AsTrain has only the drain, if there is one, so that it is worded as that of a pending train.
	AsTrain *deployv1.Train
	// Button is empty if some member cannot be proposed.
	Button, Effect               string
	NeedsTicket, NeedsSignatures bool
	// Key makes it one train, however often the form is sent.
	Key string
}

type plannedMember struct {
	proposalPage
	Outlook *deployv1.Outlook
	// Deed is such as "deploy 1.4.2 (8f3a2c1)". Bar says why it cannot be proposed, if that is so.
	Deed, Bar string
	// Expected binds the button to this plan.
	Expected string
}

func (c *console) planTrain(v *visit, kind requestKind, req *deployv1.PlanTrainRequest) (*trainPlan, error) {
	res, err := c.api.Trains.PlanTrain(v.ctx, req)
	if err != nil {
		return nil, err
	}
	return showTrainPlan(kind, res), nil
}

func showTrainPlan(kind requestKind, res *deployv1.PlanTrainResponse) *trainPlan {
	shown := &trainPlan{
		AsTrain: &deployv1.Train{State: deployv1.TrainState_TRAIN_STATE_PENDING, Drain: res.GetDrain()}, Key: id.NewSecret(),
	}
	for i, stage := range res.GetStages() {
		shown.Stages = append(shown.Stages, nil)
		for _, plan := range stage.GetPlans() {
			shown.Stages[i] = append(shown.Stages[i], planMember(plan, i+1))
			shown.NeedsTicket = shown.NeedsTicket || plan.GetOutlook().GetNeedsTicket()
			shown.NeedsSignatures = shown.NeedsSignatures || plan.GetOutlook().GetSignatures() > 0
		}
	}
	what := map[requestKind]string{askPromote: "the promotion", askRollback: "the rollback"}[kind]
	if what == "" {
		what = "the train"
	}
	switch members := shown.Members(); {
	case slices.ContainsFunc(members, func(m plannedMember) bool { return m.Bar != "" }):
	case slices.ContainsFunc(members, func(m plannedMember) bool { return m.Outlook.GetApprovals() > 0 }):
		shown.Button, shown.Effect = "Propose "+what, "Nothing starts until every member has its approvals."
	default:
		shown.Button = "Start " + what + " now"
		shown.Effect = "No member needs an approval, so it starts at once, unless a freeze or another change holds it."
	}
	return shown
}

func planMember(plan *deployv1.Plan, stage int) plannedMember {
	p, outlook := present.AsProposal(plan), plan.GetOutlook()
	p.Stage = int32(stage)
	m := plannedMember{
		proposalPage: reviewPage(p), Outlook: outlook, Deed: deedOf(plan, ""), Bar: present.Standing(plan),
		Expected: fmt.Sprintf(expectedFormat, stage, outlook.GetApprovals(), plan.GetDigest()),
	}
	if refusal := outlook.GetRefusal(); refusal != nil {
		m.Bar = "The policy refuses this: " + refusal.GetMessage() + "."
	}
	return m
}

// Members are in the order of their stages.
func (p trainPlan) Members() []plannedMember { return slices.Concat(p.Stages...) }
