package operator

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/operation"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a api) GetRunbooks(ctx context.Context, req *deployv1.GetRunbooksRequest) (*deployv1.GetRunbooksResponse, error) {
	project, err := call.CallerOf(ctx).FindProject(ctx, a.store.Read(), policy.Viewer, req.GetOrg(), req.GetProject())
	if err != nil {
		return nil, err
	}
	installs, err := a.store.LoadInstalls(ctx, a.store.Read(), project.ID)
	if err != nil {
		return nil, err
	}
	res := &deployv1.GetRunbooksResponse{Services: operation.Services(installs)}
	if !req.GetWithPlans() {
		for _, book := range operation.Runbooks(installs) {
			res.Runbooks = append(res.Runbooks, describeRunbook(book))
		}
		return res, nil
	}
	view := a.fleet.View(ctx)
	for i := range installs {
		installs[i].Connected = view.Connected(string(installs[i].Node))
	}
	preview := func(o revision.Operation) (operation.Choice, error) {
		// Without quorum nobody is known to be connected.
		if err := view.Err(); err != nil {
			return operation.Choice{}, err
		}
		asked := operation.Request{Project: project.Name, Operation: o}
		if only := req.GetRunbook(); only == "" || only == o.Runbook {
			asked.Nodes = slices.Compact(slices.Sorted(slices.Values(req.GetNodes())))
		}
		return asked.Preview(installs)
	}
	for _, book := range operation.Runbooks(installs) {
		choice, refusal := preview(revision.Operation{Runbook: book.Name})
		if refusal == nil {
			book.Runbook = choice.Lead.Plan.Runbooks[book.Name]
		}
		described := describeRunbook(book)
		described.Plan = describeChoice(choice, refusal)
		res.Runbooks = append(res.Runbooks, described)
	}
	res.Restart = describeChoice(preview(revision.Operation{Service: req.GetService()}))
	res.Nodes = operation.Nodes(installs)
	return res, nil
}

func describeChoice(c operation.Choice, refusal error) *deployv1.OperationPlan {
	if refusal != nil {
		f := fault.From(refusal)
		return &deployv1.OperationPlan{Reason: f.Reason(), Detail: f.Message}
	}
	out := &deployv1.OperationPlan{
		Digest: string(operation.PlanDigest(c.Operation)), Sources: wire.Operation(&c.Operation).GetSources(),
		LeadProposalId: string(c.Lead.Proposal), NeedsApproval: c.Operation.NeedsApproval,
		Warnings: c.Warnings, Services: c.Restarts(),
	}
	if len(c.Installs) > 1 {
		out.Rollout = c.Pace().Words(len(c.Installs))
	}
	return out
}

func describeRunbook(book operation.Runbook) *deployv1.InstalledRunbook {
	out := &deployv1.InstalledRunbook{
		Name: book.Name, Description: book.Description, AllNodes: book.Runbook.Nodes == plan.AllNodes, Nodes: book.Nodes,
		NeedsApproval: book.NeedsApproval, StopsInFreeze: book.StopsInFreeze,
	}
	if book.Schedule != nil {
		out.Cron, out.Zone = book.Schedule.Cron, book.Schedule.Zone
	}
	for _, name := range text.Keys(book.Inputs) {
		in := book.Inputs[name]
		input := &deployv1.InstalledInput{
			Name: name, Description: in.Description, Type: string(in.Type), Choices: in.Choices, Pattern: in.Pattern,
			Required: in.Default == nil, Takes: in.Takes(),
		}
		if in.Default != nil {
			input.DefaultValue = *in.Default
		}
		out.Inputs = append(out.Inputs, input)
	}
	return out
}
