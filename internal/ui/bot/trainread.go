package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// staleMember stands in for a train's words about a stale member, which may quote values that no revision has.
const staleMember = "what a member resolves to has changed since it was prepared"

func (a *api) getTrain(ctx context.Context, id string) (*deployv1.Train, error) {
	res, err := a.trains.GetTrain(ctx, &deployv1.GetTrainRequest{Id: id})
	return res.GetTrain(), err
}

// trainIn returns a train as a channel may see it, which is with only the projects that are routed there.
func (b *bot) trainIn(ctx context.Context, id, channel string) (*deployv1.Train, error) {
	t, err := b.api.getTrain(ctx, id)
	if err != nil {
		return nil, err
	}
	isElsewhere := func(project string) bool { return !slices.Contains(b.routes.channelsOf(t.GetOrg(), project), channel) }
	keepMembers(t, func(m *deployv1.Proposal) bool {
		return slices.Contains(b.routes.channelsOf(m.GetOrg(), m.GetProject(), m.GetFormerNames()...), channel)
	})
	if drain := t.GetDrain(); drain != nil {
		drain.Apps = slices.DeleteFunc(drain.GetApps(), func(app *deployv1.DrainedApp) bool { return isElsewhere(app.GetProject()) })
		drain.Remaining = slices.DeleteFunc(drain.GetRemaining(), isElsewhere)
	}
	if len(present.SeenMembers(t)) == 0 {
		return nil, fault.New(fault.PermissionDenied, "the bot may see no member of %s that goes to this channel", id)
	}
	return t, b.fitForChat(ctx, t)
}

// keepMembers hides the other members as the server hides one from a caller with no role on it.
func keepMembers(t *deployv1.Train, keep func(*deployv1.Proposal) bool) {
	for _, stage := range t.GetStages() {
		for i, m := range stage.GetMembers() {
			if !present.IsHidden(m) && !keep(m) {
				stage.Members[i] = &deployv1.Proposal{Digest: m.GetDigest()}
				t.Detail, t.HeldDetail = "", ""
			}
		}
	}
}

// fitForChat adds the members' reviews, and hides the values of their vars. It reads no member of which the card
// has only names and a state, so that a running train of fifty is one call.
func (b *bot) fitForChat(ctx context.Context, t *deployv1.Train) error {
	members := present.SeenMembers(t)
	quoted := slices.DeleteFunc(slices.Clone(members), func(m *deployv1.Proposal) bool {
		isDropped := !present.IsOpen(m) && m.GetRollout() == nil
		return t.GetStartedAt() != nil && t.GetHeldReason() == "" && present.MemberNote(m) == "" && !isDropped
	})
	mask := new(varmask.Mask)
	if err := b.addMembers(ctx, mask, quoted); err != nil {
		return err
	}
	spareNames(mask, members...)
	t.Detail, t.HeldDetail = hideInTrain(t, mask, t.GetDetail()), mask.Hide(t.GetHeldDetail())
	if fault.Reason(t.GetHeldReason()) == fault.StaleRevision {
		t.HeldDetail = staleMember
	}
	for _, m := range members {
		hideVars(m, mask)
	}
	return nil
}

// hideInTrain returns a train's own words without vars. They may quote the detail of a stale member, which has values
// that the mask does not.
func hideInTrain(t *deployv1.Train, mask *varmask.Mask, words string) string {
	for _, m := range present.SeenMembers(t) {
		before, after, isNamed := strings.Cut(words, m.GetId())
		if !isStale(m) || !isNamed {
			continue
		}
		if m.GetDetail() == "" || !strings.Contains(after, m.GetDetail()) {
			return staleMember // nothing tells where the quote ends
		}
		words = before + m.GetId() + strings.ReplaceAll(after, m.GetDetail(), varmask.Stale)
	}
	return mask.Hide(words)
}

func isStale(p *deployv1.Proposal) bool {
	return p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_STALE
}

// addMembers gives each member its review, and adds its vars to the mask.
func (b *bot) addMembers(ctx context.Context, mask *varmask.Mask, members []*deployv1.Proposal) error {
	for _, m := range members {
		res, err := b.api.proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: m.GetId()})
		if err != nil {
			return err
		}
		m.Review = res.GetProposal().GetReview()
		if err := b.addVars(ctx, mask, m); err != nil {
			return err
		}
	}
	return nil
}

// trainSummary words one of a train's own receipts, which may quote any member.
func (b *bot) trainSummary(ctx context.Context, r *deployv1.Receipt) (string, error) {
	kind := ledger.Kind(r.GetKind())
	if slices.Contains([]ledger.Kind{ledger.TrainPrepared, ledger.TrainVoted, ledger.TrainStarted, ledger.TrainStage, ledger.TrainSucceeded}, kind) {
		return r.GetSummary(), nil // names, and what a person wrote for others to read
	}
	t, err := b.api.getTrain(ctx, r.GetTrainId())
	if err != nil {
		return "", err
	}
	members, mask := present.SeenMembers(t), new(varmask.Mask)
	if fault.Reason(r.GetReason()) == fault.StaleRevision {
		return staleMember, nil
	}
	if err := b.addMembers(ctx, mask, members); err != nil {
		return "", err
	}
	spareNames(mask, members...)
	return hideInTrain(t, mask, r.GetSummary()), nil
}
