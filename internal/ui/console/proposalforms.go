package console

import (
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var errNoAction = fault.New(fault.InvalidArgument, "the form names no action")

func errNoComment(action string) error {
	return fault.New(fault.InvalidArgument, "to %s it, say why in the comment", action)
}

type withProposal interface{ GetProposal() *deployv1.Proposal }

// acting does what a form asks. If that is refused, it shows the page as things now are, with the reason.
func (c *console) acting(page func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		res, err := c.act(v)
		if err != nil {
			v.Problem = fault.From(err)
			return page(v)
		}
		p := res.GetProposal()
		if v.Param("action") == "approve" && p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING {
			return v.redirect("/proposals/" + p.GetId() + "/rollout")
		}
		return v.redirect(v.r.URL.RequestURI())
	}
}

// act sends the digest that the page showed, and never one that it has looked up since.
func (c *console) act(v *visit) (withProposal, error) {
	api, id, digest, message := c.api.Proposals, text.Storable(v.r.PathValue("id"), 40), v.Param("digest"), v.Param("message")
	switch action := v.Param("action"); {
	case message == "" && (action == "reject" || action == "review"):
		return nil, errNoComment(action)
	case action == "approve":
		return api.Approve(v.ctx, &deployv1.ApproveRequest{Id: id, Digest: digest, Message: message})
	case action == "reject":
		return api.Reject(v.ctx, &deployv1.RejectRequest{Id: id, Digest: digest, Message: message})
	case action == "withdraw":
		return api.Withdraw(v.ctx, &deployv1.WithdrawRequest{Id: id, Message: message})
	case action == "review":
		return api.ReviewException(v.ctx, &deployv1.ReviewExceptionRequest{Id: id, Message: message})
	}
	return c.steer(v, id, rollout.Move(v.Param("action")))
}

// steer sends the rollout as the page showed it, so that the API refuses a button that has come to mean something else.
func (c *console) steer(v *visit, id string, move rollout.Move) (withProposal, error) {
	api, seen, key := c.api.Proposals, parseSeen(v.Param("seen")), v.Param("key")
	// The page keeps its key while it follows the rollout, and its buttons change.
	if key != "" {
		key += " " + string(move) + " " + v.Param("seen")
	}
	switch move {
	case rollout.MovePause:
		return api.Pause(v.ctx, &deployv1.PauseRequest{Id: id, Seen: seen, IdempotencyKey: key})
	case rollout.MoveResume:
		return api.Resume(v.ctx, &deployv1.ResumeRequest{Id: id, Seen: seen, IdempotencyKey: key})
	case rollout.MoveRetry:
		return api.Retry(v.ctx, &deployv1.RetryRequest{Id: id, Seen: seen, IdempotencyKey: key})
	case rollout.MoveFinishRollback:
		return api.FinishRollback(v.ctx, &deployv1.FinishRollbackRequest{Id: id, Seen: seen, IdempotencyKey: key})
	case rollout.MoveCancel, rollout.MoveClose, rollout.MoveKill:
		return api.Cancel(v.ctx, &deployv1.CancelRequest{Id: id, Force: move == rollout.MoveKill, Seen: seen, IdempotencyKey: key})
	}
	return nil, errNoAction
}
