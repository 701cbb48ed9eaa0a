//go:build system

package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainApprovers both vote on every train, since one of its projects asks for two approvals.
var trainApprovers = []string{"reviewer", "reviewer2"}

// trainProjects go only in trains, which the other clients' changes would keep making stale.
// Each has one node with a trust file, and one without.
var trainProjects = []project{
	{"db", trainApprovers, []string{"--node", "node-1", "--node", "node-2"}},
	{"api", []string{"reviewer"}, []string{"--node", "node-4", "--node", "node-5"}},
	{"web", []string{"reviewer"}, []string{"--node", "node-2", "--node", "node-3"}},
}

// trainSession follows one train. Its members are in the order of their stages.
type trainSession struct {
	*clients
	ctx     context.Context
	members []session
	// prepared is nil if no answer came.
	prepared *deployv1.Train
}

func membersOf(train *deployv1.Train) (all []*deployv1.Proposal) {
	for _, stage := range train.GetStages() {
		all = append(all, stage.GetMembers()...)
	}
	return all
}

// prepareTrain makes the member in the project that is named as bad one that never becomes healthy.
func (cs *clients) prepareTrain(ctx context.Context, stages [][]project, bad string) trainSession {
	s, req, names := trainSession{clients: cs, ctx: ctx}, new(deployv1.PrepareTrainRequest), make([][]string, len(stages))
	for i, stage := range stages {
		intents := new(deployv1.StageIntents)
		for _, p := range stage {
			suffix := ""
			if p.approvers = trainApprovers; p.name == bad {
				suffix = "-bad"
			}
			m := cs.newSession(ctx, p, suffix)
			s.members, intents.Intents, names[i] = append(s.members, m), append(intents.Intents, m.intent()), append(names[i], m.name)
		}
		req.Stages = append(req.Stages, intents)
	}
	res, err := cs.apis["author"].Trains.PrepareTrain(ctx, req)
	if s.prepared = res.GetTrain(); err == nil {
		cs.mu.Lock()
		cs.trains[s.prepared.GetId()] = names
		cs.mu.Unlock()
	}
	for i, p := range membersOf(s.prepared) {
		s.members[i].prepared = p
	}
	s.note("proposal.prepared", "author", s.prepared, err)
	return s
}

// note takes an answer as one about each member.
func (s trainSession) note(kind, user string, answer *deployv1.Train, err error) {
	s.diary.remark("train %s: %s by %s: %v", s.prepared.GetId(), kind, user, err)
	for i, p := range membersOf(answer) {
		s.members[i].note(kind, user, p, err)
	}
}

func (s trainSession) approve(approvers []string) {
	for _, user := range approvers {
		req := &deployv1.ApproveTrainRequest{
			Id: s.prepared.GetId(), Digest: s.prepared.GetDigest(), Signatures: map[string]*deployv1.SignedStatement{},
		}
		for _, m := range s.members {
			signature := m.signature(user)
			if signature != nil {
				req.Signatures[m.prepared.GetId()] = signature
			}
			s.diary.vote(m.name, user, signature != nil)
		}
		res, err := s.apis[user].Trains.ApproveTrain(s.ctx, req)
		s.note("proposal.voted", user, res.GetTrain(), err)
	}
}

func (s trainSession) cancel(force bool) {
	_, err := s.apis["author"].Trains.CancelTrain(s.ctx, &deployv1.CancelTrainRequest{Id: s.prepared.GetId(), Force: force, Rollback: true})
	s.diary.remark("train %s: cancel: %v", s.prepared.GetId(), err)
}

func (s trainSession) retry() {
	_, err := s.apis["author"].Trains.RetryTrain(s.ctx, &deployv1.RetryTrainRequest{Id: s.prepared.GetId()})
	s.diary.remark("train %s: retry: %v", s.prepared.GetId(), err)
}

func isMoving(train *deployv1.Train) bool {
	return slices.Contains([]deployv1.TrainState{
		deployv1.TrainState_TRAIN_STATE_APPROVED, deployv1.TrainState_TRAIN_STATE_RUNNING, deployv1.TrainState_TRAIN_STATE_ROLLING_BACK,
	}, train.GetState())
}

// follow returns the train once it has stopped, or nil if the context ends first.
func (s trainSession) follow() *deployv1.Train {
	for wake.Wait(s.ctx, nil, 500*time.Millisecond) {
		res, err := s.apis["author"].Trains.GetTrain(s.ctx, &deployv1.GetTrainRequest{Id: s.prepared.GetId()})
		if err == nil && !isMoving(res.GetTrain()) {
			return res.GetTrain()
		}
	}
	return nil
}

// runTrains runs one train after another, in any order of the projects, until ctx ends.
func (cs *clients) runTrains(ctx context.Context, dice *rand.Rand) {
	for wake.Wait(ctx, nil, 200*time.Millisecond) {
		order := slices.Clone(trainProjects)
		dice.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		stages := [][][]project{{order[:1], order[1:2], order[2:]}, {order[:2], order[2:]}, {order[:1], order[1:]}}[dice.IntN(3)]
		bad := ""
		if dice.IntN(3) == 0 {
			bad = order[dice.IntN(len(order))].name
		}
		s := cs.prepareTrain(ctx, stages, bad)
		if s.prepared == nil {
			continue
		}
		s.members[dice.IntN(len(s.members))].unsigned = dice.IntN(8) == 0
		switch delay := time.Duration(dice.IntN(6000)) * time.Millisecond; dice.IntN(8) {
		case 0: // enough for every member but one
			s.approve(trainApprovers[1:])
		case 1:
			s.approve(trainApprovers)
			wake.Wait(ctx, nil, delay)
			s.cancel(dice.IntN(2) == 0)
		default:
			s.approve(trainApprovers)
		}
		if s.follow().GetState() == deployv1.TrainState_TRAIN_STATE_FAILED && dice.IntN(3) == 0 {
			s.retry()
			s.follow()
		}
	}
}

// idleTrains has the IDs of trains that wait for a vote, or for a retry.
type idleTrains map[string]bool

// hasSettled is isSettled, for any proposal: the member of an idle train stays approved.
func (idle idleTrains) hasSettled(p *deployv1.Proposal) bool {
	return isSettled(p) || (p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_APPROVED && idle[p.GetTrainId()])
}

// trainsAtRest reports whether no train will move by itself.
func (cs *clients) trainsAtRest() (idle idleTrains, atRest bool) {
	idle = idleTrains{}
	for req := (&deployv1.ListTrainsRequest{PageSize: 1000}); ; {
		res, err := cs.apis["admin"].Trains.ListTrains(cs.t.Context(), req)
		if err != nil || slices.ContainsFunc(res.GetTrains(), isMoving) {
			return nil, false
		}
		for _, train := range res.GetTrains() {
			state := train.GetState()
			idle[train.GetId()] = state == deployv1.TrainState_TRAIN_STATE_PENDING || state == deployv1.TrainState_TRAIN_STATE_FAILED
		}
		if req.PageToken = res.GetNextPageToken(); req.GetPageToken() == "" {
			return idle, true
		}
	}
}
