package console

import (
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAPromotionSuggestsNoProjectForTwoMembers(t *testing.T) {
	projects := []*deployv1.Project{{Name: "dev", App: "shop"}, {Name: "test", App: "shop"}, {Name: "prod", App: "shop"}}
	members := []*deployv1.Proposal{{Project: "dev"}, {Project: "test"}}
	testkit.Equal(t, "for one member", onlySibling("dev", members[:1], projects, projects[2:]), "prod")
	testkit.Equal(t, "for one of two", onlySibling("dev", members, projects, projects[2:]), "")
}

func TestAMemberThatItsTrainHasNotReachedIsNotStarted(t *testing.T) {
	member := &deployv1.Proposal{Id: "p-1", Stage: 1, State: deployv1.ProposalState_PROPOSAL_STATE_APPROVED}
	train := &deployv1.Train{Stages: []*deployv1.TrainStage{{Members: []*deployv1.Proposal{member}}}}
	testkit.Equal(t, "at the gate", memberRows(train)[0][0].Standing.Text, "approved")
	train.StartedAt = timestamppb.Now()
	testkit.Equal(t, "once the train has started", memberRows(train)[0][0].Standing.Text, "not started")
	member.State = deployv1.ProposalState_PROPOSAL_STATE_STALE
	testkit.Equal(t, "once it is stale", memberRows(train)[0][0].Standing.Text, "stale")
}
