// Package audit answers an auditor's questions from receipts alone, so that
// the answers rest on nothing that `deployctl audit verify` does not check. It does no I/O.
package audit

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Flag is a reason for an auditor to look twice.
type Flag string

// The flags.
const (
	BreakGlass     Flag = "break_glass"
	OnCall         Flag = "on_call"
	NoApproval     Flag = "no_approval"
	PolicyLoosened Flag = "policy_loosened"
)

// Outcome is where a change ended, or stands.
type Outcome string

// The outcomes. One that was never dispatched has its state as a proposal.
const (
	Pending    Outcome = "pending"
	Approved   Outcome = "approved"
	Running    Outcome = "running"
	Succeeded  Outcome = "succeeded"
	Failed     Outcome = "failed"
	RolledBack Outcome = "rolled_back"
	Canceled   Outcome = "canceled"
)

// dropOutcomes has the outcome of a proposal that ended short of dispatch, by the receipt that says so.
var dropOutcomes = map[ledger.Kind]Outcome{
	ledger.ProposalRejected: "rejected", ledger.ProposalWithdrawn: "withdrawn",
	ledger.ProposalExpired: "expired", ledger.ProposalStale: "stale",
}

// Change is one proposal, as its receipts tell it.
type Change struct {
	Proposal string `json:"proposal_id"`
	// Train is empty if it went alone.
	Train   string `json:"train_id"`
	Org     string `json:"org"`
	Project string `json:"project"`
	// FormerNames are those that the project had before the change.
	FormerNames []string `json:"former_names,omitempty"`
	Kind        string   `json:"kind"`
	Rollback    bool     `json:"rollback"`
	Digest      string   `json:"digest"`
	Commit      string   `json:"commit"`
	Version     string   `json:"version"`
	Requester   string   `json:"requester"`
	Message     string   `json:"message"`
	Ticket      string   `json:"ticket"`
	Approvers   []string `json:"approvers"`
	// Artifacts is empty in a change that was prepared before receipts listed them.
	Artifacts revision.Artifacts `json:"artifacts"`
	// Operation is set for a runbook or a restart.
	Operation *policy.Operation `json:"operation,omitempty"`
	// Signers have signed it at some time.
	Signers []string `json:"signers"`
	// Policy, Rules and Loosened are as of the dispatch.
	Policy     map[string]string `json:"policy"`
	Rules      []string          `json:"rules"`
	Loosened   []string          `json:"loosened"`
	Flags      []Flag            `json:"exceptions"`
	ReviewedBy string            `json:"reviewed_by"`
	Outcome    Outcome           `json:"outcome"`
	Detail     string            `json:"detail"`

	CommittedAt  *time.Time `json:"committed_at"`
	DispatchedAt *time.Time `json:"dispatched_at"`
	// FailedAt is its first failure that had changed a node, and RestoredAt when a rollback had undone that.
	FailedAt    *time.Time `json:"failed_at"`
	RestoredAt  *time.Time `json:"restored_at"`
	SucceededAt *time.Time `json:"succeeded_at"`

	touched bool
	// lastEnd is the receipt with which its latest try ended.
	lastEnd *deployv1.Receipt
}

func timeOf(t *timestamppb.Timestamp) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.AsTime())
}

