package main

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// launchAsPlanned is rig.LaunchTrain by way of a plan. It fails the test if planning stores anything, or if a request
// is taken that expects other members, or other approvals.
func launchAsPlanned(t *testing.T, r *rig.Rig, shape string) *deployv1.Train {
	t.Helper()
	const stored = `SELECT concat_ws(' ', (SELECT count(*) FROM revisions), (SELECT count(*) FROM proposals),
		(SELECT count(*) FROM receipts WHERE kind = 'gate.refused'))`
	req := &deployv1.PrepareTrainRequest{Stages: rig.Stages(shape)}
	asked := &deployv1.PlanTrainRequest{Request: &deployv1.PlanTrainRequest_Prepare{Prepare: req}}
	r.AddUser("onlooker", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER})
	api, before := r.API("author").Trains, r.Query(stored)
	_, err := r.API("onlooker").Trains.PlanTrain(t.Context(), asked)
	testkit.Fails(t, err, "lacks the requester role")
	planned, err := api.PlanTrain(t.Context(), asked)
	testkit.Must(t, err)
	testkit.Equal(t, "what is stored after a plan", r.Query(stored), before)

	var shown []*deployv1.StageExpectations
	for i, stage := range planned.GetStages() {
		shown = append(shown, new(deployv1.StageExpectations))
		for _, plan := range stage.GetPlans() {
			expected := &deployv1.Expectation{Digest: plan.GetDigest(), Approvals: new(plan.GetOutlook().GetApprovals())}
			shown[i].Members = append(shown[i].Members, expected)
		}
	}
	atOnce := proto.CloneOf(shown[0])
	atOnce.Members[0].Approvals = new(int32)
	for why, expected := range map[string][]*deployv1.StageExpectations{
		"other members or stages":         shown[:1],
		"now needs 1 approval, and not 0": append([]*deployv1.StageExpectations{atOnce}, shown[1:]...),
	} {
		req.Expected = expected
		_, err = api.PrepareTrain(t.Context(), req)
		testkit.Fails(t, err, why)
	}
	req.Expected = shown
	res, err := api.PrepareTrain(t.Context(), req)
	testkit.Must(t, err)
	_, err = r.ApproveTrain("reviewer", res.GetTrain())
	testkit.Must(t, err)
	return res.GetTrain()
}
