package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainDraft is the approvals of a train's members that are ready to be signed.
type trainDraft struct {
	train *deployv1.Train
	// Both are by the member's ID. leftOut says why the caller does not sign a member that they may see.
	drafts  map[string]draft
	leftOut map[string]string
}

// trainSignatures has a train's digest as it was computed here, and one signature for each member of a trainDraft.
type trainSignatures struct {
	digest   string
	byMember map[string]*deployv1.SignedStatement
	leftOut  map[string]string
	// order is that of the members that were signed.
	order []*deployv1.Proposal
}

// whyNotSign is empty if the gate would take the caller's signature of a member, alone or with a vote.
// A signature counts on nodes whatever the server then says, so no other is made.
func (v voter) whyNotSign(m *deployv1.Proposal, when occasion) string {
	switch {
	case !present.IsOpen(m) && m.GetState() != deployv1.ProposalState_PROPOSAL_STATE_DISPATCHED:
		return "it has ended as " + present.Stage(m)
	case v.name == m.GetRequester() && (m.GetException() == 0 || when == withVote):
		return "you requested it"
	case v.name == m.GetRequester():
		return ""
	case !v.isApproverOf(m):
		return "you lack the approver role there"
	case v.hasApproved(m):
		return ""
	case !present.IsOpen(m) && when == withVote:
		return "it was dispatched without your vote"
	case present.IsOpen(m) && when == withoutVote:
		return "you have not approved it"
	case isPending(m) && !slices.Contains(m.GetEligibleApprovers(), v.name):
		return "you are not among those who can still approve it"
	}
	return ""
}

func (a *app) draftTrain(ctx context.Context, which, reviewed string, s signing) (trainDraft, error) {
	d := trainDraft{drafts: map[string]draft{}, leftOut: map[string]string{}}
	keys, err := a.readKeys(ctx, s)
	if err != nil {
		return d, err
	}
	if d.train, err = a.readTrain(ctx, which); err != nil {
		return d, err
	}
	if err := checkReviewed(reviewed, d.train, "train"); err != nil {
		return d, err
	}
	if endedAtGate(d.train) {
		return d, trainVerdict(d.train, a.proc.Now())
	}
	me, err := a.voter(ctx)
	if err != nil {
		return d, err
	}
	for _, m := range present.SeenMembers(d.train) {
		if why := me.whyNotSign(m, s.occasion); why != "" {
			d.leftOut[m.GetId()] = why
			continue
		}
		if d.drafts[m.GetId()], err = a.draftOf(ctx, m, me.name, keys, s); err != nil {
			return d, err
		}
	}
	if len(d.drafts) == 0 {
		return d, d.nothingToSign(me, s.occasion)
	}
	return d, nil
}

func (d trainDraft) nothingToSign(me voter, when occasion) error {
	which, seen := d.train.GetId(), present.SeenMembers(d.train)
	reasons := wordsOf(seen, func(m *deployv1.Proposal) string { return m.GetProject() + " (" + d.leftOut[m.GetId()] + ")" })
	words := fmt.Sprintf("you can sign no member of %s: %s", which, text.List(reasons))
	switch {
	case me.name == d.train.GetRequester():
		return refuseOwn(me.name, which)
	case !slices.ContainsFunc(seen, me.isApproverOf):
		return fault.New(fault.PermissionDenied, "%s", words).WithHint("Ask an admin.")
	case when != withoutVote:
		return fault.New(fault.NotApproved, "%s", words).WithHint("To see who can approve it, run: deployctl show %s", which)
	}
	return fault.New(fault.NotApproved, "%s", words).WithHint("Do both at once with: deployctl approve %s --key FILE", which)
}