// ChangeOf reads a proposal's receipts, oldest first.
func ChangeOf(receipts []*deployv1.Receipt) Change {
	c := Change{
		Outcome: Pending, Approvers: []string{}, Signers: []string{}, Artifacts: revision.Artifacts{},
		Policy: map[string]string{}, Rules: []string{}, Loosened: []string{}, Flags: []Flag{},
	}
	for _, r := range receipts {
		if q := r.GetRequest(); q != nil {
			c.Proposal, c.Org, c.Project, c.Digest, c.Commit = r.GetProposalId(), r.GetOrg(), r.GetProject(), r.GetDigest(), r.GetCommit()
			c.FormerNames = r.GetFormerNames()
			c.Kind, c.Rollback, c.Requester, c.Message, c.Ticket = q.GetKind(), q.GetRollback(), q.GetRequester(), q.GetMessage(), q.GetTicket()
			c.Version, c.Artifacts = r.GetVersion(), wire.ReadArtifacts(q.GetArtifacts())
			c.Train, c.CommittedAt, c.Operation = r.GetTrainId(), timeOf(q.GetCommittedAt()), wire.ReadOperation(q.GetOperation())
		}
		switch kind := ledger.Kind(r.GetKind()); kind {
		case ledger.ProposalVoted, ledger.ProposalSigned:
			if r.GetSigned() != nil && !slices.Contains(c.Signers, r.GetActor()) {
				c.Signers = append(c.Signers, r.GetActor())
			}
		case ledger.ProposalRejected, ledger.ProposalWithdrawn, ledger.ProposalExpired, ledger.ProposalStale:
			c.Outcome, c.Detail = dropOutcomes[kind], r.GetSummary()
		case ledger.ProposalApproved:
			// A member may stay approved for long. Scripts know a proposal that goes alone as pending until its dispatch.
			if c.Train != "" && c.Outcome == Pending {
				c.Outcome = Approved
			}
		case ledger.ProposalReopened:
			if c.Outcome == Approved {
				c.Outcome = Pending
			}
		case ledger.ProposalDispatched:
			c.dispatch(r)
		case ledger.ProposalReviewed:
			c.ReviewedBy = r.GetActor()
		case ledger.ProposalBreakGlass, ledger.ProposalOnCall:
			c.ReviewedBy = ""
		default:
			c.rollOut(r)
		}
	}
	return c
}

func (c *Change) dispatch(r *deployv1.Receipt) {
	c.Outcome, c.DispatchedAt, c.Policy = Running, timeOf(r.GetTime()), r.GetPolicy()
	c.Approvers, c.Rules, c.Loosened = append(c.Approvers, r.GetApprovers()...), append(c.Rules, r.GetRequest().GetRules()...), append(c.Loosened, r.GetLoosened()...)
	if e := r.GetRequest().GetException(); e != "" {
		c.Flags = append(c.Flags, Flag(e))
	} else if len(c.Approvers) == 0 && !c.Operation.IsPreapproved() {
		c.Flags = append(c.Flags, NoApproval)
	}
	if len(c.Loosened) > 0 {
		c.Flags = append(c.Flags, PolicyLoosened)
	}
}

// rollOut follows the tries and their rollbacks. A repair or a catch-up changes no outcome.
func (c *Change) rollOut(r *deployv1.Receipt) {
	kind, cause, at := ledger.Kind(r.GetKind()), r.GetCause(), timeOf(r.GetTime())
	isTry := cause == deployv1.Cause_CAUSE_UNSPECIFIED || cause == deployv1.Cause_CAUSE_RETRY
	switch {
	case cause == deployv1.Cause_CAUSE_ROLLBACK && kind == ledger.RolloutSucceeded && c.Outcome == Failed:
		if c.Outcome = RolledBack; c.RestoredAt == nil {
			c.RestoredAt = at
		}
	case cause == deployv1.Cause_CAUSE_ROLLBACK && kind == ledger.RolloutStarted && c.Outcome == Failed && c.Train != "":
		// A train also rolls back a member that had changed nodes, and in which no run has failed.
		c.FailedAt = cmp.Or(c.FailedAt, timeOf(c.lastEnd.GetTime()))
	case !isTry:
	case changesHost(r):
		c.touched = true
	case kind == ledger.RolloutStarted:
		c.Outcome, c.Detail = Running, ""
	case kind == ledger.RolloutSucceeded || kind == ledger.RolloutNoop:
		c.lastEnd = r
		if c.Outcome, c.Detail = Succeeded, r.GetSummary(); c.SucceededAt == nil {
			c.SucceededAt = at
		}
	case kind == ledger.RolloutFailed:
		if c.Outcome == Succeeded && proto.Equal(r.GetFence(), c.lastEnd.GetFence()) {
			// Its train has taken the success back, so that it counts once: as a failure.
			c.SucceededAt, c.touched = nil, true
		}
		c.lastEnd = r
		if c.Outcome, c.Detail = Failed, r.GetSummary(); c.FailedAt == nil && c.touched {
			c.FailedAt = at
		}
	case kind == ledger.RolloutCanceled:
		c.Outcome, c.Detail = Canceled, r.GetSummary()
	}
}

