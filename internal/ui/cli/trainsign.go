package cli

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainSignatures has a train's digest as it was computed here, and one signature for each member that was drafted.
type trainSignatures struct {
	digest   string
	byMember map[string]*deployv1.SignedStatement
	leftOut  map[string]string
	// order is that of the members that were signed.
	order []*deployv1.Proposal
}

func (a *app) draftTrain(ctx context.Context, which, reviewed string, s signFlags) (signing.TrainDraft, *sshKey, error) {
	signer, key, err := a.signer(ctx, s)
	if err != nil {
		return signing.TrainDraft{}, nil, err
	}
	d, err := signer.DraftTrain(ctx, which, reviewed)
	return d, key, a.explainEnded(err)
}

// countersignTrain is countersign for each member that the caller may sign, after one question.
func (a *app) countersignTrain(ctx context.Context, which, reviewed string, s signFlags) (trainSignatures, error) {
	if reviewed == "" {
		if err := a.needTerminal("sign " + which + " --show --key " + s.keyFile); err != nil {
			return trainSignatures{}, err
		}
	}
	d, key, err := a.draftTrain(ctx, which, reviewed, s)
	if err != nil {
		return trainSignatures{}, err
	}
	if reviewed == "" {
		changes, err := d.Draw(ctx)
		if err != nil {
			return trainSignatures{}, err
		}
		a.progress.trainChanges(d, changes, key)
		if !a.agrees(ctx, fmt.Sprintf("%s train %s?", s.verb(), digest.Digest(d.Train.GetDigest()).Short())) {
			return trainSignatures{}, notSigned(which)
		}
	}
	signed := trainSignatures{digest: d.Train.GetDigest(), leftOut: d.LeftOut, byMember: map[string]*deployv1.SignedStatement{}}
	for _, one := range d.Drafts {
		statement, err := key.sign(one.Approval, a.proc)
		if err != nil {
			return trainSignatures{}, err
		}
		signed.byMember[one.Proposal.GetId()], signed.order = wire.Statement(statement), append(signed.order, one.Proposal)
	}
	return signed, nil
}

// trainChanges has the server's review of each member that is not signed, since a vote may still count on it.
func (p *printer) trainChanges(d signing.TrainDraft, changes map[string]signing.Change, key *sshKey) {
	t := d.Train
	p.line(strong.f("To sign, in train %s: %s", t.GetId(), present.TrainShape(t)))
	p.field("Unchecked", normal.of("the line above, this table and the headings of the stages are the server's word"))
	p.line()
	p.table("  ", stageTable(t))
	seen := present.SeenMembers(t)
	for _, m := range seen {
		if c, isDrawn := changes[m.GetId()]; isDrawn {
			p.memberHeading(t, m)
			p.change(c, key)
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
			p.field("Not signed", caution.f("%s: %s", m.GetProject(), d.LeftOut[m.GetId()]))
		} else if present.Cut(c.First) != "" {
			p.field("CUT", caution.f("the change of %s. Read the rest with: ", m.GetProject()), accent.f("deployctl %s --page 2", key.showCommand(c)))
		}
	}
	p.hiddenMembers(t)
	p.field("Digest", strong.of(t.GetDigest()), faint.of(" (each signature covers one member, and not their order)"))
}

// showTrainDraft shows what the caller could sign, with a vote or without.
func (a *app) showTrainDraft(ctx context.Context, which string, s signFlags, pages paging) error {
	if pages.wantsMore() {
		return fault.New(fault.InvalidArgument, "each member of a train has its own pages and files").
			WithHint("Name a member in its place. List them with: deployctl show %s", which)
	}
	d, key, err := a.draftTrain(ctx, which, "", s)
	if err != nil {
		return err
	}
	changes, err := d.Draw(ctx)
	if err != nil {
		return err
	}
	return a.resultValue(func() any {
		members := map[string]changeJSON{}
		for member, c := range changes {
			members[member] = jsonOfChange(c, key)
		}
		return map[string]any{"id": which, "digest": d.Train.GetDigest(), "members": members, "not_signed": d.LeftOut}
	}, func() { a.out.trainChanges(d, changes, key) })
}

func (a *app) signTrain(ctx context.Context, which, reviewed string, s signFlags, wait waiting) error {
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
		a.out.trainTrustCautions(t)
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
