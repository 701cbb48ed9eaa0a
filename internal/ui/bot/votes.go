package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	reasonField = "reason"
	maxReason   = 1000
)

func (b *bot) interaction(ctx context.Context, in slack.InteractionCallback) {
	r := newRequest(in.Team.ID, in.User.ID, in.TriggerID, in.ResponseURL)
	if in.Type == slack.InteractionTypeViewSubmission && in.View.CallbackID == rejectAction && in.View.State != nil {
		var value string
		r.responseURL, value, _ = strings.Cut(in.View.PrivateMetadata, " ")
		b.answer(ctx, r, func(ctx context.Context) ([]slack.Block, error) {
			return b.reject(ctx, r, value, in.View.State.Values[reasonField][reasonField].Value)
		})
	}
	for _, action := range in.ActionCallback.BlockActions {
		switch action.ActionID {
		case approveAction:
			b.answer(ctx, r, func(ctx context.Context) ([]slack.Block, error) { return b.approve(ctx, r, action.Value) })
		case rejectAction:
			if _, err := b.slack.OpenViewContext(ctx, in.TriggerID, rejectForm(r, action.Value)); err != nil {
				b.answer(ctx, r, func(context.Context) ([]slack.Block, error) {
					return []slack.Block{section(fmt.Sprintf("❌ Slack did not open the form (%v), so nothing was rejected. Try again.", err))}, nil
				})
			}
		}
	}
}

func (b *bot) approve(ctx context.Context, r request, value string) ([]slack.Block, error) {
	if id.IsTrain(value) {
		return b.approveTrain(ctx, r, parseBallot(value))
	}
	proposal, digest, _ := strings.Cut(value, " ")
	me, err := b.api.access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	if err != nil {
		return nil, err
	}
	res, err := b.api.proposals.Approve(ctx, &deployv1.ApproveRequest{Id: proposal, Digest: digest, IdempotencyKey: r.key})
	p := res.GetProposal()
	lines := []string{fmt.Sprintf("✅ You approved %s as %s. Approvals: %s.", proposal, me.GetUser(), present.Approvals(p, time.Now()))}
	if slices.Contains(present.Unsigned(p, time.Now()), me.GetUser()) {
		lines = append(lines, "It also needs your signature, which a chat cannot make: deployctl sign "+proposal+" --key FILE")
	}
	return []slack.Block{section(lines...)}, err
}

// rejectForm carries the response URL along, since a form's submission has none.
func rejectForm(r request, value string) slack.ModalViewRequest {
	subject, _, _ := strings.Cut(value, " ")
	title := "Reject the proposal"
	if id.IsTrain(subject) {
		title = "Reject the train"
	}
	field := slack.NewPlainTextInputBlockElement(nil, reasonField).WithMultiline(true).WithMaxLength(maxReason)
	return slack.ModalViewRequest{
		Type: slack.VTModal, CallbackID: rejectAction, PrivateMetadata: r.responseURL + " " + value,
		Title: plain(title, 24), Submit: plain("Reject", 24), Close: plain("Not yet", 24),
		Blocks: slack.Blocks{BlockSet: []slack.Block{
			slack.NewInputBlock(reasonField, plain("Why?", maxHeader), plain("This ends "+subject+" for everyone, and goes into its receipt.", maxHeader), field),
		}},
	}
}

func (b *bot) reject(ctx context.Context, r request, value, why string) (_ []slack.Block, err error) {
	subject, digest, _ := strings.Cut(value, " ")
	if id.IsTrain(subject) {
		_, err = b.api.trains.RejectTrain(ctx, &deployv1.RejectTrainRequest{Id: subject, Digest: digest, Message: why, IdempotencyKey: r.key})
	} else {
		_, err = b.api.proposals.Reject(ctx, &deployv1.RejectRequest{Id: subject, Digest: digest, Message: why, IdempotencyKey: r.key})
	}
	return []slack.Block{section("You rejected " + subject + ".")}, err
}
