package cli

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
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
