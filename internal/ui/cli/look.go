package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) showCommand() *cobra.Command {
	var pages paging
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Show a proposal or a train: its diff, digest, votes and rollout",
		Example: "  deployctl show p-4k7mzq2xwd\n  deployctl show p-4k7mzq2xwd --page all | less\n  deployctl show p-4k7mzq2xwd -o json | jq -j .revision | sha256sum",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if id.IsTrain(args[0]) {
				return a.showTrain(ctx, args[0], pages)
			}
			if pages.wantsFirst() {
				res, err := a.api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: args[0]})
				if err != nil {
					return err
				}
				if err := a.result(res.GetProposal(), func() { a.out.proposal(res.GetProposal(), true) }); err != nil {
					return err
				}
			}
			return a.showPages(ctx, args[0], pages)
		}),
	}
	pages.flags(cmd)
	return cmd
}

func (a *app) proposalsCommand() *cobra.Command {
	req := &deployv1.ListProposalsRequest{PageSize: pageSize}
	var states []string
	var limit int
	cmd := &cobra.Command{
		Use:     "proposals [PROJECT]",
		Short:   "List proposals, newest first",
		Example: "  deployctl proposals --state pending\n  deployctl proposals shop --state failed",
		RunE: a.online(func(ctx context.Context, _ []string) error {
			if err := wire.SelectStates(req, states...); err != nil {
				return err
			}
			listed := (*deployv1.ListProposalsResponse).GetProposals
			proposals, more, err := client.Gather(limit, listed, func(token string) (*deployv1.ListProposalsResponse, error) {
				req.Org, req.PageToken = a.org, token
				return a.api.Proposals.ListProposals(ctx, req)
			})
			if err != nil {
				return err
			}
			defer a.noteMore(more, "proposals")
			return results(a, proposals, func() {
				a.out.list(proposalTable(proposals, a.proc.Now()),
					"No proposals. Make one with: deployctl prepare PROJECT")
			})
		}),
	}
	aboutProject(cmd, &req.Project)
	cmd.Flags().BoolVar(&req.ForCaller, "for-me", false, "only those that your vote would help")
	scheduledFlag(cmd, &req.Scheduled)
	cmd.Flags().StringSliceVar(&states, "state", nil, "only those in this state, or whose rollout is; repeatable")
	limitFlag(cmd, &limit, 100, "show at most this `many`")
	return cmd
}

func (a *app) noteMore(more bool, what string) {
	if more {
		a.progress.line(faint.f("Older %s are left out. Show all with --limit 0.", what))
	}
}

func proposalTable(proposals []*deployv1.Proposal, now time.Time) table {
	t := newTable("ID", "PROJECT", "KIND", "COMMIT", "STATE", "APPROVALS", "REQUESTER", "MADE", "WHY")
	for _, p := range proposals {
		why, _, _ := strings.Cut(p.GetMessage(), "\n")
		t.add(normal.of(p.GetId()), normal.of(p.GetProject()), normal.of(present.Kind(p)), normal.of(present.Versioned(p)),
			state(present.Stage(p)), normal.of(present.ApprovalCount(p)),
			normal.of(p.GetRequester()), normal.of(present.Distance(p.GetCreatedAt(), now)),
			normal.of(text.Storable(why, 50)))
	}
	return withTrains(t, "ID", proposals, (*deployv1.Proposal).GetTrainId)
}
