package signing

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Voter is the caller, as far as the client can tell what the gate will let them do.
type Voter struct {
	Name   string
	grants policy.Grants
}

// WhoVotes asks the server who the caller is.
func WhoVotes(ctx context.Context, api *client.Client) (Voter, error) {
	me, err := api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	v := Voter{Name: me.GetUser()}
	for _, g := range me.GetGrants() {
		scope := policy.Scope{Org: g.GetOrg(), Project: g.GetProject()}
		v.grants = append(v.grants, policy.Grant{Role: policy.Role(wire.Word(g.GetRole())), Scope: scope})
	}
	return v, err
}

// IsApproverOf reports whether the caller has the approver role on the project of a proposal.
func (v Voter) IsApproverOf(m *deployv1.Proposal) bool {
	return v.grants.Allow(policy.Approver, policy.Scope{Org: m.GetOrg(), Project: m.GetProject()})
}

func (v Voter) hasApproved(m *deployv1.Proposal) bool {
	return slices.Contains(m.GetApprovers(), v.Name)
}

// whyNotSign is empty if the gate would take the caller's signature of a member, alone or with a vote.
// A signature counts on nodes whatever the server then says, so no other is made.
func (v Voter) whyNotSign(m *deployv1.Proposal, when Occasion) string {
	switch {
	case hasEnded(m):
		return "it has ended as " + present.Stage(m)
	case v.Name == m.GetRequester() && (m.GetException() == 0 || when == WithVote):
		return "you requested it"
	case v.Name == m.GetRequester():
		return ""
	case !v.IsApproverOf(m):
		return "you lack the approver role there"
	case v.hasApproved(m):
		return ""
	case !present.IsOpen(m) && when == WithVote:
		return "it was dispatched without your vote"
	case present.IsOpen(m) && when == WithoutVote:
		return "you have not approved it"
	case m.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING && !slices.Contains(m.GetEligibleApprovers(), v.Name):
		return "you are not among those who can still approve it"
	}
	return ""
}
