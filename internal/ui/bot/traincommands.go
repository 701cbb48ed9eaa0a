package bot

import (
	"context"
	"fmt"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type withTrain interface{ GetTrain() *deployv1.Train }

func (b *bot) trainCommand(ctx context.Context, r request, t typed) ([]slack.Block, error) {
	res, err := b.callForTrain(ctx, r, t)
	if err != nil {
		refusal := explain(b.withoutVars(ctx, t, err))
		if refusal.Cause == fault.NotFound && len(t.stages) > 1 {
			return nil, refusal.WithHint("Each word names a stage of a train. Put -m before a reason.")
		}
		return nil, refusal
	}
	if t.verb == "prepare" || t.verb == "rollback" {
		return b.proposedTrain(res.GetTrain()), nil
	}
	return b.showTrain(ctx, res.GetTrain(), leadOf(t))
}

func (b *bot) callForTrain(ctx context.Context, r request, t typed) (withTrain, error) {
	api := b.api.trains
	switch t.verb {
	case "prepare":
		return b.prepareTrain(ctx, r, t)
	case "rollback":
		return api.RollbackTrain(ctx, &deployv1.RollbackTrainRequest{Id: t.subject, Message: t.why, Ticket: t.ticket, IdempotencyKey: r.key})
	case "reject":
		return api.RejectTrain(ctx, &deployv1.RejectTrainRequest{Id: t.subject, Message: t.why, IdempotencyKey: r.key})
	case "withdraw":
		return api.WithdrawTrain(ctx, &deployv1.WithdrawTrainRequest{Id: t.subject, Message: t.why, IdempotencyKey: r.key})
	case "cancel":
		return api.CancelTrain(ctx, &deployv1.CancelTrainRequest{Id: t.subject, Force: t.force, Rollback: t.rollback, IdempotencyKey: r.key})
	case "retry":
		return api.RetryTrain(ctx, &deployv1.RetryTrainRequest{Id: t.subject, Message: t.why, IdempotencyKey: r.key})
	}
	return api.GetTrain(ctx, &deployv1.GetTrainRequest{Id: t.subject})
}

func (b *bot) prepareTrain(ctx context.Context, r request, t typed) (withTrain, error) {
	req := &deployv1.PrepareTrainRequest{
		Org: t.org, Stages: t.stages, From: t.subject, Message: t.why, Ticket: t.ticket, PublicVars: t.public, IdempotencyKey: r.key,
	}
	if t.stages == nil {
		earlier, err := b.api.getTrain(ctx, t.subject)
		if err != nil {
			return nil, err
		}
		req.Org, req.From, req.Again = earlier.GetOrg(), "", t.subject
	}
	return b.api.trains.PrepareTrain(ctx, req)
}

// showTrain answers with a card of all that the person may see.
func (b *bot) showTrain(ctx context.Context, t *deployv1.Train, lead string) ([]slack.Block, error) {
	if err := b.fitForChat(ctx, t); err != nil {
		return nil, err
	}
	return trainCard(t, b.linksTo("/trains/"+t.GetId())).under(lead).fit(maxMessage), nil
}

func (b *bot) proposedTrain(t *deployv1.Train) []slack.Block {
	var unposted []string
	for _, m := range present.SeenMembers(t) {
		if len(b.routes.channelsOf(m.GetOrg(), m.GetProject(), m.GetFormerNames()...)) == 0 || !mayRead(b.self.Load(), m.GetOrg()+"/"+m.GetProject()) {
			unposted = append(unposted, m.GetProject())
		}
	}
	where := "Its message is on its way to the projects' channels."
	if len(unposted) > 0 {
		where = fmt.Sprintf("No channel gets a message about %s, so pass the link on to an approver.", text.List(unposted))
	}
	return []slack.Block{
		section(fmt.Sprintf("Prepared %s: %s.", t.GetId(), present.TrainShape(t))),
		section("Approvals: "+trainApprovals(t)+".", where),
		slack.NewActionBlock("", linkButton("Read the review", b.page("/trains/"+t.GetId()))),
	}
}

// unendedTrains words those of the latest trains that are at the gate or under way.
func (b *bot) unendedTrains(ctx context.Context, org, project string) (lines []string, err error) {
	res, err := b.api.trains.ListTrains(ctx, &deployv1.ListTrainsRequest{Org: org, Project: project})
	for _, t := range slices.DeleteFunc(res.GetTrains(), present.TrainEnded) {
		lines = append(lines, fmt.Sprintf("%s, by %s, %s: %s", t.GetId(), t.GetRequester(), present.TrainIs(t), present.TrainShape(t)))
	}
	return lines, err
}
