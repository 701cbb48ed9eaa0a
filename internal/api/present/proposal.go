// Package present words the API's messages for people, so that deployctl, the console and the bot say the same.
package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// RefNote says, in brackets, how the commit was chosen.
func RefNote(p *deployv1.Proposal) string {
	switch intent := p.GetIntent(); {
	case intent.GetFrom() != "":
		return " (promoted from " + intent.GetFrom() + ")"
	case intent.GetRollback():
		return " (a rollback)"
	case intent.GetPin():
		return " (pinned)"
	case intent.GetRef() != "" && intent.GetRef() != p.GetCommit():
		return " (" + intent.GetRef() + ")"
	}
	return ""
}

// Again returns what to give to prepare --again, if the proposal is stale or has expired.
func Again(p *deployv1.Proposal) string {
	switch p.GetState() {
	case deployv1.ProposalState_PROPOSAL_STATE_STALE, deployv1.ProposalState_PROPOSAL_STATE_EXPIRED:
		return cmp.Or(p.GetTrainId(), p.GetId())
	default:
		return ""
	}
}

// FreshSigners returns those whose signatures have not expired, and that the gate counts.
func FreshSigners(p *deployv1.Proposal, now time.Time) (signers []string) {
	for _, s := range p.GetSignatures() {
		if s.GetExpiresAt().AsTime().After(now) && !s.GetNotCounted() {
			signers = append(signers, s.GetSigner())
		}
	}
	return signers
}

// Unsigned returns those who have approved a pending proposal, or made its exception, and whose signatures it still needs.
func Unsigned(p *deployv1.Proposal, now time.Time) []string {
	fresh, people := FreshSigners(p, now), slices.Clone(p.GetApprovers())
	if p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING || len(fresh) >= int(p.GetSignaturesRequired()) {
		return nil
	}
	if p.GetException() != 0 {
		people = []string{p.GetRequester()}
	}
	return slices.DeleteFunc(people, func(name string) bool { return slices.Contains(fresh, name) })
}

// IsOpen reports whether a proposal is still at the gate.
func IsOpen(p *deployv1.Proposal) bool {
	return p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING || p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_APPROVED
}

// Stage is the proposal's state until it is dispatched, and its rollout's after that.
func Stage(p *deployv1.Proposal) string {
	r := p.GetRollout()
	switch back := r.GetRollback(); back.GetState() {
	case deployv1.RolloutState_ROLLOUT_STATE_UNSPECIFIED:
		// A stop that "succeeded" would be read as an app that is down.
		if forgot(p, r) && r.GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED {
			return "forgotten"
		}
		return cmp.Or(RolloutState(r).Text, wire.Word(p.GetState()))
	case deployv1.RolloutState_ROLLOUT_STATE_RUNNING:
		return "rolling back"
	case deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED:
		if r.GetFailedByTrain() {
			return "rolled back with its train"
		}
		return "failed and rolled back"
	default:
		return RolloutState(r).Text + ", and its rollback " + wire.Word(back.GetState())
	}
}

// RolloutState does not blame a member for the failure of its train.
func RolloutState(r *deployv1.Rollout) Said {
	if r.GetFailedByTrain() {
		return State("ended by its train")
	}
	return State(wire.Word(r.GetState()))
}

// forgot reports whether a rollout of a stop ran no stop task on some node.
func forgot(p *deployv1.Proposal, r *deployv1.Rollout) bool {
	return p.GetKind() == deployv1.Kind_KIND_STOP && r.GetForgottenRuns() > 0
}

// ApprovalCount is as in "1 of 2". There can be more than the policy asks for, as when nodes want more signatures.
func ApprovalCount(p *deployv1.Proposal) string {
	have, need := len(p.GetApprovers()), int(p.GetApprovalsRequired())
	if have > need {
		return fmt.Sprintf("%d (the policy asks for %d)", have, need)
	}
	return fmt.Sprintf("%d of %d", have, need)
}

// SignatureCount is as in "1 of 2", or else a bare number: what the nodes asked for is known only at the gate.
func SignatureCount(p *deployv1.Proposal, now time.Time) string {
	have, need := len(FreshSigners(p, now)), int(p.GetSignaturesRequired())
	if have > need {
		return strconv.Itoa(have)
	}
	return fmt.Sprintf("%d of %d", have, need)
}

// Approvals says how many a proposal has, and whose are missing.
func Approvals(p *deployv1.Proposal, now time.Time) string {
	have, need := len(p.GetApprovers()), int(p.GetApprovalsRequired())
	if IsPreapproved(p) {
		return "none required: it runs only what was approved with the deploy"
	}
	if need == 0 && have == 0 {
		return "none required"
	}
	count, open := ApprovalCount(p), 0
	var places []string
	for _, group := range text.Keys(p.GetGroupsMissing()) {
		open += int(p.GetGroupsMissing()[group])
		places = append(places, fmt.Sprintf("%d from %s", p.GetGroupsMissing()[group], group))
	}
	if places != nil {
		count += " (lacking " + strings.Join(places, " and ") + ")"
	}
	// Nodes may ask more people to sign than the policy asks to approve.
	signers := int(p.GetSignaturesRequired()) - len(FreshSigners(p, now)) - len(Unsigned(p, now))
	switch missing, eligible := max(need-have, open, signers), p.GetEligibleApprovers(); {
	case p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING || p.GetReason() != "":
		return count
	case p.GetUnsignable():
		return count + "; its nodes would refuse it, whoever signed"
	case missing <= 0 && len(Unsigned(p, now)) > 0:
		return count + "; needs the signature of " + text.List(Unsigned(p, now))
	case len(eligible) == 0:
		return fmt.Sprintf("%s; needs %d more, and nobody else may approve it", count, missing)
	case len(eligible) < missing:
		return fmt.Sprintf("%s; needs %d more, and only %s can still approve", count, missing, text.List(eligible))
	default:
		return fmt.Sprintf("%s; needs %d more from %s", count, missing, text.List(eligible))
	}
}

