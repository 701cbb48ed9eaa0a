package console

import (
	"net/url"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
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
	case "cancel", "kill":
		return api.CancelTrain(v.ctx, &deployv1.CancelTrainRequest{Id: id, Force: action == "kill"})
	case "retry":
		return api.RetryTrain(v.ctx, &deployv1.RetryTrainRequest{Id: id, Message: message})
	}
	return nil, errNoAction
}

// reviewMembers reviews the exceptions that the page named, since each member has its own.
func (c *console) reviewMembers(v *visit, train string) (withTrain, error) {
	for member := range strings.FieldsSeq(v.Param("members")) {
		req := &deployv1.ReviewExceptionRequest{Id: member, Message: v.Param("message")}
		if _, err := c.api.Proposals.ReviewException(v.ctx, req); err != nil {
			return nil, err
		}
	}
	return c.api.Trains.GetTrain(v.ctx, &deployv1.GetTrainRequest{Id: train})
}
