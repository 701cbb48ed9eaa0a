package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// outlook judges a plan as the gate would judge its proposal, before any vote.
func (a api) outlook(
	ctx context.Context, project db.Project, prepared *deployv1.ReconcileRevision, request propose.Request,
) (out *deployv1.Outlook, err error) {
	// The requester has yet to give a ticket, and the lack of it must not hide another refusal.
	request.Ticket = "to come"
	var c policy.Case
	if c.Change, err = request.Change(prepared); err != nil {
		return nil, err
	}
	if c.Policy, err = store.PolicyOf(ctx, a.store.Read(), project); err != nil {
		return nil, err
	}
	if c.Required, err = c.Unweighed().Weigh(ctx); err != nil {
		return nil, err
	}
	verdict := policy.Judge(c)
	signatures, err := signaturesForPlan(ctx, a.store.Read(), project, prepared.GetNodes())
	if err != nil {
		return nil, err
	}
	out = &deployv1.Outlook{
		Approvals: int32(verdict.People()), Signatures: int32(max(verdict.Required.Signatures, signatures)),
		NeedsTicket: verdict.Required.Ticket, Rules: verdict.Required.Rules, Refusal: wire.Objection(verdict.Barred),
	}
	grants, at := call.CallerOf(ctx).Grants, call.ScopeOf(project)
	if prepared.GetIntent().GetRollback() && grants.Allow(policy.OnCallRole, at) {
		if out.OnCallRefusal = wire.Objection(policy.OnCall.Refusal(c.Policy, c.Change)); out.OnCallRefusal == nil {
			out.Exceptions = append(out.Exceptions, deployv1.Exception_EXCEPTION_ON_CALL)
		}
	}
	if grants.Allow(policy.BreakGlassRole, at) {
		out.Exceptions = append(out.Exceptions, deployv1.Exception_EXCEPTION_BREAK_GLASS)
	}
	return out, nil
}
