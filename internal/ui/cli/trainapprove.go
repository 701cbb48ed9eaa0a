package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) approveTrain(ctx context.Context, vote *deployv1.ApproveRequest, sign signFlags, wait waiting) (err error) {
	req := &deployv1.ApproveTrainRequest{Id: vote.GetId(), Digest: vote.GetDigest(), Message: vote.GetMessage()}
	var signed trainSignatures
	if sign.keyFile != "" {
		signed, err = a.countersignTrain(ctx, req.GetId(), req.GetDigest(), sign)
		req.Digest, req.Signatures = signed.digest, signed.byMember
	} else if req.GetDigest() == "" {
		req.Digest, err = a.confirmTrain(ctx, req.GetId())
	}
	if err != nil {
		return err
	}
	res, err := a.api.Trains.ApproveTrain(ctx, req)
	if err != nil {
		return err
	}
	t, notVoted := res.GetTrain(), res.GetNotVoted()
	if a.format == formatJSON {
		a.progress.notVoted(t, notVoted, signed.leftOut)
	}
	return a.concludeTrain(ctx, t, wait, func() {
		counted := slices.DeleteFunc(present.SeenMembers(t), func(m *deployv1.Proposal) bool { return notVoted[m.GetId()] != "" })
		a.out.linef("Approved %s, for %s.", t.GetId(), text.List(wordsOf(counted, present.MemberName)))
		a.out.notVoted(t, notVoted, signed.leftOut)
		a.out.fields("Approvals", present.TrainApprovals(t, a.proc.Now()))
		a.out.trainTrustCautions(t)
		lacksSignature := func(m *deployv1.Proposal) bool { return len(present.Unsigned(m, a.proc.Now())) > 0 }
		if !wait.wanted || slices.ContainsFunc(counted, lacksSignature) {
			a.out.trainNextStep(t)
		}
	})
}

// notVoted says on which members a vote did not count, and on which it came without a signature. Both have why by ID.
func (p *printer) notVoted(t *deployv1.Train, notVoted, unsigned map[string]string) {
	for _, m := range present.Members(t) {
		switch {
		case present.IsHidden(m):
			p.line(caution.f("! Your vote does not count on a member in stage %d, which you may not see.", m.GetStage()))
		case notVoted[m.GetId()] != "":
			p.line(caution.f("! Your vote does not count on %s: %s.", m.GetProject(), notVoted[m.GetId()]))
		default:
			p.notSigned(m, unsigned)
		}
	}
}

// confirmTrain shows a train and asks. It returns the digest of what it showed.
func (a *app) confirmTrain(ctx context.Context, which string) (string, error) {
	if err := a.needTerminal("show " + which); err != nil {
		return "", err
	}
	t, err := signing.ReadTrain(ctx, a.api, which)
	if err != nil {
		return "", err
	}
	me, err := signing.WhoVotes(ctx, a.api)
	if err != nil {
		return "", err
	}
	// Nobody should read a whole train only to be refused. The server says why, and records it.
	if me.Name == t.GetRequester() || signing.EndedAtGate(t) {
		return t.GetDigest(), nil
	}
	if seen := present.SeenMembers(t); !slices.ContainsFunc(seen, me.IsApproverOf) {
		return "", fault.New(fault.PermissionDenied, "%s lacks the approver role on every project of %s", me.Name, which).
			WithHint("An admin gives it with: deployctl grant add %s approver --project PROJECT", me.Name)
	}
	a.progress.train(t, false)
	if a.agrees(ctx, fmt.Sprintf("Approve train %s as %s?", digest.Digest(t.GetDigest()).Short(), me.Name)) {
		return t.GetDigest(), nil
	}
	return "", notApproved(which)
}