// Ended reports whether nothing more will happen unless someone asks.
func Ended(p *deployv1.Proposal) bool {
	return !IsOpen(p) && (p.GetRollout() == nil || Current(p).GetEndedAt() != nil)
}

// Current is the proposal's rollout, or the rollback of that.
func Current(p *deployv1.Proposal) *deployv1.Rollout {
	return cmp.Or(p.GetRollout().GetRollback(), p.GetRollout())
}

// Outcome words how a rollout ended, and how its rollback did.
func Outcome(r *deployv1.Rollout) string {
	switch back := r.GetRollback(); back.GetState() {
	case deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED, deployv1.RolloutState_ROLLOUT_STATE_FAILED:
		return r.GetDetail() + ". Then: " + back.GetDetail()
	case deployv1.RolloutState_ROLLOUT_STATE_CANCELED:
		return r.GetDetail() + ". The rollback was canceled: " + back.GetDetail()
	default:
		return r.GetDetail()
	}
}

// Cause words why a rollout was started.
func Cause(c deployv1.Cause) string { return strings.ReplaceAll(wire.Word(c), "_", "-") }

// Exception words the way that a proposal took past the gate, if any.
func Exception(p *deployv1.Proposal) string {
	return strings.ReplaceAll(wire.Word(p.GetException()), "_", "-")
}

// Run is one with the cause of its rollout.
type Run struct {
	*deployv1.Run
	Cause deployv1.Cause
}

// Runs returns a rollout's runs, and those of its rollback.
func Runs(rollout *deployv1.Rollout) (runs []Run) {
	for ; rollout != nil; rollout = rollout.GetRollback() {
		for _, r := range rollout.GetRuns() {
			runs = append(runs, Run{r, rollout.GetCause()})
		}
	}
	return runs
}

// Doing words what the run is for.
func (r Run) Doing() string {
	switch {
	case r.GetForgotten():
		return "forget"
	case r.Cause != deployv1.Cause_CAUSE_ROLLBACK || r.GetAction() == deployv1.Action_ACTION_UNDO:
		return wire.Word(r.GetAction())
	case r.GetAction() == deployv1.Action_ACTION_STOP:
		return "rollback (stop)"
	case r.GetVersion() != "":
		// Deploys that differ only in their vars have the same version.
		return "rollback to " + r.GetVersion() + " (" + r.GetProposalId() + ")"
	}
	return "rollback to " + r.GetProposalId()
}

// IsTrouble reports whether the run started, and ended badly.
func (r Run) IsTrouble() bool {
	return r.GetStartedAt() != nil && r.GetEndedAt() != nil && r.GetState() != deployv1.RunState_RUN_STATE_SUCCEEDED
}

// Where names the run's node, if it has one yet.
func (r Run) Where() string { return cmp.Or(r.GetNode(), revision.AnyNode) }

// Actor names who did something, and through which bot.
func Actor(name, via string) string { return strings.TrimSuffix(name+" via "+via, " via ") }

// Authority words on whose say a proposal was dispatched.
func Authority(p *deployv1.Proposal) Said {
	if p.GetException() != 0 {
		return Said{Bad, Exception(p)}
	}
	if IsPreapproved(p) {
		return Said{Faint, "its deploy"}
	}
	if len(p.GetApprovers()) == 0 {
		return Said{Caution, "no one"}
	}
	return Said{Text: text.List(p.GetApprovers())}
}

// History words what a rollout did with its proposal.
func History(e *deployv1.HistoryEntry) string {
	switch dispatch := e.GetRollout().GetCause() == deployv1.Cause_CAUSE_DISPATCH; {
	case e.GetUndoes():
		return "rollback from"
	case dispatch && e.GetProposal().GetIntent().GetRollback():
		return "rollback to"
	case dispatch && forgot(e.GetProposal(), e.GetRollout()):
		if int(e.GetRollout().GetForgottenRuns()) < len(e.GetProposal().GetNodes()) {
			return "stop, in part only forget"
		}
		return "forget"
	case dispatch:
		return Kind(e.GetProposal())
	}
	return Cause(e.GetRollout().GetCause())
}

// Tally counts runs by their states, the most urgent first.
func Tally(runs []Run) (counts []Said) {
	for _, word := range urgency {
		if n := len(runs) - len(slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return wire.Word(r.GetState()) == word })); n > 0 {
			counts = append(counts, Said{State(word).Tone, fmt.Sprintf("%d %s", n, word)})
		}
	}
	return counts
}

var urgency = []string{"failed", "lost", "running", "canceled", "allocated", "skipped", "queued", "succeeded"}

// ByUrgency puts first the runs that most need to be seen.
func ByUrgency(runs []Run) []Run {
	rank := func(r Run) int { return slices.Index(urgency, wire.Word(r.GetState())) }
	return slices.SortedStableFunc(slices.Values(runs), func(a, b Run) int { return cmp.Compare(rank(a), rank(b)) })
}

// Reach words how many nodes a proposal is for.
func Reach(p *deployv1.Proposal) string {
	if p.GetAnyNode() && len(p.GetNodes()) > 1 {
		return "one of " + text.Count(len(p.GetNodes()), "node")
	}
	return text.Count(len(p.GetNodes()), "node")
}
