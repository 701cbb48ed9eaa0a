// Package ledger defines receipts and signed checkpoints, and verifies a log of them.
package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Kind says what a receipt records.
type Kind string

// IsHealth reports whether a receipt tells of an app's health, on one node or in a summary.
func (k Kind) IsHealth() bool { return strings.HasPrefix(string(k), "health.") }

// IsSchedule reports whether a receipt tells of how a runbook's schedule is going.
func (k Kind) IsSchedule() bool { return strings.HasPrefix(string(k), "schedule.") }

// Kinds lists every kind.
var Kinds []Kind

func define(kind Kind) Kind {
	Kinds = append(Kinds, kind)
	return kind
}

// Matching returns the kinds that names stand for: each is a kind, or the part before its dot.
func Matching(names []string) (kinds []string, err error) {
	for _, name := range names {
		before := len(kinds)
		for _, kind := range id.Strings(Kinds) {
			if kind == name || strings.HasPrefix(kind, name+".") {
				kinds = append(kinds, kind)
			}
		}
		if len(kinds) == before {
			known := id.Strings(Kinds)
			for i := 0; i < len(known) && !strings.Contains(name, "."); i++ {
				known[i], _, _ = strings.Cut(known[i], ".")
			}
			return nil, fault.New(fault.InvalidArgument, "there is no kind of receipt %.80q%s", name, text.Suggest(name, slices.Compact(slices.Sorted(slices.Values(known)))))
		}
	}
	return kinds, nil
}

// The kinds. docs/reference/formats.md explains each.
var (
	InstallationCreated = define("installation.created")
	LeaderElected       = define("leader.elected")
	LogDiverged         = define("log.diverged")
	LogRecovered        = define("log.recovered")
	KeyRotated          = define("installation.rotated")
	LogShared           = define("log.shared")
	OrgCreated          = define("org.created")
	OrgChanged          = define("org.changed")
	GroupChanged        = define("group.changed")
	UserChanged         = define("user.changed")
	UserCreated         = define("user.created")
	UserDisabled        = define("user.disabled")
	UserEnabled         = define("user.enabled")
	UserLapsed          = define("user.lapsed")
	UserConfirmed       = define("user.confirmed")
	MappingChanged      = define("mapping.changed")
	WebhookChanged      = define("webhook.changed")
	TokenCreated        = define("token.created")
	TokenRevoked        = define("token.revoked")
	TokenReplaced       = define("token.replaced")
	GrantAdded          = define("grant.added")
	GrantRemoved        = define("grant.removed")

	ProjectCreated    = define("project.created")
	ProjectChanged    = define("project.changed")
	ProjectRenamed    = define("project.renamed")
	ProjectImported   = define("project.imported")
	ProjectArchived   = define("project.archived")
	ProjectRestored   = define("project.restored")
	CredentialSet     = define("credential.set")
	CredentialRemoved = define("credential.removed")
	CommentRequested  = define("comment.requested")
	PolicyChanged     = define("policy.changed")
	PolicyRequested   = define("policy.requested")
	PolicySeconded    = define("policy.seconded")

	PoolCreated      = define("pool.created")
	PoolDeleted      = define("pool.deleted")
	PoolChanged      = define("pool.changed")
	PoolTokenCreated = define("pool.token_created")
	PoolTokenRevoked = define("pool.token_revoked")
	NodeEnrolled     = define("node.enrolled")
	NodeLabelled     = define("node.labelled")
	NodeChanged      = define("node.changed")
	NodeRenewed      = define("node.renewed")
	NodeRemoved      = define("node.removed")
	NodeCopyRefused  = define("node.copy_refused")
	NodeUnreachable  = define("node.unreachable")
	NodeReturned     = define("node.returned")
	NodeHeld         = define("node.held")
	NodeReleased     = define("node.released")
	NodeDamaged      = define("node.damaged")
	NodeMended       = define("node.mended")
	NodeReverted     = define("node.reverted")
	HealthFailed     = define("health.failed")
	HealthUnchecked  = define("health.unchecked")
	HealthRecovered  = define("health.recovered")
	HealthSummary    = define("health.summary")
	DriftFound       = define("drift.found")
	DriftCleared     = define("drift.cleared")
	LogsRead         = define("logs.read")

	ScheduleMissed    = define("schedule.missed")
	ScheduleFailing   = define("schedule.failing")
	ScheduleRecovered = define("schedule.recovered")

	ProposalPrepared   = define("proposal.prepared")
	ProposalVoted      = define("proposal.voted")
	ProposalVoteVoided = define("proposal.vote_voided")
	ProposalSigned     = define("proposal.signed")
	ProposalStaged     = define("proposal.staged")
	ProposalApproved   = define("proposal.approved")
	ProposalReopened   = define("proposal.reopened")
	ProposalHeld       = define("proposal.held")
	ProposalRejected   = define("proposal.rejected")
	ProposalWithdrawn  = define("proposal.withdrawn")
	ProposalExpired    = define("proposal.expired")
	ProposalStale      = define("proposal.stale")
	ProposalDispatched = define("proposal.dispatched")
	ProposalClosed     = define("proposal.closed")
	ProposalBreakGlass = define("proposal.break_glass")
	ProposalOnCall     = define("proposal.on_call")
	ProposalReviewed   = define("proposal.reviewed")
	GateRefused        = define("gate.refused")

	TrainPrepared    = define("train.prepared")
	TrainVoted       = define("train.voted")
	TrainHeld        = define("train.held")
	TrainEnded       = define("train.ended")
	TrainStarted     = define("train.started")
	TrainStage       = define("train.stage")
	TrainPaused      = define("train.paused")
	TrainRollingBack = define("train.rolling_back")
	TrainSucceeded   = define("train.succeeded")
	TrainFailed      = define("train.failed")
	TrainCanceled    = define("train.canceled")

	RolloutStarted   = define("rollout.started")
	RolloutPaused    = define("rollout.paused")
	RolloutResumed   = define("rollout.resumed")
	RolloutWave      = define("rollout.wave")
	RolloutNoop      = define("rollout.noop")
	RolloutCanceling = define("rollout.canceling")
	RolloutSucceeded = define("rollout.succeeded")
	RolloutFailed    = define("rollout.failed")
	RolloutCanceled  = define("rollout.canceled")

	RunMoved       = define("run.moved")
	RunSucceeded   = define("run.succeeded")
	RunFailed      = define("run.failed")
	RunCanceled    = define("run.canceled")
	RunLost        = define("run.lost")
	RunSkipped     = define("run.skipped")
	RunLateOutcome = define("run.late_outcome")
	RunImported    = define("run.imported")
	IDTokenIssued  = define("id_token.issued")
)

