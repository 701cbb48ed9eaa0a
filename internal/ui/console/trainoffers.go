package console

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainOffers is what the visitor can decide about a train at the gate. It only says which buttons to show.
type trainOffers struct {
	MayApprove, MayReject, MayWithdraw bool
	Signing                            *signingOffer
	Approval                           approvalOffer
	// VotesFor are the projects for which the visitor's vote would count.
	VotesFor []string
	// ToReview are the members whose exceptions the visitor may review.
	ToReview []string
	// WhyNot says why the visitor has no vote on a pending train.
	WhyNot string
}

// HasForm reports whether the visitor can decide anything.
func (o trainOffers) HasForm() bool {
	return o.MayApprove || o.MayReject || o.MayWithdraw || len(o.ToReview) > 0 || o.Signing.HasButton()
}

// offersOn words what the API says that the visitor may decide.
func offersOn(v *visit, t *deployv1.Train, d *deployv1.Decisions) (o trainOffers) {
	me, seen, isOpen := v.Me.GetUser(), present.SeenMembers(t), present.TrainIsOpen(t)
	isOwn, isPending := me == t.GetRequester(), t.GetState() == deployv1.TrainState_TRAIN_STATE_PENDING
	for _, m := range seen {
		if isPending && slices.Contains(d.GetApprove(), m.GetId()) {
			o.VotesFor = append(o.VotesFor, m.GetProject())
		}
	}
	o.MayApprove, o.Approval, o.ToReview = len(o.VotesFor) > 0, offerTrainApproval(t, o.VotesFor, v.Now()), d.GetReview()
	// The train was read after its decisions, and may have left the gate since. Its requester needs only one way to end it.
	o.MayReject, o.MayWithdraw = isOpen && d.GetReject() && !isOwn, isOpen && d.GetWithdraw()
	if isPending && !o.MayApprove {
		hasVoted := slices.ContainsFunc(seen, func(m *deployv1.Proposal) bool { return slices.Contains(m.GetApprovers(), me) })
		o.WhyNot = whyNoVote(isOwn, hasVoted, d.GetApprovalRefusal(), "any of its projects")
	}
	if isOpen || t.GetState() == deployv1.TrainState_TRAIN_STATE_SUCCEEDED {
		o.Signing = offerSigning(v, t.GetId(), d.GetApprove(), seen...)
	}
	o.MayApprove = o.MayApprove && o.Signing == nil
	if slices.ContainsFunc(seen, (*deployv1.Proposal).GetUnsignable) {
		o.MayApprove, o.Signing, o.VotesFor = false, nil, nil
	}
	return o
}

// offerTrainApproval says that the train starts only if that holds for every member.
func offerTrainApproval(t *deployv1.Train, votesFor []string, now time.Time) approvalOffer {
	const label = "Approve the train"
	for _, m := range present.SeenMembers(t) {
		if m.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING {
			continue
		}
		if !slices.Contains(votesFor, m.GetProject()) || placesOpen(m) > 1 || present.LacksSignatures(m, now) {
			return approvalOffer{label, "It starts once every member has all that its policy asks for."}
		}
	}
	switch at, _ := present.TrainTimes(t); {
	case slices.ContainsFunc(present.Members(t), present.IsHidden):
		return approvalOffer{label, "It starts at once if the members that you may not see have their approvals."}
	case at.AsTime().After(now):
		return approvalOffer{"Approve for the scheduled time", "Yours is the last approval that it needs."}
	}
	return approvalOffer{
		"Approve and start the train", "Yours is the last approval: it starts at once, unless a freeze or another change holds it.",
	}
}
