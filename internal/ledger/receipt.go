// Package ledger defines receipts and signed checkpoints, and verifies a log of them.
package ledger

import (
	"encoding/json"
	"time"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/text"
)

// Kind says what a receipt records.
type Kind string

// The kinds. docs/audit.md explains each.
const (
	InstallationCreated Kind = "installation.created"
	LeaderElected       Kind = "leader.elected"
	OrgCreated          Kind = "org.created"
	UserCreated         Kind = "user.created"
	TokenCreated        Kind = "token.created"
	TokenRevoked        Kind = "token.revoked"
	GrantAdded          Kind = "grant.added"
	GrantRemoved        Kind = "grant.removed"

	ProjectCreated  Kind = "project.created"
	ProjectChanged  Kind = "project.changed"
	ProjectArchived Kind = "project.archived"
	ProjectRestored Kind = "project.restored"
	PolicyChanged   Kind = "policy.changed"

	PoolTokenCreated Kind = "pool.token_created"
	NodeEnrolled     Kind = "node.enrolled"
	NodeLabelled     Kind = "node.labelled"
	NodeUnreachable  Kind = "node.unreachable"
	NodeReturned     Kind = "node.returned"

	ProposalPrepared   Kind = "proposal.prepared"
	ProposalVoted      Kind = "proposal.voted"
	ProposalApproved   Kind = "proposal.approved"
	ProposalReopened   Kind = "proposal.reopened"
	ProposalHeld       Kind = "proposal.held"
	ProposalRejected   Kind = "proposal.rejected"
	ProposalWithdrawn  Kind = "proposal.withdrawn"
	ProposalExpired    Kind = "proposal.expired"
	ProposalStale      Kind = "proposal.stale"
	ProposalDispatched Kind = "proposal.dispatched"
	GateRefused        Kind = "gate.refused"

	RolloutWave      Kind = "rollout.wave"
	RolloutNoop      Kind = "rollout.noop"
	RolloutCanceling Kind = "rollout.canceling"
	RolloutSucceeded Kind = "rollout.succeeded"
	RolloutFailed    Kind = "rollout.failed"
	RolloutCanceled  Kind = "rollout.canceled"

	RunSucceeded   Kind = "run.succeeded"
	RunFailed      Kind = "run.failed"
	RunCanceled    Kind = "run.canceled"
	RunLost        Kind = "run.lost"
	RunSkipped     Kind = "run.skipped"
	RunLateOutcome Kind = "run.late_outcome"
)

// Actor is who did something: a user, a node, or a part of the system.
type Actor struct {
	Name string `json:"actor"`
	// Token is the one that a user called with, or that a node enrolled with.
	Token id.Token `json:"token,omitempty"`
}

// The parts of the system that act by themselves.
var (
	Gate       = Actor{Name: "system:gate"}
	Reconciler = Actor{Name: "system:reconciler"}
	Fleet      = Actor{Name: "system:fleet"}
	// MasterKey is whoever runs deployd with the master key and the database at hand.
	MasterKey = Actor{Name: "system:master-key"}
)

// NodeActor returns the actor for a node's own reports.
func NodeActor(name string) Actor { return Actor{Name: "node:" + name} }

// Subject is what a receipt is about. Fields that do not apply stay empty.
type Subject struct {
	Org      string        `json:"org,omitempty"`
	Project  string        `json:"project,omitempty"`
	Proposal id.Proposal   `json:"proposal,omitempty"`
	Digest   digest.Digest `json:"digest,omitempty"`
	Commit   string        `json:"commit,omitempty"`
	Node     string        `json:"node,omitempty"`
	Run      id.Run        `json:"run,omitempty"`
	Fence    Fence         `json:"fence,omitzero"`
}

// Fence is the leader's term and the rollout's generation.
type Fence struct {
	Term       int64 `json:"term"`
	Generation int64 `json:"generation"`
}

// Change is one setting before and after. An empty side means unset.
type Change struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Changes compares two sets of settings.
func Changes(before, after map[string]string) []Change {
	var changes []Change
	for _, field := range text.Keys(before, after) {
		if before[field] != after[field] {
			changes = append(changes, Change{Field: field, Before: before[field], After: after[field]})
		}
	}
	return changes
}

// Receipt is one entry of the log. The store sets Number and Time.
type Receipt struct {
	Number int64     `json:"number"`
	Time   time.Time `json:"time"`
	Kind   Kind      `json:"kind"`
	Actor
	Subject
	Summary   string       `json:"summary"`
	Reason    fault.Reason `json:"reason,omitempty"`
	Approvers []string     `json:"approvers,omitempty"`
	Nodes     []string     `json:"nodes,omitempty"`
	Changes   []Change     `json:"changes,omitempty"`
}

// Decode reads a stored receipt. It skips unknown fields, which a later version may have written.
func Decode(body []byte) (Receipt, error) {
	var r Receipt
	err := json.Unmarshal(body, &r)
	return r, err
}
