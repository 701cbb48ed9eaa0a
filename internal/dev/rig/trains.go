package rig

import (
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Stages reads a train's shape, such as "db api,worker web".
func Stages(shape string) (stages []*deployv1.StageIntents) {
	for stage := range strings.FieldsSeq(shape) {
		intents := new(deployv1.StageIntents)
		for project := range strings.SplitSeq(stage, ",") {
			intents.Intents = append(intents.Intents, &deployv1.ReconcileIntent{Project: project})
		}
		stages = append(stages, intents)
	}
	return stages
}

// PrepareTrain has the author prepare a train of this shape.
func (r *Rig) PrepareTrain(shape string) *deployv1.Train {
	r.T.Helper()
	res, err := r.API("author").Trains.PrepareTrain(r.T.Context(), &deployv1.PrepareTrainRequest{Stages: Stages(shape)})
	testkit.Must(r.T, err)
	return res.GetTrain()
}

// ApproveTrain votes for a train's digest.
func (r *Rig) ApproveTrain(user string, train *deployv1.Train) (*deployv1.ApproveTrainResponse, error) {
	return r.API(user).Trains.ApproveTrain(r.T.Context(), &deployv1.ApproveTrainRequest{Id: train.GetId(), Digest: train.GetDigest()})
}

// LaunchTrain prepares a train and has the reviewer approve it.
func (r *Rig) LaunchTrain(shape string) *deployv1.Train {
	r.T.Helper()
	res, err := r.ApproveTrain("reviewer", r.PrepareTrain(shape))
	testkit.Must(r.T, err)
	return res.GetTrain()
}

// ShowTrain returns a train as it is now.
func (r *Rig) ShowTrain(train *deployv1.Train) *deployv1.Train {
	r.T.Helper()
	res, err := r.API("admin").Trains.GetTrain(r.T.Context(), &deployv1.GetTrainRequest{Id: train.GetId()})
	testkit.Must(r.T, err)
	return res.GetTrain()
}

// AwaitTrain returns a train once it is in a state, such as "rolling_back". It fails if the train ends in another.
func (r *Rig) AwaitTrain(train *deployv1.Train, state string) *deployv1.Train {
	r.T.Helper()
	testkit.Eventually(r.T, "train "+train.GetId()+" is "+state, func() bool {
		train = r.ShowTrain(train)
		return wire.Word(train.GetState()) == state || train.GetEndedAt() != nil
	})
	testkit.Equal(r.T, "the state of the train ("+train.GetDetail()+")", wire.Word(train.GetState()), state)
	return train
}

// Member returns a train's proposal in a project.
func Member(train *deployv1.Train, project string) Proposal {
	for _, stage := range train.GetStages() {
		for _, p := range stage.GetMembers() {
			if p.GetProject() == project {
				return Proposal{ID: p.GetId(), Digest: p.GetDigest()}
			}
		}
	}
	return Proposal{}
}
