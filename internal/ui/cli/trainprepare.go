package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// stagesOrAgain takes the arguments of prepare. It keeps "--pin true" from being read as a train with a project "true".
func stagesOrAgain(cmd *cobra.Command, args []string) error {
	if cmd.Flag("again").Value.String() != "" {
		return cobra.MaximumNArgs(1)(cmd, args)
	}
	if last := len(args) - 1; last > 0 && slices.Contains([]string{"true", "false", "yes", "no"}, args[last]) {
		return cobra.MaximumNArgs(last)(cmd, args)
	}
	return cobra.MinimumNArgs(1)(cmd, args)
}

// prepareStages makes one proposal of one project, and a train of more. To promote a train makes a train of any.
func (a *app) prepareStages(ctx context.Context, common *deployv1.ReconcileIntent, ask asking) error {
	if id.IsTrain(ask.again) {
		return a.prepareTrainAgain(ctx, common, ask)
	}
	if len(ask.args) == 0 {
		return a.prepare(ctx, common, ask) // again, in its own project
	}
	fromTrain, err := a.namesTrain(ctx, common.GetFrom())
	if err != nil {
		return err
	}
	req := ask.train(a.org)
	if fromTrain {
		req.From, common.From = common.GetFrom(), ""
	}
	if req.Stages, err = wire.ParseStages(ask.args, common); err != nil {
		return err
	}
	var members []*deployv1.ReconcileIntent
	var names [][]string
	for _, stage := range req.GetStages() {
		members = append(members, stage.GetIntents()...)
		names = append(names, wordsOf(stage.GetIntents(), (*deployv1.ReconcileIntent).GetProject))
	}
	if err := train.CheckShape(names); err != nil {
		return err
	}
	hasVersion := func(m *deployv1.ReconcileIntent) bool { return m.GetVersion() == common.GetVersion() }
	if common.GetVersion() != "" && !slices.ContainsFunc(members, hasVersion) {
		return fault.New(fault.InvalidArgument, "--version would go for no project, since each names another after its @")
	}
	if len(members) == 1 && !fromTrain {
		return a.prepare(ctx, members[0], ask)
	}
	if ask.again != "" {
		return fault.New(fault.InvalidArgument, "--again names one proposal, which cannot become a train")
	}
	if err := checkForEveryMember(common); err != nil {
		return err
	}
	return a.prepareTrain(ctx, req, ask.wait)
}

func (a *app) prepareTrainAgain(ctx context.Context, changes *deployv1.ReconcileIntent, ask asking) error {
	if len(ask.args) > 0 || proto.Size(changes) > 0 {
		return fault.New(fault.InvalidArgument, "--again proposes a train as it was asked for, so it takes no project, "+
			"and no flag that says what to deploy, such as --ref or --version").
			WithHint("To change the train, name its projects and leave --again out.")
	}
	req := ask.train(a.org)
	req.Again = ask.again
	return a.prepareTrain(ctx, req, ask.wait)
}

// checkForEveryMember refuses the flags that can only mean one project.
func checkForEveryMember(common *deployv1.ReconcileIntent) error {
	switch {
	case common.GetFrom() != "":
		return fault.New(fault.InvalidArgument, "--from names a project, and the members of a train cannot all be promoted from one").
			WithHint("Name the train that deployed them there. Find it with: deployctl trains %.80s", common.GetFrom())
	case len(common.GetFreshData()) > 0:
		return refuseFreshData()
	case common.GetPlacement() != nil || common.GetUnsetPlacement():
		return fault.New(fault.InvalidArgument, "a placement is one project's, and in a train it would move every member").
			WithHint("Set it first with deployctl project set, or prepare that project alone.")
	}
	return nil
}

func refuseFreshData() error {
	return fault.New(fault.InvalidArgument, "--fresh-data names one project's services, and in a train it could empty another's").
		WithHint("Name that project alone.")
}

func (ask asking) train(org string) *deployv1.PrepareTrainRequest {
	return &deployv1.PrepareTrainRequest{
		Org: org, Message: ask.message, Ticket: ask.ticket, At: ask.at, Exception: ask.exception, PublicVars: ask.publicVars,
	}
}

func (a *app) prepareTrain(ctx context.Context, req *deployv1.PrepareTrainRequest, wait waiting) error {
	res, err := a.api.Trains.PrepareTrain(ctx, req)
	if err != nil {
		return err
	}
	return a.presentNewTrain(ctx, res.GetTrain().GetId(), wait)
}

func (a *app) rollBackTrain(ctx context.Context, ask asking, to string, freshData []string) error {
	if to != "" {
		return fault.New(fault.InvalidArgument, "--to names one project's proposal, and a train goes back to what ran before it").
			WithHint("To choose, roll each project back alone: deployctl rollback PROJECT --to ID")
	}
	if len(freshData) > 0 {
		return refuseFreshData()
	}
	res, err := a.api.Trains.RollbackTrain(ctx, &deployv1.RollbackTrainRequest{
		Id: ask.args[0], Message: ask.message, Ticket: ask.ticket, At: ask.at, Exception: ask.exception,
	})
	if err != nil {
		return err
	}
	return a.presentNewTrain(ctx, res.GetTrain().GetId(), ask.wait)
}

func (a *app) presentNewTrain(ctx context.Context, which string, wait waiting) error {
	t, err := signing.ReadTrain(ctx, a.api, which)
	if err != nil {
		a.progress.linef("Prepared %[1]s, and could not read it back. Try: deployctl show %[1]s", which)
		return err
	}
	return a.concludeTrain(ctx, t, wait, func() { a.out.train(t, !wait.wanted) })
}
