package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainAct does a command to a train. It returns the train as it then is, and words for what it did.
type trainAct func(ctx context.Context, which, message string) (t *deployv1.Train, done string, err error)

func (a *app) steerTrain(ctx context.Context, which, message string, act trainAct, wait waiting, withNextStep bool) error {
	t, done, err := act(ctx, which, message)
	if err != nil {
		return err
	}
	return a.concludeTrain(ctx, t, wait, func() {
		if a.out.linef("%s", done); withNextStep && !wait.wanted {
			a.out.trainNextStep(t)
		}
	})
}

// rejectTrain also closes a train that has failed or is paused.
func (a *app) rejectTrain(ctx context.Context, which, message string) (*deployv1.Train, string, error) {
	res, err := a.api.Trains.RejectTrain(ctx, &deployv1.RejectTrainRequest{Id: which, Message: message})
	if res.GetTrain().GetStartedAt() != nil {
		return res.GetTrain(), fmt.Sprintf(closedWords, which), err
	}
	return res.GetTrain(), "Rejected " + which + ", with all its members.", err
}

func (a *app) withdrawTrain(ctx context.Context, which, message string) (*deployv1.Train, string, error) {
	res, err := a.api.Trains.WithdrawTrain(ctx, &deployv1.WithdrawTrainRequest{Id: which, Message: message})
	return res.GetTrain(), "Withdrew " + which + ", with all its members.", err
}

func (a *app) retryTrain(ctx context.Context, which, message string) (*deployv1.Train, string, error) {
	res, err := a.api.Trains.RetryTrain(ctx, &deployv1.RetryTrainRequest{Id: which, Message: message})
	return res.GetTrain(), fmt.Sprintf("Trying %s again, from stage %d.", which, res.GetTrain().GetStage()), err
}

func (a *app) cancelTrain(ctx context.Context, which string, force, rollback bool) error {
	res, err := a.api.Trains.CancelTrain(ctx, &deployv1.CancelTrainRequest{Id: which, Force: force, Rollback: rollback})
	if err != nil {
		return err
	}
	t := res.GetTrain()
	return a.result(t, func() {
		switch {
		case t.GetState() == deployv1.TrainState_TRAIN_STATE_FAILED:
			a.out.linef(closedWords, which)
		case present.TrainEnded(t):
			a.out.linef("Canceled %s. No further stage runs, and nothing is undone.", which)
		default:
			a.out.linef("Canceled %[1]s. No further stage runs. See its rollouts end with: deployctl wait %[1]s", which)
		}
	})
}

// memberAct is a command that the server takes only for one proposal, and that goes to some members of a train.
type memberAct struct {
	fits func(*deployv1.Proposal) bool
	// lack says that no member fits. done has the train's ID, and then the members.
	lack, done string
}

var (
	pauseMembers = memberAct{
		func(m *deployv1.Proposal) bool { return m.GetRollout() != nil && !present.Ended(m) },
		"is rolling out",
		"Paused %[2]s in %[1]s. The wave in hand goes on to its end, and no later wave or stage starts. " +
			"Go on with: deployctl resume %[1]s",
	}
	resumeMembers = memberAct{isPaused, "has a paused rollout", "Resumed %[2]s in %[1]s."}
	reviewMembers = memberAct{
		func(m *deployv1.Proposal) bool { return awaitsReview(m) && m.GetRollout() != nil },
		"has an exception to review",
		"Reviewed %[2]s in %[1]s.",
	}
)

// eachMember does to the members that fit what the command does to a proposal.
func (a *app) eachMember(some memberAct, act proposalAct) trainAct {
	return func(ctx context.Context, which, message string) (*deployv1.Train, string, error) {
		if err := a.refuseOneKeyForMany(); err != nil {
			return nil, "", err
		}
		t, err := a.getTrain(ctx, which)
		if err != nil {
			return nil, "", err
		}
		members := slices.DeleteFunc(present.SeenMembers(t), func(m *deployv1.Proposal) bool { return !some.fits(m) })
		if len(members) == 0 {
			return nil, "", fault.New(fault.NotRunning, "no member of %s that you may see %s; the train %s",
				which, some.lack, present.TrainIs(t)).WithHint("%s", hintOf(trainSteps(t, a.proc.Now())))
		}
		t, err = a.onMembers(ctx, which, members, func(member string) (withProposal, error) { return act(ctx, member, message) })
		return t, fmt.Sprintf(some.done, which, text.List(wordsOf(members, present.MemberName))), err
	}
}

// onMembers makes one call for each member, and returns the train as it then is. One refusal keeps no other call
// from being made, so the error says which went through.
func (a *app) onMembers(
	ctx context.Context, which string, members []*deployv1.Proposal, call func(member string) (withProposal, error),
) (*deployv1.Train, error) {
	var done, refused []string
	var first *fault.Error
	for _, m := range members {
		_, err := call(m.GetId())
		if err == nil {
			done = append(done, m.GetProject())
			continue
		}
		first = cmp.Or(first, fault.From(err))
		refused = append(refused, m.GetProject()+": "+fault.From(err).Message)
	}
	if first == nil {
		return a.getTrain(ctx, which)
	}
	if done != nil {
		refused = append(refused, "it was done for "+text.List(done))
	}
	return nil, fault.New(first.Cause, "%s", strings.Join(refused, "; ")).WithHint("%s", first.Hint)
}

func (a *app) refuseOneKeyForMany() error {
	if a.idempotencyKey == "" {
		return nil
	}
	return fault.New(fault.InvalidArgument, "this takes a call for each member of the train, and an idempotency key is for one").
		WithHint("Leave --idempotency-key out, or name one member.")
}
