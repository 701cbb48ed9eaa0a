package operator

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) GetTrain(ctx context.Context, req *deployv1.GetTrainRequest) (*deployv1.GetTrainResponse, error) {
	shown, err := a.showTrain(ctx, id.Train(req.GetId()))
	return &deployv1.GetTrainResponse{Train: shown}, err
}

func (a api) ListTrains(ctx context.Context, req *deployv1.ListTrainsRequest) (*deployv1.ListTrainsResponse, error) {
	q := a.store.Read()
	page, f, err := call.ReadProjectPage(ctx, q, req)
	if err != nil {
		return nil, err
	}
	rows, err := q.ListTrains(ctx, db.ListTrainsParams{
		Org: f.Org, Project: f.Project, WholeOrg: f.WholeOrg, Visible: f.Visible, Before: f.Before, PageSize: f.PageSize,
	})
	if err != nil {
		return nil, err
	}
	res := new(deployv1.ListTrainsResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(row db.Train) string { return call.NumberKey(row.Position) })
	trains, err := store.LoadTrains(ctx, q, rows...)
	if err != nil {
		return nil, err
	}
	if err := followRenames(ctx, q, trains...); err != nil {
		return nil, err
	}
	var members []*deployv1.Proposal
	for _, t := range trains {
		res.Trains = append(res.Trains, describeTrain(call.CallerOf(ctx), t, func(p store.Proposal) *deployv1.Proposal {
			members = append(members, describe.Proposal(p))
			return members[len(members)-1]
		}))
	}
	return res, reply.AddRollouts(ctx, q, reply.Bare, members...)
}

func maySee(c call.Caller, p store.Proposal) bool {
	return c.Grants.Allow(policy.Viewer, call.ScopeOf(p.Project))
}

// findTrain returns a train of which the caller may see a member.
func findTrain(ctx context.Context, q db.Reader, which id.Train) (store.Train, error) {
	c := call.CallerOf(ctx)
	t, err := store.LoadTrain(ctx, q, which)
	if err == nil {
		err = c.RequireSigned(string(which))
	}
	switch {
	case store.IsMissing(err):
		return t, fault.New(fault.NotFound, "there is no train %.40q", which).WithHint("List them with: deployctl trains")
	case err != nil:
		return t, err
	case !slices.ContainsFunc(t.Proposals, func(p store.Proposal) bool { return maySee(c, p) }):
		return t, fault.New(fault.PermissionDenied, "%s lacks the viewer role on every project of train %s", c.User, which).
			WithHint("Ask an admin.")
	}
	return t, nil
}

// showTrain returns a train as it was at one instant.
func (s *Service) showTrain(ctx context.Context, which id.Train) (shown *deployv1.Train, err error) {
	c := call.CallerOf(ctx)
	err = s.store.Snapshot(ctx, func(q db.Reader) error {
		t, err := findTrain(ctx, q, which)
		if err != nil {
			return err
		}
		if err := followRenames(ctx, q, t); err != nil {
			return err
		}
		members := map[id.Proposal]*deployv1.Proposal{}
		for _, p := range t.Proposals {
			if !maySee(c, p) {
				continue
			}
			if members[p.Proposal.ID], err = readProposal(ctx, q, p, brief); err != nil {
				return err
			}
		}
		shown = describeTrain(c, t, func(p store.Proposal) *deployv1.Proposal { return members[p.Proposal.ID] })
		return nil
	})
	if err == nil && shown.GetState() == deployv1.TrainState_TRAIN_STATE_APPROVED {
		// Without quorum there is no leader to write down why the train waits.
		if _, blocked := s.fleet.Leader(ctx); blocked != nil {
			shown.HeldReason, shown.HeldDetail = string(fault.From(blocked).Cause), blocked.Error()
		}
	}
	return shown, err
}

