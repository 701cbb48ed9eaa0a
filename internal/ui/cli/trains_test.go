package cli

import (
	"fmt"
	"testing"
	"time"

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
		"as it was prepared":  {func(*deployv1.Train) {}, false},
		"a hidden member":     {hide, false},
		"another revision":    {func(tr *deployv1.Train) { tr.Stages[0].Members[0].Revision = []byte("other") }, true},
		"another member":      {func(tr *deployv1.Train) { tr.Stages[0] = trainOf("other").GetStages()[0] }, true},
		"another order":       {func(tr *deployv1.Train) { tr.Stages[0], tr.Stages[1] = tr.Stages[1], tr.Stages[0] }, true},
		"another stage shown": {func(tr *deployv1.Train) { tr.Stages[0].Members[0].Stage = 3 }, true},
		"a stage left out":    {func(tr *deployv1.Train) { tr.Stages = tr.Stages[:2] }, true},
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
	me, ann := voter{"ann", policy.Grants{{Role: policy.Approver, Scope: policy.Scope{}}}}, []string{"ann"}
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
		testkit.Equal(t, name+", with a vote", me.whyNotSign(c.member, withVote) == "", c.withVote)
		testkit.Equal(t, name+", without", me.whyNotSign(c.member, withoutVote) == "", c.withoutVote)
	}
}

func TestALongTrainIsDrawnFromItsPresentStage(t *testing.T) {
	long := trainOf("a", "b", "c", "d", "e")
	for stage, want := range map[int32]string{0: "a b", 3: "c d", 5: "d e"} {
		long.Stage = stage
		rows, rest := memberRows(long, 2)
		testkit.Equal(t, fmt.Sprint("the rows at stage ", stage), rows[0][1].text+" "+rows[1][1].text, want)
		testkit.Equal(t, "the rest", rest, "and 3 other members")
	}
}

func TestATrainsNextStepsFitItsMembers(t *testing.T) {
	const (
		pending  = deployv1.TrainState_TRAIN_STATE_PENDING
		approved = deployv1.ProposalState_PROPOSAL_STATE_APPROVED
		stale    = deployv1.ProposalState_PROPOSAL_STATE_STALE
		again    = "To propose it anew: deployctl prepare --again tr-1"
	)
	for _, c := range []struct {
		train    deployv1.TrainState
		member   deployv1.ProposalState
		hasOther bool
		want     string
	}{
		{pending, approved, false, "Follow it with: deployctl wait tr-1"},
		{pending, approved, true, "A member that you may not see lacks approvals. Follow it with: deployctl wait tr-1"},
		{deployv1.TrainState_TRAIN_STATE_FAILED, stale, false, again},
		{deployv1.TrainState_TRAIN_STATE_FAILED, stale, true, ""},
		{deployv1.TrainState_TRAIN_STATE_PAUSED, stale, false, "To stop it, and undo nothing: deployctl cancel tr-1. " + again},
		{deployv1.TrainState_TRAIN_STATE_CANCELED, deployv1.ProposalState_PROPOSAL_STATE_EXPIRED, false, again},
		{deployv1.TrainState_TRAIN_STATE_CANCELED, deployv1.ProposalState_PROPOSAL_STATE_WITHDRAWN, false, ""},
	} {
		shown := trainOf("db")
		shown.State, shown.Stages[0].Members[0].State = c.train, c.member
		if c.hasOther {
			shown.Stages[0].Members = append(shown.Stages[0].Members, new(deployv1.Proposal))
		}
		testkit.Equal(t, fmt.Sprint(c.train, c.member, c.hasOther), hintOf(trainSteps(shown, time.Now())), c.want)
	}
}

func TestATrainsEndIsASentenceWithoutItsDetail(t *testing.T) {
	for state, want := range map[deployv1.TrainState]string{
		deployv1.TrainState_TRAIN_STATE_FAILED:   "train tr-1 has failed at stage 2 of 2",
		deployv1.TrainState_TRAIN_STATE_CANCELED: "train tr-1 was canceled at stage 2 of 2",
	} {
		shown := trainOf("db", "api")
		shown.State, shown.Stage = state, 2
		testkit.Equal(t, state.String(), fault.From(trainVerdict(shown, time.Now())).Message, want)
	}
}
