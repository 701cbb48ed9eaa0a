package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Members returns a train's members in the order of their stages. Each has its stage, also one that is hidden.
func Members(t *deployv1.Train) (members []*deployv1.Proposal) {
	for i, stage := range t.GetStages() {
		for _, m := range stage.GetMembers() {
			if IsHidden(m) {
				m = &deployv1.Proposal{Digest: m.GetDigest(), Stage: int32(i + 1)}
			}
			members = append(members, m)
		}
	}
	return members
}

// SeenMembers returns the members that the caller may see.
func SeenMembers(t *deployv1.Train) []*deployv1.Proposal {
	return slices.DeleteFunc(Members(t), IsHidden)
}

// IsHidden reports whether the caller may not see a member, which then has only its digest.
func IsHidden(member *deployv1.Proposal) bool { return member.GetId() == "" }

// MemberName is a member's project, with its version if it has one, such as "api@1.4.2".
func MemberName(member *deployv1.Proposal) string {
	switch {
	case IsHidden(member):
		return "(hidden)"
	case member.GetVersion() != "":
		return member.GetProject() + "@" + member.GetVersion()
	}
	return member.GetProject()
}

// MemberState words where a member stands.
func MemberState(member *deployv1.Proposal) Said {
	if IsHidden(member) {
		return Said{Faint, "you may not see it"}
	}
	return State(Stage(member))
}

// InTrain words a proposal's place in its train. It is empty for a proposal that goes alone.
func InTrain(p *deployv1.Proposal) string {
	if p.GetTrainId() == "" {
		return ""
	}
	return fmt.Sprintf("stage %d of train %s", p.GetStage(), p.GetTrainId())
}

// TrainShape words the stages, such as "db, then api and worker, then web".
func TrainShape(t *deployv1.Train) string {
	stages := make([]string, len(t.GetStages()))
	for i, stage := range t.GetStages() {
		names := make([]string, len(stage.GetMembers()))
		for j, m := range stage.GetMembers() {
			if names[j] = MemberName(m); m.GetKind() == deployv1.Kind_KIND_STOP {
				names[j] = "stop " + m.GetProject()
			}
		}
		stages[i] = strings.Join(names, " and ")
	}
	return strings.Join(stages, ", then ")
}

// TrainOrigin says which node this train drains, or which train it promotes or rolls back, if any.
func TrainOrigin(t *deployv1.Train) string {
	switch {
	case t.GetDrain().GetBack():
		return "rolls back " + t.GetRollsBack() + ", the drain of " + t.GetDrain().GetNode()
	case t.GetDrain() != nil:
		return "a drain of " + t.GetDrain().GetNode()
	case t.GetPromotes() != "":
		return "promoted from " + t.GetPromotes()
	case t.GetRollsBack() != "":
		return "rolls back " + t.GetRollsBack()
	}
	return ""
}

func stateOf(t *deployv1.Train) train.State { return train.State(wire.Word(t.GetState())) }

// TrainState is the word for a train's state, in its tone.
func TrainState(t *deployv1.Train) Said { return State(stateOf(t).Words()) }

// TrainIs words a train's state to follow its name, such as "is running" or "has succeeded".
func TrainIs(t *deployv1.Train) string { return stateOf(t).Verb() }

// takenBy says of a project that a train has it, and how that train stands.
func takenBy(t *deployv1.TakingTrain) string {
	state := train.State(wire.Word(t.GetState()))
	words := fmt.Sprintf("taken by train %s, which is %s at stage %d", t.GetId(), state.Words(), t.GetStage())
	switch {
	case state == train.Paused:
		return words + ". Other proposals wait until someone decides: deployctl show " + t.GetId()
	case t.GetHeldReason() != "":
		return words + "; waiting: " + strings.ReplaceAll(t.GetHeldReason(), "_", " ")
	}
	return words
}

// TrainStanding words where a train stands, and why. It starts with the word for its state.
func TrainStanding(t *deployv1.Train) string {
	words := stateOf(t).Words()
	switch {
	case t.GetDetail() != "":
		words = text.StateWith(words, t.GetDetail())
	case t.GetStage() > 0 && stateOf(t) != train.Succeeded:
		// The server leaves the detail out for a caller who may not see every member.
		words += fmt.Sprintf(" at stage %d of %d", t.GetStage(), len(t.GetStages()))
	}
	if held := TrainHeld(t); held != "" {
		words += "; waiting: " + held
	}
	return words
}

// TrainHeld words what a train waits for, such as a freeze. It is empty if nothing holds it.
func TrainHeld(t *deployv1.Train) string {
	if stateOf(t).IsFinal() {
		return ""
	}
	return cmp.Or(t.GetHeldDetail(), strings.ReplaceAll(t.GetHeldReason(), "_", " "), heldMember(t))
}

// heldMember words what keeps a member from being dispatched although its stage has begun.
func heldMember(t *deployv1.Train) string {
	if stateOf(t) != train.Running {
		return ""
	}
	for _, m := range SeenMembers(t) {
		if m.GetStage() == t.GetStage() && IsOpen(m) && MemberNote(m) != "" {
			return m.GetProject() + ": " + MemberNote(m)
		}
	}
	return ""
}

