package operator

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a api) PlanTrain(ctx context.Context, req *deployv1.PlanTrainRequest) (*deployv1.PlanTrainResponse, error) {
	if err := call.CallerOf(ctx).RequireAnyRole(); err != nil {
		return nil, err
	}
	dry, err := a.forPlanning(ctx)
	if err != nil {
		return nil, err
	}
	if back := req.GetRollback(); back != nil {
		return dry.planTrain(ctx, back, func() (wantedTrain, error) { return dry.reverseTrain(ctx, id.Train(back.GetId())) })
	}
	prepare, read, err := dry.readerOf(ctx, req.GetPrepare())
	if err != nil {
		return nil, err
	}
	return dry.planTrain(ctx, prepare, read)
}

// planTrain is proposeTrain for the copy that forPlanning gave.
func (a api) planTrain(ctx context.Context, req proposalRequest, read trainReader) (*deployv1.PlanTrainResponse, error) {
	wanted, err := read()
	if err != nil {
		return nil, err
	}
	drafts, err := a.resolveMembers(ctx, req, wanted.members)
	if err != nil {
		return nil, err
	}
	res := &deployv1.PlanTrainResponse{Drain: describeDrain(call.CallerOf(ctx), wanted.org, wanted.drain)}
	for _, d := range drafts {
		plan, err := a.planOf(ctx, d)
		if err != nil {
			return nil, aboutMember(d.project.Name, err)
		}
		plan.Review = warnOfTrain(d.project, d.prepared, d.request).GetReview()
		if int(d.request.Stage) > len(res.GetStages()) {
			res.Stages = append(res.Stages, new(deployv1.StagePlans))
		}
		stage := res.GetStages()[d.request.Stage-1]
		stage.Plans = append(stage.Plans, plan)
	}
	return res, nil
}

// bindToPlan gives each member what the request expects of it, which draft.open then checks.
func bindToPlan(req proposalRequest, drafts []draft) error {
	bound, canBeBound := req.(interface {
		GetExpected() []*deployv1.StageExpectations
	})
	if !canBeBound || len(bound.GetExpected()) == 0 {
		return nil
	}
	var members []*deployv1.Expectation
	var stages []int32
	for i, stage := range bound.GetExpected() {
		for _, expected := range stage.GetMembers() {
			members, stages = append(members, expected), append(stages, int32(i+1))
		}
	}
	if !slices.EqualFunc(drafts, stages, func(d draft, stage int32) bool { return d.request.Stage == stage }) {
		return fault.New(fault.PlanChanged, "the plan has changed since it was shown: the train now has other members or stages").
			WithHint(planChangedHint)
	}
	for i, expected := range members {
		drafts[i].expected = expected
	}
	return nil
}
