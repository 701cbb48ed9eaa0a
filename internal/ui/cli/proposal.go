package cli

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// proposal prints all that an approver needs. What decides comes last, where a long diff cannot scroll it away.
func (p *printer) proposal(prop *deployv1.Proposal, withNextStep bool) {
	p.title(prop)
	p.request(prop)
	p.inTrain(prop)
	p.content(prop)
	if withNextStep {
		p.nextStep(prop)
	}
}

func (p *printer) title(prop *deployv1.Proposal) {
	p.line(strong.f("Proposal %s: %s", prop.GetId(), present.Title(prop)))
	p.formerNames(prop.GetProject(), prop.GetFormerNames())
	if prop.GetKind() == deployv1.Kind_KIND_CHECK {
		p.field("Dry run", normal.of(present.DryRunNote))
	} else if present.Plans(prop) {
		p.field("Planning", normal.of(present.PlanningNote))
	}
}

// requested is a proposal or a train.
type requested interface {
	GetRequester() string
	GetCreatedAt() *timestamppb.Timestamp
	GetMessage() string
	GetTicket() string
}

func (p *printer) request(r requested) {
	p.field("Requested", normal.f("by %s, %s", r.GetRequester(), p.timestamp(r.GetCreatedAt())))
	p.fields("Why", strings.FieldsFunc(r.GetMessage(), func(c rune) bool { return c == '\n' }))
	p.fields("Ticket", strings.Fields(r.GetTicket()))
}

func (p *printer) inTrain(prop *deployv1.Proposal) {
	if prop.GetTrainId() != "" {
		p.field("Train", normal.f("%s, stage %d", prop.GetTrainId(), prop.GetStage()))
	}
}

// content prints what a proposal would change, what has come of it, and where it stands.
func (p *printer) content(prop *deployv1.Proposal) {
	review := prop.GetReview()
	p.operation(prop.GetOperation())
	p.source(prop)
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
}

// source prints what is deployed, where, and at what pace.
func (p *printer) source(prop *deployv1.Proposal) {
	review := prop.GetReview()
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
	p.timing(prop)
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
		now = append(now, normal.of(text.AfterState(present.Stage(prop), detail)))
	}
	if present.IsOpen(prop) {
		now = append(now, faint.f(" (expires %s)", present.Distance(prop.GetExpiresAt(), p.now())))
	}
	p.field("State", now...)
	if why := prop.GetSequel().GetDetail(); why != "" {
		p.field("", bad.of("its saved plan was not proposed: "+why))
	}
}

func (p *printer) timing(prop *deployv1.Proposal) {
	if prop.GetAt() != nil {
		p.field("Scheduled", caution.of(p.timestamp(prop.GetAt())),
			faint.f(" (%s)", present.Distance(prop.GetAt(), p.now())))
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
		p.field(label, normal.of(present.SignatureCount(prop, p.now())))
		label = ""
	}
	for _, s := range prop.GetSignatures() {
		lasts := faint.of(" (until " + p.timestamp(s.GetExpiresAt()) + ")")
		if s.GetNotCounted() {
			lasts = bad.of(" (does not count)")
		} else if !slices.Contains(present.FreshSigners(prop, p.now()), s.GetSigner()) {
			lasts = faint.of(" (expired)")
		}
		p.field(label, normal.f("%s signed with %s", s.GetSigner(), s.GetKey()), lasts)
		label = ""
	}
	for _, line := range present.TrustCautions(prop) {
		p.field(label, caution.of(line))
		label = ""
	}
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
			said(present.RolloutState(r)), normal.of(present.Outcome(r)))
	}
	if t != nil {
		p.heading("Other rollouts")
		p.table("  ", t)
	}
}
