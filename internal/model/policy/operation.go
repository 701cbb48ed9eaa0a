package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// OperationLife is how long an operation that needs no approval may wait for its turn. Whoever asked for it meant now.
const OperationLife = 15 * time.Minute

// Operation is a run of a runbook, or a restart, as the gate and the receipts have it.
type Operation struct {
	// Runbook is empty for a restart.
	Runbook string            `json:"runbook,omitempty"`
	Inputs  map[string]string `json:"inputs,omitempty"`
	Service string            `json:"service,omitempty"`
	Sources []Source          `json:"sources"`

	NeedsApproval bool `json:"needs_approval,omitempty"`
	StopsInFreeze bool `json:"stops_in_freeze,omitempty"`
	// Due is set if a schedule started it.
	Due time.Time `json:"due_at,omitzero"`
}

// Source is an approved revision that an operation runs from, and the nodes on which it does.
type Source struct {
	Digest   digest.Digest `json:"digest"`
	Proposal id.Proposal   `json:"proposal_id"`
	Nodes    []string      `json:"nodes"`
}

// Title is such as "runbook backup", "restart" or "restart web". It is empty for nil.
func (o *Operation) Title() string {
	switch {
	case o == nil:
		return ""
	case o.Runbook != "":
		return "runbook " + o.Runbook
	}
	return strings.TrimSpace("restart " + o.Service)
}

// IsPreapproved reports whether it passes on the approval of the revisions that it runs from. It is false for nil.
func (o *Operation) IsPreapproved() bool { return o != nil && !o.NeedsApproval }

// IsRoutine reports whether no person has a part in it. It is false for nil.
func (o *Operation) IsRoutine() bool { return o.IsPreapproved() && !o.Due.IsZero() }

// Authority words on whose say a preapproved operation runs.
func (o *Operation) Authority(requester id.User) string {
	var deploys []id.Proposal
	for _, s := range o.Sources {
		deploys = append(deploys, s.Proposal)
	}
	if !o.Due.IsZero() {
		return "by its schedule, as approved with " + text.List(deploys)
	}
	return fmt.Sprintf("for %s, on call, from what was approved with %s", requester, text.List(deploys))
}

// For returns as much of the policy as applies to a change. That is all of it, unless the change is an operation.
func (p Policy) For(c Change) Policy {
	o := c.Operation
	if o == nil {
		return p
	}
	if !o.StopsInFreeze {
		p.Freezes = slices.DeleteFunc(slices.Clone(p.Freezes), func(f Freeze) bool { return !f.Operations })
	}
	if o.NeedsApproval {
		return p
	}
	return Policy{Freezes: p.Freezes}
}
