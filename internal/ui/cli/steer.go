package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type withProposal interface{ GetProposal() *deployv1.Proposal }

type proposalAct func(ctx context.Context, id, message string) (withProposal, error)

// steering completes a command that acts on the dispatched proposal, or the train, in its argument.
func (a *app) steering(cmd *cobra.Command, done string, mayWait bool, onTrain trainAct, act proposalAct) *cobra.Command {
	var message string
	var wait waiting
	if messageFlag(cmd, &message, "why, for the receipt"); mayWait {
		wait.flags(cmd)
	}
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		if id.IsTrain(args[0]) {
			return a.steerTrain(ctx, args[0], message, onTrain, wait, mayWait)
		}
		res, err := act(ctx, args[0], message)
		if err != nil {
			return err
		}
		return a.conclude(ctx, res.GetProposal(), wait, func() {
			if a.out.linef(done, args[0]); mayWait && !wait.wanted {
				a.out.nextStep(res.GetProposal())
			}
		})
	})
	return cmd
}

func (a *app) pauseCommand() *cobra.Command {
	pause := func(ctx context.Context, id, message string) (withProposal, error) {
		return a.api.Proposals.Pause(ctx, &deployv1.PauseRequest{Id: id, Message: message})
	}
	return a.steering(&cobra.Command{Use: "pause ID", Short: "Let the wave in hand end, and start no other", Example: "  deployctl pause p-4k7mzq2xwd"},
		"Paused the rollout of %[1]s. The wave in hand goes on to its end. Go on with: deployctl resume %[1]s", false,
		a.eachMember(pauseMembers, pause), pause)
}

func (a *app) resumeCommand() *cobra.Command {
	resume := func(ctx context.Context, id, message string) (withProposal, error) {
		return a.api.Proposals.Resume(ctx, &deployv1.ResumeRequest{Id: id, Message: message})
	}
	return a.steering(&cobra.Command{
		Use: "resume ID", Short: "Let a paused rollout go on", Example: "  deployctl resume p-4k7mzq2xwd --wait",
		Long: "Let a paused rollout go on. Nodes that have failed stay as they are: deployctl retry tries those again.\n" +
			"To go on past a failure, the proposal must be unexpired and not stale, as for a retry.",
	}, "Resumed the rollout of %s.", true,
		a.eachMember(resumeMembers, resume), resume)
}

func (a *app) retryCommand() *cobra.Command {
	return a.steering(&cobra.Command{
		Use: "retry ID", Short: "Try the same revision again on the nodes that lack it", Example: "  deployctl retry p-4k7mzq2xwd --wait",
		Long: "Try the same revision again on the nodes that lack it: those where it failed, was lost,\nwas rolled back or never came. It needs no new approval. A change that has failed must be\nunexpired and not closed, and is refused if it would be stale now.\nA train goes on from its first stage that has not succeeded.",
	}, "Trying %s again.", true, a.retryTrain, func(ctx context.Context, id, message string) (withProposal, error) {
		return a.api.Proposals.Retry(ctx, &deployv1.RetryRequest{Id: id, Message: message})
	})
}

func (a *app) closeCommand() *cobra.Command {
	return a.steering(&cobra.Command{
		Use: "close ID -m WHY", Short: "End the approval of a change that has failed, so that nobody can retry it",
		Long: "End the approval of a change that has failed, so that nobody can retry or stage it. Its rollback goes on.\n" +
			"It needs the approver role. A proposal that is still open is rejected.",
		Example: `  deployctl close p-4k7mzq2xwd -m "reverted in git"`,
	}, closedWords, false, a.rejectTrain, func(ctx context.Context, id, message string) (withProposal, error) {
		return a.api.Proposals.Reject(ctx, &deployv1.RejectRequest{Id: id, Message: message})
	})
}

const closedWords = "Closed %s. Nobody can try it again without a new approval."

func (a *app) reviewCommand() *cobra.Command {
	review := func(ctx context.Context, id, message string) (withProposal, error) {
		return a.api.Proposals.ReviewException(ctx, &deployv1.ReviewExceptionRequest{Id: id, Message: message})
	}
	return a.steering(&cobra.Command{
		Use: "review ID -m TEXT", Short: "Review a break-glass or on-call change, and so take down its flag",
		Example: `  deployctl review p-4k7mzq2xwd -m "justified: checkout was down"`,
	}, "Reviewed %s.", false,
		a.eachMember(reviewMembers, review), review)
}

func (a *app) historyCommand() *cobra.Command {
	var project string
	var limit int
	var scheduled bool
	cmd := &cobra.Command{
		Use:     "history [PROJECT]",
		Short:   "List rollouts, newest first, with rollbacks, repairs and catch-ups",
		Example: "  deployctl history shop",
		RunE: a.online(func(ctx context.Context, _ []string) error {
			entries, more, err := client.Gather(limit, (*deployv1.ListRolloutsResponse).GetRollouts, func(token string) (*deployv1.ListRolloutsResponse, error) {
				return a.api.Proposals.ListRollouts(ctx, &deployv1.ListRolloutsRequest{
					Org: a.org, Project: project, Scheduled: scheduled, PageSize: pageSize, PageToken: token,
				})
			})
			if err != nil {
				return err
			}
			defer a.noteMore(more, "rollouts")
			none := "Nothing has been rolled out."
			if scheduled {
				none = "No schedule has run a runbook."
			}
			return results(a, entries, func() { a.out.list(historyTable(entries, a.proc.Now()), none) })
		}),
	}
	aboutProject(cmd, &project)
	scheduledFlag(cmd, &scheduled)
	limitFlag(cmd, &limit, 50, "show at most this `many`")
	return cmd
}

func historyTable(entries []*deployv1.HistoryEntry, now time.Time) table {
	t := newTable("STARTED", "PROJECT", "PROPOSAL", "WHAT", "COMMIT", "STARTED BY", "APPROVED BY", "STATE", "DETAIL")
	for _, e := range entries {
		p, r := e.GetProposal(), e.GetRollout()
		t.add(normal.of(timestamp(r.GetStartedAt(), now)), normal.of(p.GetProject()), normal.of(p.GetId()),
			normal.of(present.History(e)), normal.of(present.Versioned(p)),
			normal.of(cmp.Or(e.GetStartedBy(), "-")), said(present.Authority(p)),
			said(present.RolloutState(r)), normal.of(text.Storable(r.GetDetail(), 80)))
	}
	return withTrains(t, "PROPOSAL", entries, func(e *deployv1.HistoryEntry) string { return e.GetProposal().GetTrainId() })
}
