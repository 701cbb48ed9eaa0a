package console

import (
	"net/url"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type withTrain interface{ GetTrain() *deployv1.Train }

func trainPath(id string) string { return "/trains/" + url.PathEscape(id) }

// toTrain does what a form asks, and leads to the train that this has made or changed.
// If it is refused, it shows the page as things now are, with the reason.
func toTrain(act func(*visit) (withTrain, error), page func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		res, err := act(v)
		if err != nil {
			v.Problem = fault.From(err)
			return page(v)
		}
		return v.redirect(trainPath(res.GetTrain().GetId()))
	}
}

// actOnTrain sends the digest that the page showed, and never one that it has looked up since.
func (c *console) actOnTrain(v *visit) (withTrain, error) {
	api, id := c.api.Trains, text.Storable(v.r.PathValue("id"), 40)
	digest, message := v.Param("digest"), v.Param("message")
	action := v.Param("action")
	if message == "" && (action == "reject" || action == "review") {
		return nil, errNoComment(action)
	}
	switch action {
	case "approve":
		return api.ApproveTrain(v.ctx, &deployv1.ApproveTrainRequest{Id: id, Digest: digest, Message: message})
	case "reject":
		return api.RejectTrain(v.ctx, &deployv1.RejectTrainRequest{Id: id, Digest: digest, Message: message})
	case "withdraw":
		return api.WithdrawTrain(v.ctx, &deployv1.WithdrawTrainRequest{Id: id, Message: message})
	case "review":
		return c.reviewMembers(v, id)
	case string(rollout.MoveFinishRollback):
		if _, err := c.steer(v, v.Param("member"), rollout.MoveFinishRollback); err != nil {
			return nil, err
		}
		return api.GetTrain(v.ctx, &deployv1.GetTrainRequest{Id: id})
	}
	return c.steerTrain(v, id, train.Move(action))
}

// steerTrain sends the train as the page showed it, so that the API refuses a button that has come to mean something else.
func (c *console) steerTrain(v *visit, id string, move train.Move) (withTrain, error) {
	api, seen, key := c.api.Trains, parseSeenTrain(v.Param("seen_train")), v.Param("key")
	// The page keeps its key while it follows the train, and its buttons change.
	if key != "" {
		key += " " + string(move) + " " + v.Param("seen_train")
	}
	switch move {
	case train.MoveRetry:
		return api.RetryTrain(v.ctx, &deployv1.RetryTrainRequest{Id: id, Message: v.Param("why"), Seen: seen, IdempotencyKey: key})
	case train.MoveCancel, train.MoveClose, train.MoveKill:
		return api.CancelTrain(v.ctx, &deployv1.CancelTrainRequest{Id: id, Force: move == train.MoveKill, Seen: seen, IdempotencyKey: key})
	default:
		return nil, errNoAction
	}
}

// reviewMembers reviews the exceptions that the page named, since each member has its own.
func (c *console) reviewMembers(v *visit, id string) (withTrain, error) {
	for member := range strings.FieldsSeq(v.Param("members")) {
		req := &deployv1.ReviewExceptionRequest{Id: member, Message: v.Param("message")}
		if _, err := c.api.Proposals.ReviewException(v.ctx, req); err != nil {
			return nil, err
		}
	}
	return c.api.Trains.GetTrain(v.ctx, &deployv1.GetTrainRequest{Id: id})
}
