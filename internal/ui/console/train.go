package console

import (
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type trainPage struct {
	*deployv1.Train
	trainOffers
	Controls trainControls
	// Key makes each button act once, however often its form is sent.
	Key string
	// Ending is set if it was rejected or withdrawn.
	Ending *ending
	// Members are by stage. Reviews are of those that the visitor may see.
	Members [][]memberRow
	Reviews []proposalPage
	Votes   []trainVote
	// At is when it may start, and ExpiresAt when its first member expires.
	At, ExpiresAt *timestamppb.Timestamp
}

// trainVote is one person's like votes on several members.
type trainVote struct {
	Vote *deployv1.Vote
	// Projects is empty if it is for every member.
	Projects []string
}

type memberRow struct {
	*deployv1.Proposal
	Standing present.Said
	Tally    []present.Said
	// Note says how it ended, or what holds it other than its train.
	Note string
}

func (c *console) getTrain(v *visit, id string) (*deployv1.Train, error) {
	res, err := c.api.Trains.GetTrain(v.ctx, &deployv1.GetTrainRequest{Id: text.Storable(id, 40)})
	return res.GetTrain(), err
}

func (c *console) train(v *visit) error {
	c.follow(v, v.r.PathValue("id"), "")
	which := text.Storable(v.r.PathValue("id"), 40)
	// First, so that no button is bound to a later state than the one that words it.
	steering, err := c.api.Trains.GetTrainSteering(v.ctx, &deployv1.GetTrainSteeringRequest{Id: which})
	if err != nil {
		return err
	}
	t, err := c.getTrain(v, which)
	if err != nil {
		return err
	}
	v.Org = t.GetOrg()
	page := trainPage{Train: t, Members: memberRows(t), Votes: votesOn(t), Key: id.NewSecret()}
	page.trainOffers = offersOn(v, t, steering.GetDecisions())
	page.At, page.ExpiresAt = present.TrainTimes(t)
	if page.Controls, err = c.loadTrainControls(v, t, steering); err != nil {
		return err
	}
	if page.Ending, err = c.loadTrainEnding(v, t); err != nil {
		return err
	}
	if v.Live != nil && present.TrainIsMoving(t) {
		v.Live.Pace = busyPace
	}
	// Fifty reviews are too much to send each second, and nothing in them changes once the train has left the gate.
	if present.TrainIsOpen(t) || !v.isRefresh() {
		for _, m := range present.SeenMembers(t) {
			whole, err := c.getProposal(v, m.GetId(), false)
			if err != nil {
				return err
			}
			page.Reviews = append(page.Reviews, reviewPage(whole))
		}
	}
	return v.render("train", "Train "+t.GetId(), page)
}

// loadTrainEnding goes by a member, since a person's word ends all alike, and not everyone may read the train's receipts.
func (c *console) loadTrainEnding(v *visit, t *deployv1.Train) (*ending, error) {
	if state := t.GetState(); state != deployv1.TrainState_TRAIN_STATE_REJECTED && state != deployv1.TrainState_TRAIN_STATE_WITHDRAWN {
		return nil, nil
	}
	return c.loadEnding(v, present.SeenMembers(t)[0])
}

// IsDecision reports whether an action is one of the form for votes, beside which its refusal belongs.
func (trainPage) IsDecision(action string) bool {
	return slices.Contains([]string{"approve", "sign", "reject", "withdraw", "review"}, action)
}

func memberRows(t *deployv1.Train) [][]memberRow {
	rows := make([][]memberRow, len(t.GetStages()))
	for _, m := range present.Members(t) {
		row := memberRow{Proposal: m, Standing: present.MemberState(m), Note: present.MemberNote(m)}
		if t.GetStartedAt() != nil && m.GetState() == deployv1.ProposalState_PROPOSAL_STATE_APPROVED {
			row.Standing = notStarted
		}
		if !present.Ended(m) {
			row.Tally = present.Tally(present.Runs(present.Current(m)))
		}
		rows[m.GetStage()-1] = append(rows[m.GetStage()-1], row)
	}
	return rows
}

func votesOn(t *deployv1.Train) (votes []trainVote) {
	for _, m := range present.SeenMembers(t) {
		for _, vote := range m.GetVotes() {
			i := slices.IndexFunc(votes, func(known trainVote) bool {
				return known.Vote.GetApprover() == vote.GetApprover() && known.Vote.GetMessage() == vote.GetMessage() &&
					known.Vote.GetCounts() == vote.GetCounts() && known.Vote.GetTokenFromRequester() == vote.GetTokenFromRequester()
			})
			if i < 0 {
				i, votes = len(votes), append(votes, trainVote{Vote: vote})
			}
			votes[i].Projects = append(votes[i].Projects, m.GetProject())
		}
	}
	for i, vote := range votes {
		if len(vote.Projects) == len(present.Members(t)) {
			votes[i].Projects = nil
		}
	}
	return votes
}

// orTrain leads a train's ID to its page, since webhooks and CI link to a train as they do to a proposal.
func orTrain(page func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if which := v.r.PathValue("id"); id.IsTrain(which) {
			return v.redirect(trainPath(which))
		}
		return page(v)
	}
}

func (c *console) trains(v *visit) error {
	// A request for a train is sent to this address, so it comes back here after a sign-in.
	if v.Unsent != nil {
		return c.requestTrain(v)
	}
	c.follow(v, "", "train,proposal,rollout")
	req := &deployv1.ListTrainsRequest{Org: v.Org, Project: v.Param("project"), PageToken: v.Param("page")}
	res, err := c.api.Trains.ListTrains(v.ctx, req)
	if err != nil {
		return err
	}
	return v.render("trains", "Trains", struct {
		*deployv1.ListTrainsResponse
		MayPrepare bool
	}{res, v.mayRequestIn(v.Org)})
}
