package console

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainOffers is what a train's page lets the visitor do. It only decides which buttons to show.
type trainOffers struct {
	MayApprove, MayReject, MayWithdraw, MustSign bool
	MayCancel, MayKill, MayClose, MayRetry       bool
	MayRollBack, MayPromote, MayPrepareAgain     bool
	// VotesFor are the projects for which the visitor's vote would count.
	VotesFor []string
	// ToReview are the members whose exceptions the visitor may review.
	ToReview []string
	// Replaced are the projects that have had a later deploy.
	Replaced []string
	// WhyNot says why the visitor has no vote on a pending train.
	WhyNot string
}

func (c *console) offersOn(v *visit, t *deployv1.Train) (trainOffers, error) {
	if t.GetStartedAt() == nil || !present.TrainEnded(t) {
		return offersOn(v, t, nil, time.Now()), nil
	}
	req := &deployv1.ListProjectsRequest{Org: t.GetOrg(), WithoutNodes: true, PageSize: mostListed}
	res, err := c.api.Projects.ListProjects(v.ctx, req)
	return offersOn(v, t, res.GetProjects(), time.Now()), err
}

func offersOn(v *visit, t *deployv1.Train, projects []*deployv1.Project, now time.Time) trainOffers {
	me, all, seen := v.Me.GetUser(), present.Members(t), present.SeenMembers(t)
	isOwn := me == t.GetRequester()
	onAny := func(role policy.Role) bool {
		return slices.ContainsFunc(seen, func(m *deployv1.Proposal) bool { return v.hasRole(role, m.GetOrg(), m.GetProject()) })
	}
	mayRequestAll := !slices.ContainsFunc(all, func(m *deployv1.Proposal) bool {
		return present.IsHidden(m) || !v.hasRole(policy.Requester, m.GetOrg(), m.GetProject())
	})
	allows := func(act present.TrainAct) bool { return slices.Contains(present.TrainActs(t), act) }
	maySteer := isOwn || onAny(policy.Approver) || onAny(policy.Admin)

	o := trainOffers{Replaced: replacedIn(seen, projects)}
	for _, m := range seen {
		if allows(present.ApproveTrain) && slices.Contains(m.GetEligibleApprovers(), me) {
			o.VotesFor = append(o.VotesFor, m.GetProject())
		}
		if mayReview(v, m) {
			o.ToReview = append(o.ToReview, m.GetId())
		}
		o.MustSign = o.MustSign || (present.TrainIsOpen(t) && mustSign(m, me, now))
	}
	o.MayApprove = len(o.VotesFor) > 0
	o.MayReject = allows(present.RejectTrain) && onAny(policy.Approver) && !isOwn
	o.MayWithdraw = allows(present.WithdrawTrain) && (isOwn || onAny(policy.Admin))
	o.MayKill = allows(present.CancelTrain) && maySteer && t.GetEndedAt() != nil && slices.ContainsFunc(seen, isCanceling)
	o.MayCancel = allows(present.CancelTrain) && maySteer && !o.MayKill
	o.MayClose = allows(present.CloseTrain) && maySteer
	o.MayRetry = allows(present.RetryTrain) && maySteer && len(o.Replaced) == 0 &&
		!slices.ContainsFunc(all, func(m *deployv1.Proposal) bool { return barsRetry(v, t, m, now) })
	o.MayRollBack = allows(present.RollBackTrain) && mayRequestAll && len(o.Replaced) == 0
	o.MayPrepareAgain = allows(present.PrepareTrainAgain) && mayRequestAll
	if t.GetState() == deployv1.TrainState_TRAIN_STATE_SUCCEEDED && len(o.Replaced) == 0 {
		o.MayPromote = len(promotionTargets(v, all, projects)) >= len(all)
	}
	if t.GetState() == deployv1.TrainState_TRAIN_STATE_PENDING && !o.MayApprove {
		hasVoted := slices.ContainsFunc(seen, func(m *deployv1.Proposal) bool { return slices.Contains(m.GetApprovers(), me) })
		o.WhyNot = whyNoVote(isOwn, hasVoted, onAny(policy.Approver), "any of its projects")
	}
	return o
}

func isCanceling(m *deployv1.Proposal) bool {
	return present.Current(m).GetState() == deployv1.RolloutState_ROLLOUT_STATE_CANCELING
}

// barsRetry reports whether a member would have the visitor's retry refused: its approval has run out,
// or it would run again and is not theirs to retry.
func barsRetry(v *visit, t *deployv1.Train, m *deployv1.Proposal, now time.Time) bool {
	if present.IsHidden(m) {
		// Only a paused train has kept what its earlier stages did.
		return m.GetStage() == t.GetStage() ||
			(m.GetStage() < t.GetStage() && t.GetState() != deployv1.TrainState_TRAIN_STATE_PAUSED)
	}
	if m.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED {
		return false
	}
	has := func(role policy.Role) bool { return v.hasRole(role, m.GetOrg(), m.GetProject()) }
	mayRetry := has(policy.Approver) || has(policy.Admin) || (v.Me.GetUser() == m.GetRequester() && has(policy.Requester))
	return m.GetExpiresAt().AsTime().Before(now) || (m.GetRollout() != nil && !mayRetry)
}

// replacedIn returns the projects in which a later deploy has succeeded. One that has failed may have replaced nothing.
func replacedIn(members []*deployv1.Proposal, projects []*deployv1.Project) (names []string) {
	last := map[string]*deployv1.Proposal{}
	for _, project := range projects {
		last[project.GetName()] = project.GetLastDispatched()
	}
	for _, m := range members {
		other := last[m.GetProject()]
		changesState := m.GetKind() == deployv1.Kind_KIND_APPLY || m.GetKind() == deployv1.Kind_KIND_STOP
		if changesState && m.GetRollout() != nil && other.GetId() != m.GetId() &&
			other.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED {
			names = append(names, m.GetProject())
		}
	}
	return names
}
