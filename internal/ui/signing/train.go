package signing

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// TrainDraft is the approvals of a train's members that are ready to be signed.
type TrainDraft struct {
	// Train has a digest that was computed here.
	Train *deployv1.Train
	// Drafts are in the train's order.
	Drafts []Draft
	// LeftOut says, by ID, why the caller does not sign a member that they may see.
	LeftOut map[string]string
}

// DraftTrain is Draft for each member that the caller may sign.
func (s Signer) DraftTrain(ctx context.Context, which, reviewed string) (TrainDraft, error) {
	t, err := ReadTrain(ctx, s.API, which)
	if err != nil {
		return TrainDraft{}, err
	}
	if err := checkAnswer(t, which, reviewed, "train"); err != nil {
		return TrainDraft{}, err
	}
	if EndedAtGate(t) {
		return TrainDraft{}, &EndedError{Train: t}
	}
	me, err := WhoVotes(ctx, s.API)
	if err != nil {
		return TrainDraft{}, err
	}
	d := TrainDraft{Train: t, LeftOut: map[string]string{}}
	for _, m := range present.SeenMembers(t) {
		if why := me.whyNotSign(m, s.Occasion); why != "" {
			d.LeftOut[m.GetId()] = why
			continue
		}
		one, err := s.draftOf(ctx, m, me)
		if err != nil {
			return TrainDraft{}, err
		}
		d.Drafts = append(d.Drafts, one)
	}
	if len(d.Drafts) == 0 {
		return TrainDraft{}, d.nothingToSign(me, s.Occasion)
	}
	return d, nil
}

// Draw returns what the signer reads of each draft, by the member's ID.
func (d TrainDraft) Draw(ctx context.Context) (changes map[string]Change, err error) {
	changes = map[string]Change{}
	for _, one := range d.Drafts {
		if changes[one.Proposal.GetId()], err = one.Draw(ctx); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// EndedAtGate reports whether a train ended before it began.
func EndedAtGate(t *deployv1.Train) bool { return !present.TrainIsOpen(t) && t.GetStartedAt() == nil }

func (d TrainDraft) nothingToSign(me Voter, when Occasion) error {
	which, seen := d.Train.GetId(), present.SeenMembers(d.Train)
	var reasons []string
	for _, m := range seen {
		reasons = append(reasons, m.GetProject()+" ("+d.LeftOut[m.GetId()]+")")
	}
	words := fmt.Sprintf("you can sign no member of %s: %s", which, text.List(reasons))
	switch {
	case me.Name == d.Train.GetRequester():
		return refuseOwn(me.Name, which)
	case !slices.ContainsFunc(seen, me.IsApproverOf):
		return fault.New(fault.PermissionDenied, "%s", words).WithHint("Ask an admin.")
	case when != WithoutVote:
		return fault.New(fault.NotApproved, "%s", words).WithHint("To see who can approve it, run: deployctl show %s", which)
	}
	return fault.New(fault.NotApproved, "%s", words).WithHint("Do both at once with: deployctl approve %s --key FILE", which)
}

// ReadTrain returns a train with the whole of each member that the caller may see. Its digest has been computed here,
// from their revisions' bytes. Of a hidden member there is only the digest to go by.
func ReadTrain(ctx context.Context, api *client.Client, which string) (*deployv1.Train, error) {
	answer, err := api.Trains.GetTrain(ctx, &deployv1.GetTrainRequest{Id: which})
	if err != nil {
		return nil, err
	}
	t := answer.GetTrain()
	for _, stage := range t.GetStages() {
		for i, m := range stage.GetMembers() {
			if present.IsHidden(m) {
				continue
			}
			res, err := api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: m.GetId()})
			if err != nil {
				return nil, err
			}
			if err := checkAnswer(res.GetProposal(), m.GetId(), "", "proposal"); err != nil {
				return nil, err
			}
			stage.Members[i] = res.GetProposal()
		}
	}
	return t, checkTrainDigest(t)
}

func checkTrainDigest(t *deployv1.Train) error {
	stages, seen := make([][]digest.Digest, len(t.GetStages())), map[string]bool{}
	for i, stage := range t.GetStages() {
		for _, m := range stage.GetMembers() {
			// A digest that is not well formed could stand for several members, or stages.
			named, err := digest.Parse(m.GetDigest())
			fits := present.IsHidden(m) || (digest.Of(m.GetRevision()) == named && int(m.GetStage()) == i+1)
			if err != nil || !fits {
				return forged("the server gave a member of %s, in stage %d, that does not match its digest", t.GetId(), i+1)
			}
			// Changes and signatures go by ID, so one member could be shown and its namesake signed.
			if !present.IsHidden(m) && seen[m.GetId()] {
				return forged("the server gave two members of %s the same ID", t.GetId())
			}
			seen[m.GetId()] = true
			stages[i] = append(stages[i], named)
		}
	}
	if string(train.Digest(stages)) != t.GetDigest() {
		return forged("the members that the server gave for %s do not match its digest", t.GetId())
	}
	return nil
}
