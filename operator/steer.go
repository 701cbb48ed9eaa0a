package operator

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// steer is decide for what a person does to a proposal after its dispatch. It is given the rollouts that have not ended, locked.
func (a api) steer(ctx context.Context, req decisionRequest, verb string, act func(*store.Tx, caller, store.Proposal, []db.Rollout) error) (*deployv1.Proposal, error) {
	return a.decide(ctx, req, verb, func(tx *store.Tx, c caller, p store.Proposal) error {
		proposal := p.Proposal.ID
		if err := c.maySteer(p, verb); err != nil {
			return err
		}
		if p.Proposal.ClosedAt == nil {
			return fault.New(fault.NotRunning, "%s has not been dispatched, so there is no rollout to %s", proposal, verb).
				WithHint("To end it, run: deployctl withdraw %s", proposal)
		}
		unended, err := tx.LockUnendedRollouts(ctx, proposal)
		if err != nil {
			return err
		} else if len(unended) == 0 && (verb != "retry" || p.Proposal.State != db.ProposalStateDispatched) {
			return fault.New(fault.NotRunning, "%s has already ended", proposal).WithHint("See how with: deployctl show %s", proposal)
		}
		return act(tx, c, p, unended)
	})
}

func (c caller) maySteer(p store.Proposal, verb string) error {
	at := scopeOf(p.Project)
	isOwn := c.user == p.Proposal.Requester && (verb == "cancel" || c.grants.Allow(policy.Requester, at))
	if !isOwn && !c.grants.Allow(policy.Approver, at) && !c.grants.Allow(policy.Admin, at) {
		return fault.New(fault.PermissionDenied, "only its requester, an approver or an admin can %s %s", verb, p.Proposal.ID)
	}
	return nil
}

func (a api) Cancel(ctx context.Context, req *deployv1.CancelRequest) (*deployv1.CancelResponse, error) {
	proposal, err := a.steer(ctx, req, "cancel", func(tx *store.Tx, c caller, p store.Proposal, unended []db.Rollout) (err error) {
		summary := "asked the rollout to stop"
		if req.GetForce() {
			summary += ", by force"
		}
		for _, r := range unended {
			if r.State != db.RolloutStateCanceling || (req.GetForce() && !r.Kill) {
				r.State, r.Kill, r.Detail = db.RolloutStateCanceling, req.GetForce(), ""
				tx.RecordRollout(p, r, 0, ledger.Receipt{Kind: ledger.RolloutCanceling, Actor: c.actor(), Summary: summary})
				err = cmp.Or(err, tx.UpdateRollout(ctx, r))
			}
		}
		return err
	})
	return &deployv1.CancelResponse{Proposal: proposal}, err
}

// turn moves the rollout between running and paused. One that is already as asked stays so.
func turn(ctx context.Context, tx *store.Tx, p store.Proposal, r db.Rollout, to db.RolloutState, receipt ledger.Receipt) error {
	switch r.State {
	case db.RolloutStateCanceling:
		return fault.New(fault.NotRunning, "the rollout of %s is being canceled", p.Proposal.ID)
	case to:
		return nil
	}
	if r.State, r.Detail = to, ""; to == db.RolloutStatePaused {
		r.Detail = receipt.Summary
	}
	tx.RecordRollout(p, r, 0, receipt)
	return tx.UpdateRollout(ctx, r)
}

func (a api) Pause(ctx context.Context, req *deployv1.PauseRequest) (*deployv1.PauseResponse, error) {
	proposal, err := a.steer(ctx, req, "pause", func(tx *store.Tx, c caller, p store.Proposal, unended []db.Rollout) error {
		receipt := ledger.Receipt{Kind: ledger.RolloutPaused, Actor: c.actor(), Summary: withMessage(string(c.user)+" paused it", req.GetMessage())}
		return cmp.Or(checkMessage(req.GetMessage()), turn(ctx, tx, p, unended[len(unended)-1], db.RolloutStatePaused, receipt))
	})
	return &deployv1.PauseResponse{Proposal: proposal}, err
}

func (a api) Resume(ctx context.Context, req *deployv1.ResumeRequest) (*deployv1.ResumeResponse, error) {
	proposal, err := a.steer(ctx, req, "resume", func(tx *store.Tx, c caller, p store.Proposal, unended []db.Rollout) error {
		r := unended[len(unended)-1]
		// Or a rollout that was left paused would be a way through any freeze.
		if refusal := store.Admit(ctx, tx.Queries, p, r.Cause); r.State == db.RolloutStatePaused && fault.Is(refusal, fault.Frozen) {
			return refusal
		}
		receipt := ledger.Receipt{Kind: ledger.RolloutResumed, Actor: c.actor(), Summary: withMessage("resumed the rollout", req.GetMessage())}
		return cmp.Or(checkMessage(req.GetMessage()), turn(ctx, tx, p, r, db.RolloutStateRunning, receipt))
	})
	return &deployv1.ResumeResponse{Proposal: proposal}, err
}