// describeTrain leaves out all that could name a project which the caller may not see.
func describeTrain(c call.Caller, t store.Train, member func(store.Proposal) *deployv1.Proposal) *deployv1.Train {
	row, first := t.Row, t.Proposals[0].Proposal
	shown := &deployv1.Train{
		Id: string(row.ID), Org: row.Org, Digest: string(row.Digest),
		State: wire.EnumOf[deployv1.TrainState](row.State), Stage: row.Stage, Detail: row.Detail,
		HeldReason: row.HeldReason, HeldDetail: row.HeldDetail,
		Requester: string(first.Requester), Message: first.Message, Ticket: first.Change.Ticket,
		CreatedAt: timestamppb.New(row.CreatedAt), StartedAt: wire.Time(row.StartedAt), EndedAt: wire.Time(row.EndedAt),
		Promotes: string(store.TrainID(row.Promotes)), RollsBack: string(store.TrainID(row.RollsBack)),
		Drain: describeDrain(c, row.Org, row.Drain),
	}
	for _, p := range t.Proposals {
		if int(p.Proposal.Stage) > len(shown.GetStages()) {
			shown.Stages = append(shown.Stages, new(deployv1.TrainStage))
		}
		stage := shown.GetStages()[p.Proposal.Stage-1]
		if maySee(c, p) {
			stage.Members = append(stage.Members, member(p))
			continue
		}
		stage.Members = append(stage.Members, &deployv1.Proposal{Digest: string(p.Proposal.Digest)})
		shown.Detail, shown.HeldDetail = "", ""
	}
	return shown
}

// decideTrain is decide for a train. After the act, the train is moved to where its members now put it.
func (a api) decideTrain(
	ctx context.Context, req decisionRequest, attempt string, act func(*store.Tx, call.Caller, store.Train) error,
) (*deployv1.Train, error) {
	t, err := findTrain(ctx, a.store.Read(), id.Train(req.GetId()))
	if err == nil {
		err = call.Once(ctx, a.store, req, new(emptypb.Empty), func(tx *store.Tx) error {
			before, err := advanceTrain(ctx, tx, t.ID)
			if err != nil {
				return err
			}
			if err := act(tx, call.CallerOf(ctx), before); err != nil {
				return err
			}
			_, err = advanceTrain(ctx, tx, t.ID)
			return err
		})
	}
	if err != nil {
		return nil, a.recordRefusal(ctx, t.Subject(), attempt, err)
	}
	return a.showTrain(ctx, t.ID)
}

// aboutMember says in an error which member it is about.
func aboutMember(project string, err error) error {
	if err == nil || fault.Is(err, fault.Internal) {
		return err
	}
	named := *fault.From(err)
	named.Message = project + ": " + named.Message
	return &named
}

// requireOfAny refuses a caller whom the check refuses for every member that they may see.
func requireOfAny(c call.Caller, t store.Train, check func(store.Proposal) error) (refusal error) {
	for _, p := range t.Proposals {
		if !maySee(c, p) {
			continue
		}
		err := check(p)
		if err == nil {
			return nil
		}
		if refusal == nil {
			refusal = err
		}
	}
	return refusal
}

// refuseIfEnded says that a train can no longer be decided on, or steered.
func refuseIfEnded(t store.Train) error {
	if !t.State.IsFinal() || t.State == train.Failed {
		return nil
	}
	reason := fault.NotRunning
	if t.Row.StartedAt == nil {
		reason = t.State.Reason()
	}
	return fault.New(reason, "train %s has already ended: it %s", t.ID, t.State.Verb()).
		WithHint("See how with: deployctl show %s", t.ID)
}

func recordTrain(tx *store.Tx, by ledger.Actor, t store.Train, kind ledger.Kind, summary string) {
	tx.Record(ledger.Receipt{Kind: kind, Actor: by, Subject: t.Subject(), Summary: summary})
}

// aboutSeenMember is aboutMember for an error that may go to a caller who cannot see that member.
func aboutSeenMember(ctx context.Context, p store.Proposal, err error) error {
	if c := call.CallerOf(ctx); c.User != "" && !maySee(c, p) && !fault.Is(err, fault.Internal) {
		return fault.New(fault.From(err).Cause, "a member that you may not see, in stage %d, cannot go now", p.Proposal.Stage)
	}
	return aboutMember(p.Project.Name, err)
}
