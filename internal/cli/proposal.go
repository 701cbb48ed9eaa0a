package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// proposal prints all that an approver needs. What decides comes last, where a long diff cannot scroll it away.
func (p *printer) proposal(prop *deployv1.Proposal, withNextStep bool) {
	review := prop.GetReview()
	p.line(strong.f("Proposal %s: %s %s", prop.GetId(), enum.Word(prop.GetKind()), prop.GetProject()))
	if prop.GetKind() == deployv1.Kind_KIND_CHECK {
		p.field("Dry run", normal.of("applies nothing, and does run the app's unless and secret commands"))
	}
	p.field("Requested", normal.f("by %s, %s", prop.GetRequester(), clock(prop.GetCreatedAt())))
	p.fields("Why", strings.FieldsFunc(prop.GetMessage(), func(r rune) bool { return r == '\n' }))
	p.fields("Ticket", strings.Fields(prop.GetTicket()))
	p.field("Source", normal.of(review.GetRepository()), faint.of(folderNote(review.GetPath())))
	p.field("Commit", normal.of(prop.GetCommit()), faint.of(refNote(prop)))
	if review.GetPlacement() != "" {
		origin := origins[review.GetPlacementOrigin()]
		if review.GetPlacementOrigin() == deployv1.Origin_ORIGIN_POOL {
			origin = "the pool's only node"
		}
		p.field("Placement", normal.of(review.GetPlacement()), faint.f(" (%s)", origin))
	}
	if review.GetRollout() != "" {
		p.field("Rollout", normal.of(review.GetRollout()))
	}
	p.review(review, prop.GetKind())
	if changes := prop.GetPolicyChanges(); len(changes) > 0 {
		p.heading("Policy changes since the last deploy")
		for _, r := range changes {
			p.line(caution.f("  ! %s: %s", r.GetActor(), r.GetSummary()), faint.f(" (receipt %d, %s)", r.GetNumber(), clock(r.GetTime())))
		}
	}
	if runs := runsOf(prop.GetRollout()); len(runs) > 0 {
		p.heading("Runs")
		p.table("  ", runTable(runs))
		p.reports(prop.GetRollout().GetReports())
	}
	p.otherRollouts(prop.GetOtherRollouts())
	p.line()
	p.standing(prop)
	if withNextStep {
		p.nextStep(prop)
	}
}

func folderNote(path string) string {
	if path == "." {
		return ""
	}
	return " (folder " + path + ")"
}

