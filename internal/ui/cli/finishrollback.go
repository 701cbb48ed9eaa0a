package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) finishRollbackCommand() *cobra.Command {
	req := new(deployv1.FinishRollbackRequest)
	var wait waiting
	cmd := &cobra.Command{
		Use:   "finish-rollback ID",
		Short: "Run an automatic rollback again on the nodes that have not got back",
		Long: "Run the automatic rollback of a failed change again on the nodes that have not got back: where it\n" +
			"failed, was canceled or never came. Like that rollback it needs no approval, and no freeze holds it.\n" +
			"With --wait, it exits 0 if the rollback succeeds.",
		Example: "  deployctl finish-rollback p-4k7mzq2xwd --wait",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Id = args[0]
			res, err := a.api.Proposals.FinishRollback(ctx, req)
			if err != nil {
				return err
			}
			p := res.GetProposal()
			if !wait.wanted {
				return a.result(p, func() {
					a.out.linef("Finishing the rollback of %[1]s. See how far it is with: deployctl show %[1]s", p.GetId())
				})
			}
			if a.format == formatText {
				a.out.linef("Finishing the rollback of %s.", p.GetId())
			}
			return a.followTo(ctx, p, wait.timeout, rolledBack)
		}),
	}
	messageFlag(cmd, &req.Message, "why, for the receipt")
	wait.flags(cmd)
	return cmd
}

// rolledBack is the goal of a wait for a rollback, whose proposal has failed however that ends.
func rolledBack(p *deployv1.Proposal) (done string, err error) {
	back, reason := p.GetRollout().GetRollback(), fault.RolloutFailed
	switch back.GetState() {
	case deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED:
		return "the rollback of " + present.Title(p) + ", " + back.GetDetail(), nil
	case deployv1.RolloutState_ROLLOUT_STATE_UNSPECIFIED:
		return "", fault.New(fault.MovedOn, "someone has since retried %s", p.GetId()).
			WithHint("See how that went with: deployctl show %s", p.GetId())
	case deployv1.RolloutState_ROLLOUT_STATE_CANCELED:
		reason = fault.RolloutCanceled
	default:
	}
	return "", fault.New(reason, "the rollback of %s did not succeed: %s", p.GetId(), back.GetDetail()).
		WithHint("See what the tasks printed with: deployctl logs %s", p.GetId())
}