// Step is a receipt in short.
type Step struct {
	Receipt int64     `json:"receipt"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Actor   string    `json:"actor"`
	Via     string    `json:"via"`
	Summary string    `json:"summary"`
}

func stepOf(r *deployv1.Receipt) Step {
	return Step{r.GetNumber(), r.GetTime().AsTime(), r.GetKind(), r.GetActor(), r.GetVia(), r.GetSummary()}
}

// Run is what one node did.
type Run struct {
	Step
	Node    string `json:"node"`
	Action  string `json:"action"`
	Cause   string `json:"cause"`
	State   string `json:"state"`
	DryRun  bool   `json:"dry_run"`
	Digest  string `json:"digest"`
	Commit  string `json:"commit"`
	Version string `json:"version"`
	// Forgotten is set on a stop that ran no stop task.
	Forgotten bool `json:"forgotten"`
	// Signed says that the receipt carries the node's signature. audit verify checks it.
	Signed bool `json:"signed"`
	// EndedAt is when it was recorded or, for a bundle, what the node signed.
	EndedAt time.Time `json:"ended_at"`
}

func runOf(r *deployv1.Receipt) Run {
	run := Run{
		Step: stepOf(r), Node: r.GetNode(), Action: wire.Word(r.GetAction()), Cause: wire.Word(r.GetCause()), State: wire.Word(r.GetState()),
		DryRun: r.GetDryRun(), Digest: r.GetDigest(), Commit: r.GetCommit(), Signed: r.GetSigned() != nil, EndedAt: r.GetTime().AsTime(),
		Version: r.GetVersion(), Forgotten: r.GetForgotten(),
	}
	if run.Cause == "" {
		run.Cause = "dispatch"
	}
	if ledger.Kind(r.GetKind()) == ledger.RunImported {
		said, _ := wire.ReadStatement(r.GetSigned()).Outcome()
		run.Cause, run.EndedAt = "bundle", said.Time
	}
	return run
}

// Explanation is a change, with what people and the gate did about it, and what each node did.
type Explanation struct {
	Change
	Steps []Step `json:"steps"`
	Runs  []Run  `json:"runs"`
	// Health is what nodes have reported of the app while they had this revision.
	Health []Step `json:"health"`
	// Place is set if its train's own receipts were read too. They are then among the steps.
	Place *Place `json:"in_train"`
}

// Explain reads a proposal's receipts, oldest first. Those of its train may be among them.
func Explain(receipts []*deployv1.Receipt) Explanation {
	e := Explanation{Change: ChangeOf(receipts), Steps: []Step{}, Runs: []Run{}, Health: []Step{}}
	e.Place = placeOf(receipts, e.Proposal)
	for _, r := range receipts {
		switch {
		case r.GetState() != 0:
			e.Runs = append(e.Runs, runOf(r))
		case isHealthOnANode(r):
			e.Health = append(e.Health, stepOf(r))
		case ledger.Kind(r.GetKind()) != ledger.RolloutWave:
			e.Steps = append(e.Steps, stepOf(r))
		}
	}
	return e
}

// isOfSameProject sees through a rename between the two.
func (c Change) isOfSameProject(other Change) bool {
	return c.Org == other.Org && ledger.OriginalName(c.Project, c.FormerNames) == ledger.OriginalName(other.Project, other.FormerNames)
}
