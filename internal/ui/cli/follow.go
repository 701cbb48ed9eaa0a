package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// progressPoll picks up how the runs go. Each look reads them all, so a larger rollout gets fewer.
	progressPoll, progressPollPerNode = 500 * time.Millisecond, 500 * time.Microsecond
	// outagePatience lets a wait outlast a restart of the server.
	outagePatience = 2 * time.Minute
)

func (a *app) waitCommand() *cobra.Command {
	var wait waiting
	cmd := &cobra.Command{
		Use:     "wait ID",
		Short:   "Follow a proposal, or a train, until its rollouts end",
		Long:    "Follow a proposal, or a train, until its rollouts end. Exits 0 if it succeeded, 1 if it failed, 3 if it never passed the gate.",
		Example: "  deployctl wait p-4k7mzq2xwd --timeout 10m",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if id.IsTrain(args[0]) {
				t, err := a.getTrain(ctx, args[0])
				if err != nil {
					return err
				}
				return a.followTrain(ctx, t, wait.timeout)
			}
			res, err := a.api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: args[0], Brief: a.format == formatText})
			if err != nil {
				return err
			}
			return a.follow(ctx, res.GetProposal(), wait.timeout)
		}),
	}
	wait.flags(cmd)
	return cmd
}

// follow shows a proposal's progress until it ends, and returns an error unless it succeeded.
func (a *app) follow(parent context.Context, first *deployv1.Proposal, timeout time.Duration) error {
	return a.followTo(parent, first, timeout, func(p *deployv1.Proposal) (string, error) {
		return present.Title(p) + ", " + p.GetRollout().GetDetail(), verdict(p)
	})
}

// followTo is follow, with a goal that says of the ended proposal what was done, or why not.
func (a *app) followTo(
	parent context.Context, first *deployv1.Proposal, timeout time.Duration, goal func(*deployv1.Proposal) (string, error),
) error {
	ctx, cancel := limited(parent, timeout)
	defer cancel()
	view := a.newProgress()
	how := tracking[*deployv1.Proposal]{
		nodes: len(first.GetNodes()), show: view.show,
		ended: func(p *deployv1.Proposal) bool { return present.Ended(p) && !awaitsPlanProposal(p) },
		fetch: func() (*deployv1.Proposal, error) {
			res, err := a.api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: first.GetId(), Brief: true})
			return res.GetProposal(), err
		},
	}
	var p *deployv1.Proposal
	var err error
	if first.GetOperation() != nil && a.format == formatText {
		p, err = a.followOperation(ctx, first, how)
	} else {
		p, err = track(ctx, a, first, view, how)
	}
	p.Review, p.Revision = first.GetReview(), first.GetRevision()
	if err == nil && p.GetRollout() != nil {
		p.Rollout.Reports = a.reportsOf(ctx, p, view)
	}
	var done string
	if err == nil {
		done, err = goal(p)
	} else {
		err = whyStopped(parent, err, p.GetId(), timeout, status(p, a.proc.Now()))
	}
	return errors.Join(err, a.result(p, func() {
		if err == nil {
			a.out.line(good.f("Done: %s.", done))
		}
		if next := p.GetSequel().GetProposalId(); next != "" {
			a.out.line(normal.f("The plan is proposed as %s. Read it with: ", next), accent.of("deployctl show "+next))
		} else if err == nil && present.Plans(p) {
			a.out.linef("The plan has no changes, so nothing is proposed.")
		}
	}))
}

// limited ends a wait after its timeout, if it has one. It sets no deadline, which a call would pass on to the server.
func limited(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	if timeout > 0 {
		timer := time.AfterFunc(timeout, cancel)
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	return ctx, cancel
}

// whyStopped explains the error of a wait that ended before its proposal or train did.
func whyStopped(parent context.Context, err error, which string, timeout time.Duration, standing string) error {
	switch {
	case parent.Err() != nil:
		return fault.New(fault.Interrupted, "stopped waiting; %s goes on", which).
			WithHint("Follow it again with: deployctl wait %s", which)
	case errors.Is(err, context.Canceled):
		return fault.New(fault.StillWaiting, "after %s, %s is still %s", text.Duration(timeout), which, standing).
			WithHint("It goes on. Follow it again with: deployctl wait %s", which)
	}
	return err
}

// awaitsPlanProposal is true for the moment between a job's saving a plan and the proposal of that.
func awaitsPlanProposal(p *deployv1.Proposal) bool {
	return p.GetSequel() != nil && p.GetSequel().GetProposalId()+p.GetSequel().GetReason() == ""
}

// reportsOf fetches what the tasks did, if it is wanted: in JSON, and as the whole point of a dry run.
func (a *app) reportsOf(ctx context.Context, p *deployv1.Proposal, view *progress) []*deployv1.TaskReport {
	if a.format == formatText && !p.GetRollout().GetDryRun() {
		return nil
	}
	res, err := a.api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: p.GetId()})
	reports := res.GetProposal().GetRollout().GetReports()
	if err != nil {
		view.linef("The results could not be fetched. See them with: deployctl show %s", p.GetId())
	} else if a.format == formatText && reports != nil {
		a.out.reports(reports)
		a.out.line()
	}
	return reports
}