// Retry only records the rollout. The leader gives it its runs, under quorum.
func (a api) Retry(ctx context.Context, req *deployv1.RetryRequest) (*deployv1.RetryResponse, error) {
	proposal, err := a.steer(ctx, req, "retry", func(tx *store.Tx, c caller, p store.Proposal, _ []db.Rollout) error {
		rollouts, err := tx.ProposalRollouts(ctx, []string{string(p.Proposal.ID)}, 0)
		if err := cmp.Or(err, checkMessage(req.GetMessage())); err != nil {
			return err
		}
		tries := slices.DeleteFunc(rollouts, func(r db.Rollout) bool { return !r.Cause.IsTry() })
		last := tries[len(tries)-1]
		if err := giveUp(ctx, tx, c, p, last); err != nil {
			return err
		}
		if err := store.Admit(ctx, tx.Queries, p, policy.Retry); err != nil {
			return err
		}
		if err := judgeAgain(ctx, tx, c, p); err != nil {
			return err
		}
		owed, _, err := store.Owed(ctx, tx.Queries, p.Proposal)
		if err != nil {
			return err
		} else if len(owed) == 0 {
			return fault.New(fault.NothingToRetry, "%s has reached every node", p.Proposal.ID).WithHint("To run its tasks again, prepare with --rerun.")
		}
		if slices.ContainsFunc(owed, func(r db.Run) bool { return r.StartedAt == nil }) || !p.Proposal.Kind.ChangesDesiredState() {
			if err := store.NeedSignatures(ctx, tx.Queries, p.Proposal, p.Proposal.Requirement.Signatures); err != nil {
				return err
			}
		}
		retry, err := tx.StartRollout(ctx, p, policy.Retry, 0, last.Pace)
		tx.RecordRollout(p, retry, 0, ledger.Receipt{Kind: ledger.RolloutStarted, Actor: c.actor(), Approvers: p.Proposal.Approvers,
			Summary: withMessage("asked for another try", req.GetMessage())})
		if err != nil || !p.Proposal.Kind.ChangesDesiredState() {
			return err
		}
		return tx.Carry(ctx, p.Project.ID, p.Proposal.CarriedVars, p.Proposal.CarriedPlacement)
	})
	return &deployv1.RetryResponse{Proposal: proposal}, err
}

// judgeAgain asks for no new vote, but the old ones must still be enough. To repeat an exception is to make one.
func judgeAgain(ctx context.Context, tx *store.Tx, c caller, p store.Proposal) error {
	verdict, err := judge(ctx, tx.Queries, p)
	verdict.Unsigned = 0 // a node that has accepted the revision asks for none
	switch e := p.Proposal.Exception; {
	case err != nil:
		return err
	case !verdict.Approved() || (e != "" && !verdict.Exempt):
		return fault.New(fault.NotApproved, "%s would not pass the gate now: the policy, or someone's role, has changed", p.Proposal.ID).WithHint("Prepare the change again.")
	case e == "":
		return nil
	case c.user != p.Proposal.Requester:
		return fault.New(fault.PermissionDenied, "only %s can repeat that exception", p.Proposal.Requester)
	}
	recordException(tx, c.actor(), p)
	return tx.NoteReviewed(ctx, p.Proposal.ID, "")
}

// giveUp ends a try that is paused over a failure, to make way for the next. A cancel is final.
func giveUp(ctx context.Context, tx *store.Tx, c caller, p store.Proposal, r db.Rollout) error {
	if r.State == db.RolloutStateCanceled || r.State == db.RolloutStateCanceling {
		return fault.New(fault.NothingToRetry, "%s was canceled", p.Proposal.ID).WithHint("Prepare the change again.")
	} else if r.State != db.RolloutStatePaused || r.AcceptedBroken+r.AcceptedBehind == 0 {
		return nil
	}
	runs, err := tx.ListRuns(ctx, r.ID)
	if err != nil || slices.ContainsFunc(runs, func(run db.ListRunsRow) bool { return run.Run.EndedAt == nil && run.Run.DueAt != nil }) {
		return err
	}
	var queued []store.Ending
	for _, run := range runs {
		if run.Run.EndedAt == nil {
			queued = append(queued, store.Ending{Run: run.Run.ID, State: db.RunStateSkipped, Detail: "left to the retry"})
		}
	}
	err = tx.FinishRuns(ctx, c.actor(), queued...)
	tx.RecordRollout(p, r, 0, ledger.Receipt{Kind: ledger.RolloutFailed, Actor: c.actor(), Summary: r.Detail + "; given up for a retry"})
	return cmp.Or(err, errOf(tx.EndRollout(ctx, r.ID, db.RolloutStateFailed, r.Detail)))
}

func (a api) ListRollouts(ctx context.Context, req *deployv1.ListRolloutsRequest) (*deployv1.ListRolloutsResponse, error) {
	page, filter, err := a.readProjectPage(ctx, req)
	if err != nil {
		return nil, err
	}
	rows, err := a.store.Read().ListRollouts(ctx, filter)
	res := new(deployv1.ListRolloutsResponse)
	rows, res.NextPageToken = cut(page, rows, func(row db.ListRolloutsRow) string { return numberKey(row.Rollout.ID) })
	for _, row := range rows {
		p := store.Proposal{Proposal: row.Proposal, Project: row.Project}
		entry := &deployv1.HistoryEntry{Rollout: store.DescribeRollout(row.Rollout), Proposal: listed(p), Undoes: row.Undoes}
		if entry.Proposal.Intent, err = p.Intent(); err != nil {
			return nil, err
		}
		res.Rollouts = append(res.Rollouts, entry)
	}
	return res, err
}
