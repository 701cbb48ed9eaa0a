package wire

import (
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Operation converts an operation, or nil.
func Operation(o *policy.Operation) *deployv1.Operation {
	if o == nil {
		return nil
	}
	out := &deployv1.Operation{
		Runbook: o.Runbook, Inputs: o.Inputs, Service: o.Service,
		NeedsApproval: o.NeedsApproval, StopsInFreeze: o.StopsInFreeze, DueAt: TimeIfSet(o.Due),
	}
	for _, s := range o.Sources {
		out.Sources = append(out.Sources, &deployv1.OperationSource{
			Digest: string(s.Digest), ProposalId: string(s.Proposal), Nodes: s.Nodes,
		})
	}
	return out
}

// ReadOperation converts a message, or nil.
func ReadOperation(m *deployv1.Operation) *policy.Operation {
	if m == nil {
		return nil
	}
	o := &policy.Operation{
		Runbook: m.GetRunbook(), Inputs: m.GetInputs(), Service: m.GetService(),
		NeedsApproval: m.GetNeedsApproval(), StopsInFreeze: m.GetStopsInFreeze(),
	}
	if m.GetDueAt() != nil {
		o.Due = m.GetDueAt().AsTime()
	}
	for _, s := range m.GetSources() {
		o.Sources = append(o.Sources, policy.Source{
			Digest: digest.Digest(s.GetDigest()), Proposal: id.Proposal(s.GetProposalId()), Nodes: s.GetNodes(),
		})
	}
	return o
}