// tracking is how a proposal or a train is followed.
type tracking[T any] struct {
	nodes int
	fetch func() (T, error)
	show  func(T)
	ended func(T) bool
}

// track returns the proposal or the train as it last saw it, even with an error.
func track[T interface{ GetId() string }](ctx context.Context, a *app, last T, view *progress, how tracking[T]) (T, error) {
	var recorded wake.Signal
	go a.watchProgress(ctx, last.GetId(), &recorded)
	woken, lastAnswer := recorded.Next(), a.proc.Now()
	for how.show(last); !how.ended(last); how.show(last) {
		if !wake.Wait(ctx, woken, progressPoll+time.Duration(how.nodes)*progressPollPerNode) {
			return last, context.Canceled
		}
		woken = recorded.Next()
		now, err := how.fetch()
		switch {
		case err == nil:
			last, lastAnswer, view.outage = now, a.proc.Now(), false
		case ctx.Err() != nil:
			return last, context.Canceled
		case fault.From(err).Cause.ExitCode() != 1 || a.proc.Now().Sub(lastAnswer) > outagePatience:
			return last, err
		default:
			view.outage = true
		}
	}
	return last, nil
}

// watchProgress raises the signal for each receipt of a proposal or a train that is not about one run.
func (a *app) watchProgress(ctx context.Context, which string, recorded *wake.Signal) {
	req := &deployv1.WatchRequest{Filter: &deployv1.ReceiptFilter{ProposalId: which, Kind: "proposal,rollout,train"}}
	wake.Every(ctx, time.Second, func(ctx context.Context) error {
		return a.watch(ctx, req, func(*deployv1.Receipt) { recorded.Raise() })
	}, func(error) {}) // polling covers for a stream that is down
}

// status words where an unfinished proposal stands.
func status(p *deployv1.Proposal, now time.Time) string {
	switch {
	case p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING:
		return "pending, with approvals " + present.Approvals(p, now)
	case present.IsOpen(p) && p.GetDetail() != "":
		return "approved, and waiting because " + p.GetDetail()
	case isPaused(p) && p.GetTrainId() != "":
		return fmt.Sprintf("paused (%s); see what it waits for with: deployctl show %s", present.Current(p).GetDetail(), p.GetTrainId())
	case isPaused(p):
		return fmt.Sprintf("paused (%s); it waits for: deployctl resume|retry|cancel %s", present.Current(p).GetDetail(), p.GetId())
	}
	return present.Stage(p)
}

// verdict turns the end of a proposal into an error, unless it succeeded.
func verdict(p *deployv1.Proposal) error {
	switch rollout := p.GetRollout(); rollout.GetState() {
	case deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED:
		if sequel := p.GetSequel(); sequel.GetReason() != "" {
			return fault.New(fault.Reason(sequel.GetReason()), "%s saved a plan, which was not proposed: %s", p.GetId(), sequel.GetDetail())
		}
		return nil
	case deployv1.RolloutState_ROLLOUT_STATE_UNSPECIFIED:
		ended := fault.New(fault.Reason(p.GetReason()), "%s is %s", p.GetId(), text.StateWith(present.Stage(p), p.GetDetail()))
		if p.GetInDoubt() {
			return ended.WithHint("It may have run in the history that was lost. See what each node has with: deployctl status %s", p.GetProject())
		}
		if p.GetTrainId() != "" {
			return ended.WithHint("It changed no node. See how its train ended with: deployctl show %s", p.GetTrainId())
		}
		if again := present.Again(p); again != "" {
			return ended.WithHint("No node was changed. %s", policy.AgainHint(again))
		}
		return ended.WithHint("No node was changed. To try again, prepare a new proposal.")
	case deployv1.RolloutState_ROLLOUT_STATE_CANCELED:
		return fault.New(fault.RolloutCanceled, "the rollout of %s was canceled: %s", p.GetId(), rollout.GetDetail()).
			WithHint("See what each node now has with: deployctl status %s", p.GetProject())
	default:
		hint := "See what the tasks printed with: deployctl logs %[2]s"
		if present.HasBrokenRollback(p) {
			hint = "See what the tasks printed with deployctl logs %[2]s. Once that is mended, run: deployctl finish-rollback %[1]s"
		}
		if runs := rollout.GetRuns(); len(runs) > 0 && !slices.ContainsFunc(runs, func(r *deployv1.Run) bool { return r.GetStartedAt() != nil }) {
			hint = "No task ran. See why with deployctl show %[1]s. Once that is mended, or signed, run: deployctl retry %[2]s"
			if present.IsPreapproved(p) {
				hint = "No task ran. See why with deployctl show %[1]s. Once that is mended, ask for it again."
			}
		}
		return fault.New(fault.RolloutFailed, "the rollout of %s did not succeed: %s", p.GetId(), present.Outcome(rollout)).
			WithHint(hint, p.GetId(), decidedAs(p))
	}
}
