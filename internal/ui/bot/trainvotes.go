package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// ballot is what a train's Approve button carries.
type ballot struct {
	train, digest string
	// shown are the members that the button's card showed.
	shown []string
}

func ballotOf(t *deployv1.Train) ballot {
	v := ballot{train: t.GetId(), digest: t.GetDigest()}
	for _, m := range present.SeenMembers(t) {
		v.shown = append(v.shown, m.GetId())
	}
	return v
}

func (v ballot) String() string { return v.train + " " + v.digest + " " + strings.Join(v.shown, " ") }

func parseBallot(value string) (v ballot) {
	var rest string
	v.train, rest, _ = strings.Cut(value, " ")
	v.digest, rest, _ = strings.Cut(rest, " ")
	v.shown = strings.Fields(rest)
	return v
}

// approveTrain casts no vote on a member that the card left out. Since a vote counts on every member that its voter
// may approve, such a voter first gets a card of their own, with all that their roles let them see.
func (b *bot) approveTrain(ctx context.Context, r request, v ballot) ([]slack.Block, error) {
	me, err := b.api.access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	if err != nil {
		return nil, err
	}
	t, err := b.api.getTrain(ctx, v.train)
	if err != nil {
		return nil, err
	}
	isUnseen := func(m *deployv1.Proposal) bool { return !slices.Contains(v.shown, m.GetId()) && isApprover(me, m) }
	if slices.ContainsFunc(present.SeenMembers(t), isUnseen) {
		return b.showTrain(ctx, t, "Nothing is approved yet. Your vote would also count for projects that the message left out, so read this one, and approve it here.")
	}
	res, err := b.api.trains.ApproveTrain(ctx, &deployv1.ApproveTrainRequest{Id: v.train, Digest: v.digest, IdempotencyKey: r.key})
	if err != nil {
		return nil, err
	}
	var voted []string
	mustSign := false
	for _, m := range present.SeenMembers(res.GetTrain()) {
		if _, isLeftOut := res.GetNotVoted()[m.GetId()]; !isLeftOut {
			voted = append(voted, m.GetProject())
		}
		mustSign = mustSign || slices.Contains(present.Unsigned(m, time.Now()), me.GetUser())
	}
	lines := []string{fmt.Sprintf("✅ You approved %s as %s, for %s. Approvals: %s.", v.train, me.GetUser(), text.List(voted), trainApprovals(res.GetTrain()))}
	if mustSign {
		lines = append(lines, "It also needs your signature, which a chat cannot make: deployctl approve "+v.train+" --key FILE")
	}
	return []slack.Block{section(lines...)}, nil
}

func isApprover(me *deployv1.WhoAmIResponse, m *deployv1.Proposal) bool {
	return slices.ContainsFunc(me.GetGrants(), func(g *deployv1.Grant) bool {
		return g.GetRole() == deployv1.Role_ROLE_APPROVER && g.GetOrg() == m.GetOrg() && (g.GetProject() == "" || g.GetProject() == m.GetProject())
	})
}
