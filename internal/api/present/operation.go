package present

import (
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Kind words what a proposal does: its kind or, for an operation, such as "runbook backup" or "restart web".
func Kind(p *deployv1.Proposal) string {
	if p.GetOperation() != nil {
		return wire.ReadOperation(p.GetOperation()).Title()
	}
	return wire.Word(p.GetKind())
}

// Titled is Kind with its project, as in "apply shop" or "runbook backup in shop".
func Titled(kind, project string, isOperation bool) string {
	if isOperation && kind != "restart" {
		return kind + " in " + project
	}
	return kind + " " + project
}

// Title is Titled for a proposal.
func Title(p *deployv1.Proposal) string {
	return Titled(Kind(p), p.GetProject(), p.GetOperation() != nil)
}

// IsPreapproved reports whether a proposal is an operation that needs no approval of its own.
func IsPreapproved(p *deployv1.Proposal) bool {
	return p.GetOperation() != nil && !p.GetOperation().GetNeedsApproval()
}

// Inputs words each input of an operation.
func Inputs(o *deployv1.Operation) (lines []string) {
	for _, name := range text.Keys(o.GetInputs()) {
		lines = append(lines, name+" = "+o.GetInputs()[name])
	}
	return lines
}

// Sources words each revision that an operation runs from.
func Sources(o *deployv1.Operation) (lines []string) {
	for _, s := range o.GetSources() {
		lines = append(lines, fmt.Sprintf("%s (revision %s), on %s",
			s.GetProposalId(), digest.Digest(s.GetDigest()).Short(), NodeGroup(s.GetNodes())))
	}
	return lines
}
