package operator

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// againReader asks for each member of a stale or expired train anew, in the same stages.
func (a api) againReader(
	ctx context.Context, req *deployv1.PrepareTrainRequest,
) (*deployv1.PrepareTrainRequest, trainReader, error) {
	if len(req.GetStages()) > 0 || req.GetFrom() != "" {
		return nil, nil, fault.New(fault.InvalidArgument, "a train is proposed again as it was, so it takes no stages and no from")
	}
	ended, err := findWholeTrain(ctx, a.store.Read(), id.Train(req.GetAgain()))
	if err != nil {
		return nil, nil, err
	}
	first := ended.Proposals[0].Proposal
	req = proto.CloneOf(req)
	req.Message, req.Ticket = cmp.Or(req.GetMessage(), first.Message), cmp.Or(req.GetTicket(), first.Change.Ticket)
	return req, func() (wantedTrain, error) {
		wanted := wantedTrain{org: ended.Row.Org, promotes: ended.Row.Promotes, rollsBack: ended.Row.RollsBack}
		if err := a.refuseUnlessAMemberIsStaleOrExpired(ctx, ended); err != nil {
			return wanted, err
		}
		if ended.Row.Drain != nil {
			return a.drainAgain(ctx, ended)
		}
		for _, p := range ended.Proposals {
			project, err := a.findProjectToChange(ctx, p.Project.Org, p.Project.Name)
			if err != nil {
				return wanted, err
			}
			wanted.members = append(wanted.members, wantedMember{p.Proposal.Stage, project, a.againPreparer(ctx, p, nil, false)})
		}
		return wanted, nil
	}, nil
}

// refuseUnlessAMemberIsStaleOrExpired also passes a train that this has stopped half way, or keeps from being retried.
func (a api) refuseUnlessAMemberIsStaleOrExpired(ctx context.Context, t store.Train) error {
	notOver := fault.New(fault.InvalidArgument, "train %s %s, and --again takes one with a stale or expired member", t.ID, t.State.Verb()).
		WithHint("See what you can do with: deployctl show %s", t.ID)
	if t.State == train.Running || t.State == train.RollingBack || t.State == train.Rejected {
		return notOver
	}
	for _, p := range t.Proposals {
		if err := a.refuseUnlessStaleOrExpired(ctx, p.Proposal); !fault.Is(err, fault.InvalidArgument) {
			return err
		}
	}
	return notOver
}