// Actor is who did something: a user, a node, or a part of the system.
type Actor struct {
	Name string `json:"actor"`
	// Token is the one that a user called with, or that a node enrolled with.
	Token id.Token `json:"token_id,omitempty"`
	// Via is the bot that acted for the user, whose token that then is, or "ci:" and the system that ran a job.
	Via id.User `json:"via,omitempty"`
}

// The parts of the system that act by themselves.
var (
	Gate       = Actor{Name: "system:gate"}
	Reconciler = Actor{Name: "system:reconciler"}
	Fleet      = Actor{Name: "system:fleet"}
	// Git opens the proposals that polling and webhooks call for.
	Git = Actor{Name: "system:git"}
	// Schedule opens the proposals of runbooks that are due.
	Schedule = Actor{Name: "system:schedule"}
	// SSO gives and takes what the provider's word calls for.
	SSO = Actor{Name: "system:sso"}
	// MasterKey is whoever runs deployd with the master key and the database at hand.
	MasterKey = Actor{Name: "system:master-key"}
)

// NodeActor returns the actor for a node's own reports.
func NodeActor(name string) Actor { return Actor{Name: "node:" + name} }

// Subject is what a receipt is about. Fields that do not apply stay empty.
type Subject struct {
	Org      string        `json:"org,omitempty"`
	Project  string        `json:"project,omitempty"`
	Proposal id.Proposal   `json:"proposal_id,omitempty"`
	Digest   digest.Digest `json:"digest,omitempty"`
	Commit   string        `json:"commit,omitempty"`
	Version  string        `json:"version,omitempty"`
	Pool     string        `json:"pool,omitempty"`
	Node     string        `json:"node,omitempty"`
	Run      id.Run        `json:"run_id,omitempty"`
	Fence    Fence         `json:"fence,omitzero"`
	// Train is set on a train's own receipts, whose digest is then the train's, and on those of its members.
	Train id.Train `json:"train_id,omitempty"`
	// Operation is the title of a runbook's run or of a restart. Scheduled is set if no person has a part in it.
	Operation string `json:"operation,omitempty"`
	Scheduled bool   `json:"scheduled,omitempty"`
}

