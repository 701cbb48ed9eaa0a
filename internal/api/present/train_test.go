package present

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestATrainsShapeDoesNotWordAStopAsADeploy(t *testing.T) {
	stage := func(project string, kind deployv1.Kind) *deployv1.TrainStage {
		return &deployv1.TrainStage{Members: []*deployv1.Proposal{{Id: "p-1", Project: project, Version: "1.4", Kind: kind}}}
	}
	train := &deployv1.Train{Stages: []*deployv1.TrainStage{
		stage("web", deployv1.Kind_KIND_STOP), stage("db", deployv1.Kind_KIND_APPLY),
	}}
	testkit.Equal(t, "the shape", TrainShape(train), "stop web, then db@1.4")
}
