package signing

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainOf has one stage for each project.
func trainOf(projects ...string) *deployv1.Train {
	t := &deployv1.Train{Id: "tr-1"}
	var digests [][]digest.Digest
	for i, project := range projects {
		sum := digest.Of([]byte(project))
		member := &deployv1.Proposal{Id: "p-" + project, Project: project, Stage: int32(i + 1), Revision: []byte(project), Digest: string(sum)}
		t.Stages, digests = append(t.Stages, &deployv1.TrainStage{Members: []*deployv1.Proposal{member}}), append(digests, []digest.Digest{sum})
	}
	t.Digest = string(train.Digest(digests))
	return t
}

func TestATrainsDigestIsNotTakenOnTheServersWord(t *testing.T) {
	hide := func(tr *deployv1.Train) {
		tr.Stages[1].Members[0] = &deployv1.Proposal{Digest: tr.Stages[1].Members[0].GetDigest()}
	}
	for name, c := range map[string]struct {
		alter    func(*deployv1.Train)
		isForged bool
	}{
		"as it was prepared":      {func(*deployv1.Train) {}, false},
		"a hidden member":         {hide, false},
		"another revision":        {func(tr *deployv1.Train) { tr.Stages[0].Members[0].Revision = []byte("other") }, true},
		"another member":          {func(tr *deployv1.Train) { tr.Stages[0] = trainOf("other").GetStages()[0] }, true},
		"another order":           {func(tr *deployv1.Train) { tr.Stages[0], tr.Stages[1] = tr.Stages[1], tr.Stages[0] }, true},
		"another stage shown":     {func(tr *deployv1.Train) { tr.Stages[0].Members[0].Stage = 3 }, true},
		"two members with one ID": {func(tr *deployv1.Train) { tr.Stages[1].Members[0].Id = "p-db" }, true},
		"a stage left out":        {func(tr *deployv1.Train) { tr.Stages = tr.Stages[:2] }, true},
		"two stages as one hidden member": {func(tr *deployv1.Train) {
			hide(tr)
			tr.Stages[1].Members[0].Digest += "\n" + tr.Stages[2].Members[0].GetDigest()
			tr.Stages = tr.Stages[:2]
		}, true},
	} {
		shown := trainOf("db", "api", "web")
		c.alter(shown)
		testkit.Equal(t, "forged, with "+name, fault.Is(checkTrainDigest(shown), fault.ForgedContent), c.isForged)
	}
}

func TestOnlyMembersThatTheGateWouldTakeASignatureForAreSigned(t *testing.T) {
	const (
		pending    = deployv1.ProposalState_PROPOSAL_STATE_PENDING
		approved   = deployv1.ProposalState_PROPOSAL_STATE_APPROVED
		dispatched = deployv1.ProposalState_PROPOSAL_STATE_DISPATCHED
	)
	me, ann := Voter{"ann", policy.Grants{{Role: policy.Approver, Scope: policy.Scope{}}}}, []string{"ann"}
	for name, c := range map[string]struct {
		member                *deployv1.Proposal
		withVote, withoutVote bool
	}{
		"eligible":              {&deployv1.Proposal{State: pending, EligibleApprovers: ann}, true, false},
		"not eligible":          {&deployv1.Proposal{State: pending}, false, false},
		"approved by her":       {&deployv1.Proposal{State: pending, Approvers: ann}, true, true},
		"approved by others":    {&deployv1.Proposal{State: approved}, true, false},
		"dispatched by others":  {&deployv1.Proposal{State: dispatched}, false, true},
		"without the role":      {&deployv1.Proposal{State: approved, Org: "other"}, false, false},
		"her own":               {&deployv1.Proposal{State: approved, Requester: "ann"}, false, false},
		"her own break-glass":   {&deployv1.Proposal{State: pending, Requester: "ann", Exception: deployv1.Exception_EXCEPTION_BREAK_GLASS}, false, true},
		"stale, after her vote": {&deployv1.Proposal{State: deployv1.ProposalState_PROPOSAL_STATE_STALE, Approvers: ann}, false, false},
	} {
		testkit.Equal(t, name+", with a vote", me.whyNotSign(c.member, WithVote) == "", c.withVote)
		testkit.Equal(t, name+", without", me.whyNotSign(c.member, WithoutVote) == "", c.withoutVote)
	}
}