// FiledUnder returns the ID by which a search finds the receipt: its proposal's or, if it has none, its train's.
func (s Subject) FiledUnder() string { return cmp.Or(string(s.Proposal), string(s.Train)) }

// Member is one proposal of a train.
type Member struct {
	Stage    int           `json:"stage"`
	Project  string        `json:"project"`
	Proposal id.Proposal   `json:"proposal_id"`
	Digest   digest.Digest `json:"digest"`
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
	// Logs is set on a reading of an app's logs.
	Logs *applog.Query `json:"logs,omitempty"`
	// Cause is set on the receipts of a rollout other than the dispatch's own, and of its runs.
	Cause policy.Cause `json:"cause,omitempty"`
	Conduct
	// Signed is an approver's word, or a node's. Key is the one that a node has from then on.
	Signed  signed.Statement   `json:"signed,omitzero"`
	Key     signed.Fingerprint `json:"key,omitempty"`
	Request Request            `json:"request,omitzero"`
	// SigningOrigin is where the server required Signed to be made. It must be set if Signed is by a passkey.
	SigningOrigin signed.Origin `json:"signing_origin,omitempty"`
	// Policy is what applied to a dispatch.
	Policy map[string]string `json:"policy,omitempty"`
	// Loosened says how a change of settings loosened the gate or, on a dispatch, how those since the previous one did.
	Loosened []string `json:"loosened,omitempty"`
	Group    string   `json:"group,omitempty"`
	// FormerNames are those that the project had before this receipt, oldest first. The store sets them.
	FormerNames []string `json:"former_names,omitempty"`
	// Members is set on a train's first receipt, in the order that its digest covers.
	Members []Member `json:"members,omitempty"`
}

// Conduct is what a run was to do, how it ended, and whether it did anything to its host.
type Conduct struct {
	Action    revision.Action `json:"action,omitempty"`
	State     string          `json:"state,omitempty"`
	Started   time.Time       `json:"started_at,omitzero"`
	DryRun    bool            `json:"dry_run,omitempty"`
	Untouched bool            `json:"untouched,omitempty"`
	// Forgotten is set on a stop that ran no stop task. The server derives it, so it is not among what the node signs.
	Forgotten bool `json:"forgotten,omitempty"`
}

// Words says how the run ended on its node.
func (c Conduct) Words(node string) string {
	if c.Forgotten {
		return "forgotten on " + node + ", where the app may still run"
	}
	return fmt.Sprintf("%s on %s %s", c.Action, node, c.State)
}

// Request is what a proposal asked for. With it, an audit needs no table but the log.
type Request struct {
	Kind      revision.Kind    `json:"kind"`
	Requester id.User          `json:"requester"`
	Message   string           `json:"message,omitempty"`
	Ticket    string           `json:"ticket,omitempty"`
	Exception policy.Exception `json:"exception,omitempty"`
	Rollback  bool             `json:"rollback,omitempty"`
	Committed time.Time        `json:"committed_at,omitzero"`
	Rules     []string         `json:"rules,omitempty"`
	FreshData []string         `json:"fresh_data,omitempty"`
	// Artifacts let an export alone tell what shipped.
	Artifacts revision.Artifacts `json:"artifacts,omitempty"`
	// Operation is set for a runbook or a restart.
	Operation *policy.Operation `json:"operation,omitempty"`
}

// Decode reads a stored receipt. It skips unknown fields, which a later version may have written.
func Decode(body []byte) (Receipt, error) {
	var r Receipt
	err := json.Unmarshal(body, &r)
	return r, err
}