// countersignTrain is countersign for each member that the caller may sign, after one question.
func (a *app) countersignTrain(ctx context.Context, which, reviewed string, s signing) (trainSignatures, error) {
	if reviewed == "" {
		if err := a.needTerminal("sign " + which + " --show --key " + s.keyFile); err != nil {
			return trainSignatures{}, err
		}
	}
	d, err := a.draftTrain(ctx, which, reviewed, s)
	if err != nil {
		return trainSignatures{}, err
	}
	if reviewed == "" {
		changes, err := a.drawTrain(ctx, d)
		if err != nil {
			return trainSignatures{}, err
		}
		a.progress.trainChanges(d, changes)
		if !a.agrees(ctx, fmt.Sprintf("%s train %s?", s.verb(), digest.Digest(d.train.GetDigest()).Short())) {
			return trainSignatures{}, notSigned(which)
		}
	}
	signed := trainSignatures{digest: d.train.GetDigest(), leftOut: d.leftOut, byMember: map[string]*deployv1.SignedStatement{}}
	for _, m := range present.SeenMembers(d.train) {
		one, isDrafted := d.drafts[m.GetId()]
		if !isDrafted {
			continue
		}
		statement, err := one.key.sign(one.Approval, a.proc)
		if err != nil {
			return trainSignatures{}, err
		}
		signed.byMember[m.GetId()], signed.order = wire.Statement(statement), append(signed.order, m)
	}
	return signed, nil
}

// drawTrain returns what a signer reads, by the member's ID.
func (a *app) drawTrain(ctx context.Context, d trainDraft) (changes map[string]change, err error) {
	changes = map[string]change{}
	for member, one := range d.drafts {
		if changes[member], err = a.drawChange(ctx, one); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// trainChanges has the server's review of each member that is not signed, since a vote may still count on it.
func (p *printer) trainChanges(d trainDraft, changes map[string]change) {
	t := d.train
	p.line(strong.f("To sign, in train %s: %s", t.GetId(), present.TrainShape(t)))
	p.line()
	p.table("  ", stageTable(t))
	seen := present.SeenMembers(t)
	for _, m := range seen {
		if c, isDrawn := changes[m.GetId()]; isDrawn {
			p.memberHeading(t, m)
			p.change(c)
			continue
		}
		p.member(t, m)
		p.field("Unchecked", caution.of("this member is shown as the server gave it, and is not signed"))
	}
	p.trainHeading("The whole train")
	p.field("Stages", normal.of(present.TrainShape(t)))
	p.drain(t)
	for _, m := range seen {
		if c, isDrawn := changes[m.GetId()]; !isDrawn {
			p.field("Not signed", caution.f("%s: %s", m.GetProject(), d.leftOut[m.GetId()]))
		} else if present.Cut(c.first) != "" {
			p.field("CUT", caution.f("the change of %s. Read the rest with: ", m.GetProject()), accent.f("deployctl %s --page 2", c.command))
		}
	}
	p.hiddenMembers(t)
	p.field("Digest", strong.of(t.GetDigest()), faint.of(" (each signature covers one member, and not their order)"))
}

// showTrainDraft shows what the caller could sign, with a vote or without.
func (a *app) showTrainDraft(ctx context.Context, which string, s signing, pages paging) error {
	if pages.wantsMore() {
		return fault.New(fault.InvalidArgument, "each member of a train has its own pages and files").
			WithHint("Name a member in its place. List them with: deployctl show %s", which)
	}
	d, err := a.draftTrain(ctx, which, "", s)
	if err != nil {
		return err
	}
	changes, err := a.drawTrain(ctx, d)
	if err != nil {
		return err
	}
	return a.resultValue(func() any {
		return map[string]any{"id": which, "digest": d.train.GetDigest(), "members": changes, "not_signed": d.leftOut}
	}, func() { a.out.trainChanges(d, changes) })
}

func (a *app) signTrain(ctx context.Context, which, reviewed string, s signing, wait waiting) error {
	if err := a.refuseOneKeyForMany(); err != nil {
		return err
	}
	signed, err := a.countersignTrain(ctx, which, reviewed, s)
	if err != nil {
		return err
	}
	t, err := a.onMembers(ctx, which, signed.order, func(member string) (withProposal, error) {
		return a.api.Proposals.Sign(ctx, &deployv1.SignRequest{Id: member, Signature: signed.byMember[member]})
	})
	if err != nil {
		return err
	}
	return a.concludeTrain(ctx, t, wait, func() {
		a.out.linef("Signed %s, for %s.", which, text.List(wordsOf(signed.order, present.MemberName)))
		for _, m := range present.SeenMembers(t) {
			a.out.notSigned(m, signed.leftOut)
		}
		if !wait.wanted && present.TrainIsOpen(t) {
			a.out.trainNextStep(t)
		}
	})
}

func (p *printer) notSigned(m *deployv1.Proposal, leftOut map[string]string) {
	if why := leftOut[m.GetId()]; why != "" {
		p.line(caution.f("! You did not sign %s: %s.", m.GetProject(), why))
	}
}