func refNote(p *deployv1.Proposal) string {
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

func (p *printer) standing(prop *deployv1.Proposal) {
	p.field("Digest", strong.of(prop.GetDigest()))
	if prop.GetAt() != nil {
		p.field("Scheduled", caution.of(clock(prop.GetAt())), faint.f(" (%s)", distance(prop.GetAt())))
	}
	if prop.GetException() != 0 && prop.GetReviewedBy() == "" {
		p.field("Exception", bad.f("%s, not yet reviewed", strings.ToUpper(exceptionWord(prop))))
	} else if prop.GetException() != 0 {
		p.field("Exception", normal.f("%s, reviewed by %s", exceptionWord(prop), prop.GetReviewedBy()))
	}
	if len(prop.GetRules()) > 0 {
		p.field("Rules", caution.of(strings.Join(prop.GetRules(), ", ")))
	}
	p.field("Approvals", normal.of(approvals(prop)))
	for _, vote := range prop.GetVotes() {
		line := []span{normal.f("%s approved at %s", vote.GetApprover(), clock(vote.GetTime()))}
		if !vote.GetCounts() {
			line = append(line, caution.of(", and may no longer approve it"))
		}
		if vote.GetTokenFromRequester() {
			line = append(line, caution.of(", with a token that the requester issued"))
		}
		if vote.GetMessage() != "" {
			line = append(line, normal.of(": "+vote.GetMessage()))
		}
		p.field("", line...)
	}
	p.signatures(prop)
	now := []span{state(stage(prop))}
	if detail := cmp.Or(outcome(prop.GetRollout()), prop.GetDetail()); detail != "" {
		now = append(now, normal.of(": "+detail))
	}
	if isOpen(prop) {
		now = append(now, faint.f(" (expires %s)", distance(prop.GetExpiresAt())))
	}
	p.field("State", now...)
}

func (p *printer) signatures(prop *deployv1.Proposal) {
	label := "Signatures"
	if prop.GetSignaturesRequired() > 0 {
		p.field(label, normal.f("%d of %d", len(freshSigners(prop)), prop.GetSignaturesRequired()))
		label = ""
	}
	for _, s := range prop.GetSignatures() {
		lasts := faint.of(" (until " + clock(s.GetExpiresAt()) + ")")
		if !slices.Contains(freshSigners(prop), s.GetSigner()) {
			lasts = faint.of(" (expired)")
		}
		p.field(label, normal.f("%s signed with %s", s.GetSigner(), s.GetKey()), lasts)
		label = ""
	}
}

func freshSigners(p *deployv1.Proposal) (signers []string) {
	for _, s := range p.GetSignatures() {
		if s.GetExpiresAt().AsTime().After(time.Now()) {
			signers = append(signers, s.GetSigner())
		}
	}
	return signers
}

// unsigned returns those who have approved a pending proposal, or made its exception, and whose signatures it still needs.
func unsigned(p *deployv1.Proposal) []string {
	fresh, people := freshSigners(p), slices.Clone(p.GetApprovers())
	if p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING || len(fresh) >= int(p.GetSignaturesRequired()) {
		return nil
	} else if p.GetException() != 0 {
		people = []string{p.GetRequester()}
	}
	return slices.DeleteFunc(people, func(name string) bool { return slices.Contains(fresh, name) })
}

func isOpen(p *deployv1.Proposal) bool {
	return p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING || p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_APPROVED
}

// stage is the proposal's state until it is dispatched, and its rollout's after that.
func stage(p *deployv1.Proposal) string {
	switch back := p.GetRollout().GetRollback(); back.GetState() {
	case deployv1.RolloutState_ROLLOUT_STATE_UNSPECIFIED:
		return cmp.Or(enum.Word(p.GetRollout().GetState()), enum.Word(p.GetState()))
	case deployv1.RolloutState_ROLLOUT_STATE_RUNNING:
		return "rolling back"
	case deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED:
		return "failed and rolled back"
	default:
		return "failed, and its rollback " + enum.Word(back.GetState())
	}
}

// approvals says how many a proposal has, and whose are missing.
func approvals(p *deployv1.Proposal) string {
	have, need := len(p.GetApprovers()), int(p.GetApprovalsRequired())
	if need == 0 && have == 0 {
		return "none required"
	}
	count, open := fmt.Sprintf("%d of %d", have, need), 0
	var places []string
	for _, group := range text.Keys(p.GetGroupsMissing()) {
		open += int(p.GetGroupsMissing()[group])
		places = append(places, fmt.Sprintf("%d from %s", p.GetGroupsMissing()[group], group))
	}
	if places != nil {
		count += " (lacking " + strings.Join(places, " and ") + ")"
	}
	switch missing, eligible := max(need-have, open), p.GetEligibleApprovers(); {
	case p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING || p.GetReason() != "":
		return count
	case missing <= 0 && len(unsigned(p)) > 0:
		return count + "; needs the signature of " + text.List(unsigned(p))
	case len(eligible) == 0:
		return fmt.Sprintf("%s; needs %d more, and nobody else may approve it", count, missing)
	case len(eligible) < missing:
		return fmt.Sprintf("%s; needs %d more, and only %s can still approve", count, missing, text.List(eligible))
	default:
		return fmt.Sprintf("%s; needs %d more from %s", count, missing, text.List(eligible))
	}
}

func (p *printer) nextStep(prop *deployv1.Proposal) {
	pending := prop.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING
	var who, command string
	switch {
	case pending && prop.GetReason() != "":
		who, command = "No vote can let it through. End it with", "withdraw "+prop.GetId()
	case len(unsigned(prop)) > 0:
		who, command = "It needs signatures. "+text.List(unsigned(prop))+" can sign with", "sign "+prop.GetId()+" --key FILE"
	case pending && len(prop.GetEligibleApprovers()) == 0 && len(prop.GetGroupsMissing()) > 0:
		who, command = "An admin adds someone with the approver role with", "group add "+text.Keys(prop.GetGroupsMissing())[0]+" USER"
	case pending && len(prop.GetEligibleApprovers()) == 0:
		who, command = "An admin adds an approver with", "grant add USER approver --project "+prop.GetProject()
	case pending && len(freshSigners(prop)) < int(prop.GetSignaturesRequired()):
		who, command = "An approver runs", "approve "+prop.GetId()+" --key FILE"
	case pending:
		who, command = "An approver runs", "approve "+prop.GetId()
	case isOpen(prop) && prop.GetDetail() != "":
		who, command = "It waits, because "+prop.GetDetail()+". Follow it with", "wait "+prop.GetId()
	case current(prop).GetState() == deployv1.RolloutState_ROLLOUT_STATE_PAUSED:
		who, command = "It is paused. A retry runs again on the nodes that failed, and a resume goes on without them:", "retry|resume|cancel "+prop.GetId()
	case prop.GetReason() == string(fault.NeedsSignatures):
		who, command = "A catch-up waits for fresh signatures. An approver runs", "sign "+prop.GetId()+" --key FILE"
	case !ended(prop):
		who, command = "Follow it with", "wait "+prop.GetId()
	case prop.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_FAILED:
		who, command = "See what the tasks printed with", "logs "+prop.GetId()
	case prop.GetException() != 0 && prop.GetReviewedBy() == "" && prop.GetRollout() != nil:
		who, command = "Someone else takes its flag down with", "review "+prop.GetId()+" -m TEXT"
	default:
		return
	}
	p.line()
	p.line(normal.of(who+": "), accent.of("deployctl "+command))
}

// run is one with the cause of its rollout.
type run struct {
	*deployv1.Run
	cause deployv1.Cause
}

// runsOf returns a rollout's runs, and those of its rollback.
func runsOf(rollout *deployv1.Rollout) (runs []run) {
	for ; rollout != nil; rollout = rollout.GetRollback() {
		for _, r := range rollout.GetRuns() {
			runs = append(runs, run{r, rollout.GetCause()})
		}
	}
	return runs
}

func (r run) doing() string {
	switch {
	case r.cause != deployv1.Cause_CAUSE_ROLLBACK:
		return enum.Word(r.GetAction())
	case r.GetAction() == deployv1.Action_ACTION_STOP:
		return "rollback (stop)"
	}
	return "rollback to " + r.GetProposalId()
}

func nodeOf(r run) string { return cmp.Or(r.GetNode(), revision.AnyNode) }

func runTable(runs []run) (t table) {
	for _, r := range runs {
		wave := faint.f("wave %d", r.GetWave())
		if r.GetWave() == 0 {
			wave = faint.of("first")
		}
		t.add(wave, normal.of(nodeOf(r)), normal.of(r.doing()), state(enum.Word(r.GetState())), normal.of(r.GetDetail()))
	}
	return t
}

func (p *printer) otherRollouts(rollouts []*deployv1.Rollout) {
	var t table
	for _, r := range rollouts {
		t.add(faint.of(clock(r.GetStartedAt())), normal.of(causeWord(r.GetCause())), state(enum.Word(r.GetState())), normal.of(outcome(r)))
	}
	if t != nil {
		p.heading("Other rollouts")
		p.table("  ", t)
	}
}
