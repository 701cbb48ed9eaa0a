package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// proposal prints all that an approver needs. What decides comes last, where a long diff cannot scroll it away.
func (p *printer) proposal(prop *deployv1.Proposal, withNextStep bool) {
	review := prop.GetReview()
	p.line(strong.f("Proposal %s: %s %s", prop.GetId(), wire.Word(prop.GetKind()), prop.GetProject()))
	if prop.GetKind() == deployv1.Kind_KIND_CHECK {
		p.field("Dry run", normal.of(present.DryRunNote))
	} else if present.Plans(prop) {
		p.field("Planning", normal.of(present.PlanningNote))
	}
	p.field("Requested", normal.f("by %s, %s", prop.GetRequester(), p.timestamp(prop.GetCreatedAt())))
	p.fields("Why", strings.FieldsFunc(prop.GetMessage(), func(r rune) bool { return r == '\n' }))
	p.fields("Ticket", strings.Fields(prop.GetTicket()))
	p.field("Source", normal.of(review.GetRepository()), faint.of(folderNote(review.GetPath())))
	p.field("Commit", normal.of(prop.GetCommit()), faint.of(present.RefNote(prop)))
	if version, note := present.Version(prop); note != "" {
		p.field("Version", strong.of(version), faint.f(" (%s)", note))
	} else if version != "" {
		p.field("Version", strong.of(version))
	}
	if rule, origin := present.Placement(review); rule != "" {
		p.field("Placement", normal.of(rule), faint.f(" (%s)", origin))
	}
	if review.GetRollout() != "" {
		p.field("Rollout", normal.of(review.GetRollout()))
	}
	p.review(review, prop)
	if changes := prop.GetPolicyChanges(); len(changes) > 0 {
		p.heading("Policy changes since the last deploy")
		for _, r := range changes {
			p.line(caution.f("  ! %s: %s", r.GetActor(), r.GetSummary()),
				faint.f(" (receipt %d, %s)", r.GetNumber(), p.timestamp(r.GetTime())))
		}
	}
	if runs := present.Runs(prop.GetRollout()); len(runs) > 0 {
		p.heading("Runs")
		p.table("  ", runTable(runs))
		p.reports(prop.GetRollout().GetReports())
	}
	p.otherRollouts(prop.GetOtherRollouts())
	p.line()
	p.cut(review, "show "+prop.GetId())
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

func (p *printer) standing(prop *deployv1.Proposal) {
	p.freshData(prop.GetIntent().GetFreshData())
	p.field("Digest", strong.of(prop.GetDigest()))
	if prop.GetAt() != nil {
		p.field("Scheduled", caution.of(p.timestamp(prop.GetAt())),
			faint.f(" (%s)", present.Distance(prop.GetAt(), p.now())))
	}
	if prop.GetException() != 0 && prop.GetReviewedBy() == "" {
		p.field("Exception", bad.f("%s, not yet reviewed", strings.ToUpper(present.Exception(prop))))
	} else if prop.GetException() != 0 {
		p.field("Exception", normal.f("%s, reviewed by %s", present.Exception(prop), prop.GetReviewedBy()))
	}
	if len(prop.GetRules()) > 0 {
		p.field("Rules", caution.of(strings.Join(prop.GetRules(), ", ")))
	}
	p.field("Approvals", normal.of(present.Approvals(prop, p.now())))
	for _, vote := range prop.GetVotes() {
		line := []span{normal.f("%s approved at %s", present.Actor(vote.GetApprover(), vote.GetVia()),
			p.timestamp(vote.GetTime()))}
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
	now := []span{state(present.Stage(prop))}
	if detail := cmp.Or(present.Outcome(prop.GetRollout()), prop.GetDetail()); detail != "" {
		now = append(now, normal.of(": "+detail))
	}
	if present.IsOpen(prop) {
		now = append(now, faint.f(" (expires %s)", present.Distance(prop.GetExpiresAt(), p.now())))
	}
	p.field("State", now...)
	if why := prop.GetSequel().GetDetail(); why != "" {
		p.field("", bad.of("its saved plan was not proposed: "+why))
	}
}

func (p *printer) freshData(services []string) {
	if len(services) > 0 {
		p.field("FRESH DATA", bad.of(present.FreshData(services)))
	}
}

func (p *printer) signatures(prop *deployv1.Proposal) {
	label := "Signatures"
	if prop.GetSignaturesRequired() > 0 {
		p.field(label, normal.f("%d of %d", len(present.FreshSigners(prop, p.now())), prop.GetSignaturesRequired()))
		label = ""
	}
	for _, s := range prop.GetSignatures() {
		lasts := faint.of(" (until " + p.timestamp(s.GetExpiresAt()) + ")")
		if !slices.Contains(present.FreshSigners(prop, p.now()), s.GetSigner()) {
			lasts = faint.of(" (expired)")
		}
		p.field(label, normal.f("%s signed with %s", s.GetSigner(), s.GetKey()), lasts)
		label = ""
	}
}

func (p *printer) nextStep(prop *deployv1.Proposal) {
	pending := prop.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING
	var who, command string
	switch {
	case pending && prop.GetReason() != "":
		who, command = "No vote can let it through. End it with", "withdraw "+prop.GetId()
	case len(present.Unsigned(prop, p.now())) > 0:
		who, command = "It needs signatures. "+text.List(present.Unsigned(prop,
			p.now()))+" can sign with", "sign "+prop.GetId()+" --key FILE"
	case pending && len(prop.GetEligibleApprovers()) == 0 && len(prop.GetGroupsMissing()) > 0:
		who, command = "An admin adds someone with the approver role with", "group add "+text.Keys(prop.GetGroupsMissing())[0]+" USER"
	case pending && len(prop.GetEligibleApprovers()) == 0:
		who, command = "An admin adds an approver with", "grant add USER approver --project "+prop.GetProject()
	case pending && len(present.FreshSigners(prop, p.now())) < int(prop.GetSignaturesRequired()):
		who, command = "An approver runs", "approve "+prop.GetId()+" --key FILE"
	case pending:
		who, command = "An approver runs", "approve "+prop.GetId()
	case present.IsOpen(prop) && prop.GetDetail() != "":
		who, command = "It waits, because "+prop.GetDetail()+". Follow it with", "wait "+prop.GetId()
	case present.Current(prop).GetState() == deployv1.RolloutState_ROLLOUT_STATE_PAUSED:
		who, command = "It is paused. A retry runs again on the nodes that failed, and a resume goes on without them. Run one of", "retry|resume|cancel "+prop.GetId()
	case prop.GetReason() == string(fault.NeedsSignatures):
		who, command = "A catch-up waits for fresh signatures. An approver runs", "sign "+prop.GetId()+" --key FILE"
	case prop.GetSequel().GetProposalId() != "":
		who, command = "Its saved plan was proposed. Read it with", "show "+prop.GetSequel().GetProposalId()
	case present.Again(prop) != "" && !prop.GetInDoubt():
		who, command = "Propose it anew with", "prepare --again "+present.Again(prop)
	case !present.Ended(prop):
		who, command = "Follow it with", "wait "+prop.GetId()
	case prop.GetClosedBy() != "":
		who, command = prop.GetClosedBy()+" closed it, so it cannot be retried. See why with", "audit list --proposal "+prop.GetId()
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

func runTable(runs []present.Run) (t table) {
	for _, r := range runs {
		wave := faint.f("wave %d", r.GetWave())
		if r.GetWave() == 0 {
			wave = faint.of("first")
		}
		t.add(wave, normal.of(r.Where()), normal.of(r.Doing()), state(wire.Word(r.GetState())), normal.of(r.GetDetail()))
	}
	return t
}

func (p *printer) otherRollouts(rollouts []*deployv1.Rollout) {
	var t table
	for _, r := range rollouts {
		t.add(faint.of(p.timestamp(r.GetStartedAt())), normal.of(present.Cause(r.GetCause())),
			state(wire.Word(r.GetState())), normal.of(present.Outcome(r)))
	}
	if t != nil {
		p.heading("Other rollouts")
		p.table("  ", t)
	}
}
