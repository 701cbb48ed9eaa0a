package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/enum"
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
	p.field("Source", normal.of(review.GetRepository()), faint.of(folderNote(review.GetPath())))
	p.field("Commit", normal.of(prop.GetCommit()), faint.of(refNote(prop)))
	if review.GetPlacement() != "" {
		origin := origins[review.GetPlacementOrigin()]
		if review.GetPlacementOrigin() == deployv1.Origin_ORIGIN_POOL {
			origin = "the pool's only node"
		}
		p.field("Placement", normal.of(review.GetPlacement()), faint.f(" (%s)", origin))
	}
	p.review(review, prop.GetKind())
	if changes := prop.GetPolicyChanges(); len(changes) > 0 {
		p.heading("Policy changes since the last deploy")
		for _, r := range changes {
			p.line(caution.f("  ! %s %s", r.GetActor(), r.GetSummary()), faint.f(" (receipt %d, %s)", r.GetNumber(), clock(r.GetTime())))
		}
	}
	if runs := prop.GetRollout().GetRuns(); len(runs) > 0 {
		p.heading("Runs")
		p.table("  ", runTable(runs))
		p.reports(prop.GetRollout().GetReports())
	}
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
	case intent.GetPin():
		return " (pinned)"
	case intent.GetRef() != "" && intent.GetRef() != p.GetCommit():
		return " (" + intent.GetRef() + ")"
	}
	return ""
}

func (p *printer) standing(prop *deployv1.Proposal) {
	p.field("Digest", strong.of(prop.GetDigest()))
	p.field("Approvals", normal.of(approvals(prop)))
	for _, vote := range prop.GetVotes() {
		line := []span{normal.f("%s approved at %s", vote.GetApprover(), clock(vote.GetTime()))}
		if !vote.GetCounts() {
			line = append(line, caution.of(", and has since lost the approver role"))
		}
		if vote.GetTokenFromRequester() {
			line = append(line, caution.of(", with a token that the requester issued"))
		}
		if vote.GetMessage() != "" {
			line = append(line, normal.of(": "+vote.GetMessage()))
		}
		p.field("", line...)
	}
	now := []span{state(stage(prop))}
	if detail := cmp.Or(prop.GetRollout().GetDetail(), prop.GetDetail()); detail != "" {
		now = append(now, normal.of(": "+detail))
	}
	if isOpen(prop) {
		now = append(now, faint.f(" (expires %s)", distance(prop.GetExpiresAt())))
	}
	p.field("State", now...)
}

func isOpen(p *deployv1.Proposal) bool {
	return p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING || p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_APPROVED
}

// stage is the proposal's state until it is dispatched, and its rollout's after that.
func stage(p *deployv1.Proposal) string {
	return cmp.Or(enum.Word(p.GetRollout().GetState()), enum.Word(p.GetState()))
}

// approvals says how many a proposal has, and whose are missing.
func approvals(p *deployv1.Proposal) string {
	have, need := len(p.GetApprovers()), int(p.GetApprovalsRequired())
	if need == 0 && have == 0 {
		return "none required"
	}
	count := fmt.Sprintf("%d of %d", have, need)
	switch missing, eligible := need-have, p.GetEligibleApprovers(); {
	case p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING:
		return count
	case len(eligible) == 0:
		return fmt.Sprintf("%s; needs %d more, and nobody else has the approver role", count, missing)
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
	case pending && len(prop.GetEligibleApprovers()) == 0:
		who, command = "An admin adds an approver with", "grant add USER approver --project "+prop.GetProject()
	case pending:
		who, command = "An approver runs", "approve "+prop.GetId()
	case isOpen(prop) && prop.GetDetail() != "":
		who, command = "It waits, because "+prop.GetDetail()+". Follow it with", "wait "+prop.GetId()
	case !ended(prop):
		who, command = "Follow it with", "wait "+prop.GetId()
	case prop.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_FAILED:
		who, command = "See what the tasks printed with", "logs "+prop.GetId()
	default:
		return
	}
	p.line()
	p.line(normal.of(who+": "), accent.of("deployctl "+command))
}

func runTable(runs []*deployv1.Run) table {
	var t table
	for _, r := range runs {
		t.add(runRow(r)...)
	}
	return t
}

func nodeOf(r *deployv1.Run) string { return cmp.Or(r.GetNode(), "any node") }

func runRow(r *deployv1.Run) []span {
	return []span{
		faint.f("wave %d", r.GetWave()), normal.of(nodeOf(r)), normal.of(enum.Word(r.GetAction())),
		state(enum.Word(r.GetState())), normal.of(r.GetDetail()),
	}
}