// TrainIsOpen reports whether a train is still at the gate.
func TrainIsOpen(t *deployv1.Train) bool { return stateOf(t).IsOpen() }

// TrainEnded reports whether nothing more will happen unless someone asks. A member's rollout can outlast its train.
func TrainEnded(t *deployv1.Train) bool {
	return stateOf(t).IsFinal() && !slices.ContainsFunc(Members(t), isRollingOut)
}

func isRollingOut(member *deployv1.Proposal) bool {
	return member.GetRollout() != nil && Current(member).GetEndedAt() == nil
}

// TrainApprovals says how many approvals the members have, and whose are missing. It names the members
// only where they differ.
func TrainApprovals(t *deployv1.Train, now time.Time) []string {
	var order []string
	projects, seen := map[string][]string{}, SeenMembers(t)
	for _, m := range seen {
		words := Approvals(m, now)
		if projects[words] == nil {
			order = append(order, words)
		}
		projects[words] = append(projects[words], m.GetProject())
	}
	hidden := len(Members(t)) - len(seen)
	if len(order) == 1 && hidden == 0 {
		return order
	}
	for i, words := range order {
		order[i] = text.List(projects[words]) + ": " + words
	}
	if hidden > 0 {
		order = append(order, "not shown: "+text.Count(hidden, "member")+" that you may not see")
	}
	return order
}

// TrainAct is something that a person can do with a train. Each is the name of a deployctl command.
type TrainAct string

// The acts.
const (
	ApproveTrain  TrainAct = "approve"
	RejectTrain   TrainAct = "reject"
	WithdrawTrain TrainAct = "withdraw"
	CancelTrain   TrainAct = "cancel"
	RetryTrain    TrainAct = "retry"
	RollBackTrain TrainAct = "rollback"
	// CloseTrain ends the approvals of a train that has failed. Its call is RejectTrain.
	CloseTrain TrainAct = "close"
	// PrepareTrainAgain proposes the same train anew.
	PrepareTrainAgain TrainAct = "prepare --again"
)

// TrainActs returns what a train's state allows, the likeliest first. The caller's roles may allow less.
func TrainActs(t *deployv1.Train) (acts []TrainAct) {
	members := Members(t)
	switch state := stateOf(t); state {
	case train.Pending:
		return []TrainAct{ApproveTrain, RejectTrain, WithdrawTrain}
	case train.Approved:
		return []TrainAct{RejectTrain, WithdrawTrain}
	case train.Running, train.RollingBack:
		return []TrainAct{CancelTrain}
	case train.Stale, train.Expired:
		return []TrainAct{PrepareTrainAgain}
	case train.Paused, train.Failed:
		canRetry := !slices.ContainsFunc(members, barsRetry)
		if canRetry {
			acts = append(acts, RetryTrain)
		}
		if canRollBack(members) {
			acts = append(acts, RollBackTrain)
		}
		if state == train.Paused {
			acts = append(acts, CancelTrain)
		} else if canRetry {
			acts = append(acts, CloseTrain)
		}
	case train.Succeeded, train.Canceled:
		if !TrainEnded(t) {
			return []TrainAct{CancelTrain}
		}
		if canRollBack(members) {
			acts = append(acts, RollBackTrain)
		}
	case train.Rejected, train.Withdrawn:
		return nil
	}
	if !slices.ContainsFunc(members, IsHidden) && slices.ContainsFunc(members, isStaleOrExpired) {
		acts = append(acts, PrepareTrainAgain)
	}
	return acts
}

func isStaleOrExpired(m *deployv1.Proposal) bool {
	return m.GetState() == deployv1.ProposalState_PROPOSAL_STATE_STALE ||
		m.GetState() == deployv1.ProposalState_PROPOSAL_STATE_EXPIRED
}

// barsRetry reports whether a member was closed, or has ended short of dispatch.
func barsRetry(m *deployv1.Proposal) bool {
	return !IsHidden(m) && (m.GetClosedBy() != "" || (!IsOpen(m) && m.GetRollout() == nil))
}

// canRollBack reports whether the caller sees the whole train, and some member's change may still be on nodes.
func canRollBack(members []*deployv1.Proposal) bool {
	return !slices.ContainsFunc(members, IsHidden) && slices.ContainsFunc(members, func(m *deployv1.Proposal) bool {
		undone := m.GetRollout().GetRollback().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED
		return m.GetRollout() != nil && !undone && m.GetKind() != deployv1.Kind_KIND_JOB
	})
}

// Purpose says why a person would take the act, to follow "To".
func (a TrainAct) Purpose() string {
	return map[TrainAct]string{
		ApproveTrain: "approve it", RejectTrain: "turn it down", WithdrawTrain: "take it back",
		CancelTrain: "stop it, and undo nothing", RetryTrain: "try again", RollBackTrain: "go back to what ran before",
		CloseTrain: "give it up", PrepareTrainAgain: "propose it anew",
	}[a]
}
